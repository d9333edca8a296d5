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

// Up to `count` entries along the first axis.
View part(const View& view, Index first, Index count) {
  return view.window(
      Box::whole(view.shape).with(0, {first, std::min(first + count, view.shape[0])}));
}

View as_doubles(const View& view, Buffer<double>& memory) {
  if (view.type == Scalar::f64) return view;
  const View copy = View::of(memory.reserve(view.shape.product()), view.shape);
  convert(view, copy);
  return copy;
}

// From a frame's coordinates to sample steps.
class Locator {
 public:
  Locator(const Frame& frame, const Extents& shape) : frame_(frame), shape_(shape) {
    for (int a = 0; a < shape.rank(); ++a)
      slack_[a] = 4 * std::numeric_limits<double>::epsilon() *
                  (std::abs(frame.origin[a] / frame.spacing[a]) + double(shape[a]));
  }

  // Sets x from row i of `points`, and says whether that is in the box. Either way x is.
  BESOVFIT_INLINE bool locate(const View& points, Index i, Point& x) const {
    const char* const row = points.data + i * points.stride[0];
    bool inside = true;
    for (int a = 0; a < shape_.rank(); ++a) {
      const double coordinate = load_as<double>(row + frame_.columns[a] * points.stride[1]);
      double steps = (coordinate - frame_.origin[a]) / frame_.spacing[a];
      if (!(steps >= -slack_[a] && steps <= double(shape_[a]) + slack_[a]))
        inside = false, steps = 0;
      const double nearest = double(Index(steps + 0.5));
      x[a] = std::max(std::abs(steps - nearest) <= slack_[a] ? nearest : steps, 0.0);
    }
    return inside;
  }

 private:
  Frame frame_;
  Extents shape_;
  // A few roundings. A sample's coordinate must land on it despite them, or it would fall in the
  // cell before; the same slack closes the box.
  Point slack_;
};

}  // namespace

Function::Function(const DyadicTree& tree, const Coefficients& kept, bool tame, Workers& workers)
    : tree_(tree), partition_(tree, kept, tame ? samples_per_degree * tree.order() : 0, workers) {
  if (!partition_.has_rough_cells()) return;
  grid_.reserve(tree.shape().product());
  synthesise(tree, kept, View::of(grid_.data(), tree.shape()), workers);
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

template <class PointAt>
void Function::evaluate_run(const PointAt& point_at, const Extents& derivative, double unit,
                            const View& values) const {
  // Points go through each step together, so that their cache misses overlap.
  constexpr Index group = 32;
  const Extents& shape = tree_.shape();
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
    if (unit != 1)
      for (Index i = 0; i < count; ++i) result[i] /= unit;
    convert(View::of(result, Extents(1, count)), part(values, first, count));
  }
}

std::optional<Index> Function::evaluate(const View& points, const Frame& frame,
                                        const Extents& derivative, const View& values,
                                        Workers& workers) const {
  const Locator locator(frame, tree_.shape());
  double unit = 1;
  for (int a = 0; a < tree_.axes(); ++a) unit *= std::pow(frame.spacing[a], double(derivative[a]));

  std::vector<std::optional<Index>> outside(ceil_div(points.shape[0], points_per_task));
  std::vector<Buffer<double>> copies(workers.threads());
  workers.for_each(Index(outside.size()), [&](Index task, int thread) {
    const Index first = task * points_per_task;
    const View rows = as_doubles(part(points, first, points_per_task), copies[thread]);
    const auto point_at = [&](Index i, Point& x) {
      if (!locator.locate(rows, i, x) && !outside[task]) outside[task] = first + i;
    };
    evaluate_run(point_at, derivative, unit, part(values, first, points_per_task));
  });
  for (const std::optional<Index>& point : outside)
    if (point) return point;
  return std::nullopt;
}

void Function::resample(const View& values, Workers& workers) const {
  const int last = values.rank() - 1;
  const Extents tasks = values.shape.with(last, ceil_div(values.shape[last], points_per_task));
  const auto coordinate = [&](int a, Index i) {
    return double(i) * double(tree_.shape()[a]) / double(values.shape[a]);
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
    evaluate_run(point_at, Extents(last + 1), 1, part(row, first, points_per_task));
  });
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
  long double sum = 0;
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
  return double(sum);
}

}  // namespace besovfit
