// The estimate as a function: values, derivatives and integrals anywhere in its box.
#pragma once

#include <optional>

#include "base/buffer.hpp"
#include "base/view.hpp"
#include "fit/interpolant.hpp"
#include "fit/partition.hpp"

namespace besovfit {

using Point = std::array<double, max_axes>;

// Sample i of an axis lies at origin + i * spacing.
struct Frame {
  Point origin, spacing;
  Extents columns;  // which of a point's coordinates belongs to each axis
};

class Function {
 public:
  // With `tame`, small cells interpolate the estimate's values on the sample grid (see
  // Interpolant), which are then held in memory. The tree must outlive this.
  Function(const DyadicTree& tree, const Coefficients& kept, bool tame, Workers& workers);

  // The derivative, in the frame's units, at each row of `points`. Returns the first point that is
  // outside the box, if any is.
  std::optional<Index> evaluate(const View& points, const Frame& frame, const Extents& derivative,
                                const View& values, Workers& workers) const;
  // The values at the left corners of an even division of the box.
  void resample(const View& values, Workers& workers) const;
  // In units of sample steps.
  double integral(const Point& low, const Point& high, Workers& workers) const;

 private:
  // Fills `values` from point_at(i), given in sample steps and inside the box. The derivative per
  // sample step is divided by `unit`.
  template <class PointAt>
  void evaluate_run(const PointAt& point_at, const Extents& derivative, double unit,
                    const View& values) const;
  double value_in(Index node, const Point& x, const Extents& sample,
                  const Extents& derivative) const;
  double combine(Index node, const Degrees* factors) const;
  double rough_integral(const Point& low, const Point& high) const;

  const DyadicTree& tree_;
  Partition partition_;
  Buffer<double> grid_;
  std::optional<Interpolant> interpolant_;
};

}  // namespace besovfit
