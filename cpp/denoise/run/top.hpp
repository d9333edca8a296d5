// What the way down starts from: a typical value, and the top level or, if weighted, a plane.
#pragma once

#include <Eigen/Core>

#include "denoise/run/job.hpp"

namespace besovfit {

// For each item of the top level's samples, a value that a few huge ones do not move.
template <class T>
std::vector<double> typical_values(const Job& job, const Patch<T>& top);

// The weighted least-squares plane through the observed samples of one level.
class Plane {
 public:
  // `samples` is the whole level, with the layers of layers.hpp.
  template <class T>
  Plane(const Ladder& ladder, const Constants& constants, int level, const Patch<T>& samples);

  bool is_empty() const { return !(total_ > 0); }
  // Whether the samples spread so far in every direction that a finer level would add little.
  bool is_resolved() const { return resolved_; }
  // The median of the samples' values.
  double typical() const { return typical_; }
  // Its values on the top level.
  template <class T>
  void write(Patch<T>& top) const;

 private:
  using Point = Eigen::Matrix<double, max_axes + 1, 1>;  // a position on the top level; a value
  using Slope = Eigen::Matrix<double, max_axes, 1>;

  const Rung* top_;
  double total_ = 0, typical_ = 0;
  bool resolved_ = false;
  Point mean_ = Point::Zero();
  Slope slope_ = Slope::Zero();
};

}  // namespace besovfit
