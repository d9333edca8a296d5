#include "base/points.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/buffer.hpp"

namespace besovfit {
namespace {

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

// From a frame's coordinates to steps.
class Locator {
 public:
  explicit Locator(const Frame& frame) : frame_(frame) {
    for (int a = 0; a < frame.columns.rank(); ++a)
      slack_[a] = 4 * std::numeric_limits<double>::epsilon() *
                  (std::abs(frame.origin[a] / frame.spacing[a]) + frame.extent[a] - frame.start[a]);
  }

  // Sets x from row i of `points`, and says whether that is in the box. Either way x is.
  bool locate(const View& points, Index i, Point& x) const {
    const char* const row = points.data + i * points.stride[0];
    bool inside = true;
    for (int a = 0; a < frame_.columns.rank(); ++a) {
      double coordinate;
      std::memcpy(&coordinate, row + frame_.columns[a] * points.stride[1], sizeof coordinate);
      const double extent = frame_.extent[a];
      double steps = (coordinate - frame_.origin[a]) / frame_.spacing[a];
      if (!(steps >= frame_.start[a] - slack_[a] && steps <= extent + slack_[a])) {
        steps = std::fmod(steps, extent) + (steps < 0 ? extent : 0);
        if (!frame_.is_periodic[a] || std::isnan(steps)) inside = false, steps = 0;
      }
      const double nearest = double(Index(steps + std::copysign(0.5, steps)));
      x[a] = std::max(std::abs(steps - nearest) <= slack_[a] ? nearest : steps, frame_.start[a]);
    }
    return inside;
  }

 private:
  Frame frame_;
  // A few roundings. A sample's coordinate must land on it despite them, or it would fall in the
  // cell before; the same slack closes the box.
  Point slack_;
};

// Fills `values` from the points that point_at(i, x) sets, and divides them by `unit`.
void fill_run(const Evaluator& evaluate, const auto& point_at, double unit, const View& values) {
  Point x[points_at_once];
  double results[points_per_task];
  const Index length = values.shape[0];
  for (Index first = 0; first < length; first += points_at_once) {
    const Index count = std::min(points_at_once, length - first);
    for (Index i = 0; i < count; ++i) point_at(first + i, x[i]);
    evaluate(x, count, results + first);
  }
  if (unit != 1)
    for (Index i = 0; i < length; ++i) results[i] /= unit;
  convert(View::of(results, values.shape), values);
}

}  // namespace

std::optional<Index> at_points(const Evaluator& evaluate, const View& points, const Frame& frame,
                               const Extents& derivative, const View& values, Workers& workers) {
  const Locator locator(frame);
  double unit = 1;
  for (int a = 0; a < derivative.rank(); ++a)
    unit *= std::pow(frame.spacing[a], double(derivative[a]));

  std::vector<std::optional<Index>> outside(ceil_div(points.shape[0], points_per_task));
  std::vector<Buffer<double>> copies(workers.threads());
  workers.for_each(Index(outside.size()), [&](Index task, int thread) {
    const Index first = task * points_per_task;
    const View rows = as_doubles(part(points, first, points_per_task), copies[thread]);
    const auto point_at = [&](Index i, Point& x) {
      if (!locator.locate(rows, i, x) && !outside[task]) outside[task] = first + i;
    };
    fill_run(evaluate, point_at, unit, part(values, first, points_per_task));
  });
  for (const std::optional<Index>& point : outside)
    if (point) return point;
  return std::nullopt;
}

void at_sites(const Evaluator& evaluate, const std::vector<Positions>& sites, const View& values,
              Workers& workers) {
  const int last = values.rank() - 1;
  const Extents tasks = values.shape.with(last, ceil_div(values.shape[last], points_per_task));
  workers.for_each(tasks.product(), [&](Index task, int) {
    const Extents position = tasks.unravel(task);
    View row = values;
    Point start{};
    for (int a = 0; a < last; ++a)
      row = row.slice(0, position[a]), start[a] = sites[a][position[a]];
    const Index first = position[last] * points_per_task;
    const auto point_at = [&](Index i, Point& x) { x = start, x[last] = sites[last][first + i]; };
    fill_run(evaluate, point_at, 1, part(row, first, points_per_task));
  });
}

}  // namespace besovfit
