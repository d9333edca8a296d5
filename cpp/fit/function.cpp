#include "fit/function.hpp"

#include <cmath>
#include <limits>

#include "fit/synthesis.hpp"
#include "simd/lanes.hpp"

namespace besovfit {
namespace {

// With four samples to a coefficient along each axis, a least-squares polynomial strays between
// the samples by no more than the noise.
constexpr Index samples_per_degree = 4;
constexpr Index points_per_task = 4096;

View part(const View& line, Index first, Index count) {
  return line.window({Extents(1, first), Extents(1, std::min(count, line.shape[0] - first))});
}

}  // namespace

Function::Function(const Pyramid& pyramid, const Coefficients& kept, bool tame, Workers& workers)
    : pyramid_(pyramid),
      partition_(pyramid, kept, tame ? samples_per_degree * pyramid.order() : 0, workers) {
  if (!partition_.has_rough_cells()) return;
  grid_.reserve(pyramid.shape().product());
  synthesise(pyramid, kept, View::of(grid_.data(), pyramid.shape()), workers);
  interpolant_.emplace(grid_.data(), pyramid.shape(), pyramid.order());
}

double Function::combine(Index node, const Degrees* factors) const {
  const double* coefficients = partition_.polynomial(node);
  const int last = pyramid_.axes() - 1;
  double sum = 0;
  for (const Fibre& fibre : pyramid_.fibres(last)) {
    // Along the last axis a fibre's terms are neighbours.
    const int first = fibre.child[0];
    double product = 0;
    for (int j = 0; j < fibre.child_count; ++j)
      product += coefficients[first + j] * factors[last][j];
    for (int a = 0; a < last; ++a) product *= factors[a][pyramid_.terms()[first][a]];
    sum += product;
  }
  return sum;
}

double Function::value_in(Index node, const Point& x, const Extents& sample,
                          const Extents& derivative) const {
  Degrees factors[max_axes];
  if (partition_.node(node).rough) {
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
  const int k = partition_.node(node).level, shift = pyramid_.depth() - k;
  for (int a = 0; a < sample.rank(); ++a) {
    const Index cell = sample[a] >> shift;
    pyramid_.level(k).basis(a, cell).evaluate(x[a] - double(cell << shift), pyramid_.order(),
                                              int(derivative[a]), factors[a].data());
  }
  return combine(node, factors);
}

template <class PointAt>
void Function::evaluate_run(const PointAt& point_at, const Extents& derivative,
                            const View& values) const {
  // Points go through each step together, so that their cache misses overlap.
  constexpr Index group = 32;
  const Extents& shape = pyramid_.shape();
  const Extents stride = shape.strides();
  Point x[group];
  Extents sample[group];
  std::fill_n(sample, group, shape);
  Index node[group];
  double result[group];
  for (Index first = 0; first < values.shape[0]; first += group) {
    const Index count = std::min(group, values.shape[0] - first);
    for (Index i = 0; i < count; ++i) {
      point_at(first + i, x[i]);
      for (int a = 0; a < shape.rank(); ++a) sample[i][a] = std::min(Index(x[i][a]), shape[a] - 1);
      prefetch(partition_.shortcut(sample[i]));
    }
    for (Index i = 0; i < count; ++i) {
      node[i] = partition_.descend(*partition_.shortcut(sample[i]), sample[i]);
      prefetch(partition_.node(node[i]).rough ? grid_.data() + sample[i].dot(stride)
                                              : partition_.polynomial(node[i]));
    }
    for (Index i = 0; i < count; ++i) result[i] = value_in(node[i], x[i], sample[i], derivative);
    convert(View::of(result, Extents(1, count)), part(values, first, count));
  }
}

Index Function::evaluate(const View& points, const Frame& frame, const Extents& derivative,
                         const View& values, Workers& workers) const {
  const Extents& shape = pyramid_.shape();
  // A sample's own coordinate must land on it despite rounding, or it would fall in the cell
  // before; the same slack closes the box.
  Point slack;
  for (int a = 0; a < shape.rank(); ++a)
    slack[a] = 4 * std::numeric_limits<double>::epsilon() *
               (std::abs(frame.origin[a] / frame.spacing[a]) + double(shape[a]));

  std::vector<Index> outside(ceil_div(points.shape[0], points_per_task), -1);
  workers.for_each(Index(outside.size()), [&](Index task, int) {
    const Index first = task * points_per_task;
    const auto point_at = [&](Index i, Point& x) {
      const char* row = points.data + (first + i) * points.stride[0];
      for (int a = 0; a < shape.rank(); ++a) {
        x[a] = (load_as<double>(row + a * points.stride[1]) - frame.origin[a]) / frame.spacing[a];
        if (!(x[a] >= -slack[a] && x[a] <= double(shape[a]) + slack[a])) {
          if (outside[task] < 0) outside[task] = first + i;
          x[a] = 0;
        }
        const double nearest = double(Index(x[a] + 0.5));
        if (std::abs(x[a] - nearest) <= slack[a]) x[a] = nearest;
        x[a] = std::max(x[a], 0.0);
      }
    };
    evaluate_run(point_at, derivative, part(values, first, points_per_task));
  });
  for (const Index point : outside)
    if (point >= 0) return point;
  return -1;
}

void Function::resample(const View& values, Workers& workers) const {
  const int last = values.rank() - 1;
  const Extents tasks = values.shape.with(last, ceil_div(values.shape[last], points_per_task));
  const auto coordinate = [&](int a, Index i) {
    return double(i) * double(pyramid_.shape()[a]) / double(values.shape[a]);
  };
  workers.for_each(tasks.product(), [&](Index task, int) {
    const Extents position = tasks.unravel(task);
    View row = values;
    Point start{};
    for (int a = 0; a < last; ++a)
      row = row.slice(0, position[a]), start[a] = coordinate(a, position[a]);
    const Index first = position[last] * points_per_task;
    const auto point_at = [&](Index i, Point& x) {
      x = start, x[last] = coordinate(last, first + i);
    };
    evaluate_run(point_at, Extents(last + 1), part(row, first, points_per_task));
  });
}

double Function::rough_integral(const Point& low, const Point& high) const {
  const int axes = pyramid_.axes();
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
  long double sum = 0;
  partition_.for_each_piece([&](Index node, int k, const Extents& cell) {
    const Level &piece = pyramid_.level(k), &owner = pyramid_.level(partition_.node(node).level);
    Point from, to;
    Degrees factors[max_axes];
    for (int a = 0; a < cell.rank(); ++a) {
      const Index start = cell[a] * piece.side, owning = start / owner.side;
      from[a] = std::max(low[a], double(start));
      to[a] = std::min(high[a], double(start + piece.basis(a, cell[a]).length()));
      if (from[a] >= to[a]) return;
      const double corner = double(owning * owner.side);
      owner.basis(a, owning).integrate(from[a] - corner, to[a] - corner, pyramid_.order(),
                                       factors[a].data());
    }
    sum += partition_.node(node).rough ? rough_integral(from, to) : combine(node, factors);
    workers.breathe();
  });
  return double(sum);
}

}  // namespace besovfit
