// The estimate as a function: values, derivatives and integrals anywhere in its box.
#pragma once

#include <optional>

#include "base/buffer.hpp"
#include "base/points.hpp"
#include "fit/interpolant.hpp"
#include "fit/partition.hpp"

namespace besovfit {

class Function {
 public:
  // With `tame`, small cells interpolate the estimate's values on the sample grid (see
  // Interpolant), which are then held in memory. The tree must outlive this.
  Function(const DyadicTree& tree, const Coefficients& kept, bool tame, Workers& workers);

  // An `Evaluator`.
  void evaluate(const Point* points, Index count, const Extents& derivative, double* values) const;
  // In units of sample steps.
  double integral(const Point& low, const Point& high, Workers& workers) const;

 private:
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
