#include "fit/function.hpp"

#include <cmath>

#include "base/compensated_sum.hpp"
#include "fit/synthesis.hpp"
#include "simd/hints.hpp"

namespace besovfit {
namespace {

// With four samples to a coefficient along each axis, a least-squares polynomial strays between
// the samples by no more than the noise.
constexpr Index samples_per_degree = 4;

}  // namespace

Function::Function(const DyadicTree& tree, const Coefficients& kept, bool tame, Workers& workers)
    : tree_(tree), partition_(tree, kept, tame ? samples_per_degree * tree.order() : 0, workers) {
  if (!partition_.has_rough_cells()) return;
  grid_.reserve(tree.shape().product());
  synthesise(tree, kept, 0, View::of(grid_.data(), tree.shape()), workers);
  interpolant_.emplace(grid_.data(), tree.shape(), tree.order());
}

double Function::combine(Index node, const Degrees* factors) const {
  const double* coefficients = partition_.polynomial(node);
  const int last = tree_.axes() - 1;
  double sum = 0;
  for (const Fibre& fibre : tree_.fibres(last)) {
    // Along the last axis a fibre's terms are neighbours.
    const int first = fibre.child[0];
    double product = 0;
    for (int j = 0; j < fibre.child_count; ++j)
      product += coefficients[first + j] * factors[last][j];
    for (int a = 0; a < last; ++a) product *= factors[a][tree_.terms()[first][a]];
    sum += product;
  }
  return sum;
}

double Function::value_in(Index node, const Point& x, const Extents& sample,
                          const Extents& derivative) const {
  Degrees factors[max_axes];
  if (partition_.node(node).rough) {
    // The derivatives of 1, t, t^2, ... at the point.
    for (int a = 0; a < sample.rank(); ++a) {
      double power = 1;
      for (int k = 0; k < interpolant_->width(); ++k) {
        factors[a][k] = k < derivative[a] ? 0 : power;
        for (int j = 0; j < derivative[a]; ++j) factors[a][k] *= k - j;
        if (k >= derivative[a]) power *= x[a] - double(sample[a]);
      }
    }
    return interpolant_->apply(sample, factors, derivative);
  }
  const int k = partition_.node(node).level, shift = tree_.depth() - k;
  for (int a = 0; a < sample.rank(); ++a) {
    const Index cell = sample[a] >> shift;
    tree_.level(k).basis(a, cell).evaluate(x[a] - double(cell << shift), tree_.order(),
                                           int(derivative[a]), factors[a].data());
  }
  return combine(node, factors);
}

void Function::evaluate(const Point* x, Index count, const Extents& derivative,
                        double* values) const {
  const Extents& shape = tree_.shape();
  const Extents stride = shape.strides();
  Extents sample[points_at_once];
  Index node[points_at_once];
  for (Index i = 0; i < count; ++i) {
    sample[i] = shape;
    for (int a = 0; a < shape.rank(); ++a) sample[i][a] = std::min(Index(x[i][a]), shape[a] - 1);
    prefetch(partition_.shortcut(sample[i]));
  }
  for (Index i = 0; i < count; ++i) {
    node[i] = partition_.descend(*partition_.shortcut(sample[i]), sample[i]);
    prefetch(partition_.node(node[i]).rough ? grid_.data() + sample[i].dot(stride)
                                            : partition_.polynomial(node[i]));
  }
  for (Index i = 0; i < count; ++i) values[i] = value_in(node[i], x[i], sample[i], derivative);
}

double Function::rough_integral(const Point& low, const Point& high) const {
  const int axes = tree_.axes();
  Extents size(axes);
  for (int a = 0; a < axes; ++a) size[a] = Index(std::ceil(high[a])) - Index(low[a]);
  double sum = 0;
  for_each_index(size, [&](Extents corner) {
    Degrees moments[max_axes];
    for (int a = 0; a < axes; ++a) {
      corner[a] += Index(low[a]);
      const double from = std::max(low[a] - double(corner[a]), 0.0);
      const double to = std::min(high[a] - double(corner[a]), 1.0);
      double from_power = 1, to_power = 1;
      for (int k = 0; k < interpolant_->width(); ++k)
        moments[a][k] = ((to_power *= to) - (from_power *= from)) / (k + 1);
    }
    sum += interpolant_->apply(corner, moments, Extents(axes));
  });
  return sum;
}

double Function::integral(const Point& low, const Point& high, Workers& workers) const {
  CompensatedSum sum;
  partition_.for_each_piece([&](Index node, int k, const Extents& cell) {
    const Level &piece = tree_.level(k), &owner = tree_.level(partition_.node(node).level);
    Point from, to;
    Degrees factors[max_axes];
    for (int a = 0; a < cell.rank(); ++a) {
      const Index start = cell[a] * piece.side, owning = start / owner.side;
      from[a] = std::max(low[a], double(start));
      to[a] = std::min(high[a], double(start + piece.basis(a, cell[a]).length()));
      if (from[a] >= to[a]) return;
      const double corner = double(owning * owner.side);
      owner.basis(a, owning).integrate(from[a] - corner, to[a] - corner, tree_.order(),
                                       factors[a].data());
    }
    sum += partition_.node(node).rough ? rough_integral(from, to) : combine(node, factors);
    workers.poll_if_due();
  });
  return sum.value();
}

}  // namespace besovfit
