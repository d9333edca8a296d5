// What the way down starts from: a typical value, and the top level or, if weighted, a plane.
#pragma once

#include "denoise/run/job.hpp"

namespace besovfit {

// For each item of the top level's samples, a value that a few huge ones do not move.
template <class T>
std::vector<double> typical_values(const Job& job, const Patch<T>& top);

// The weighted least-squares plane through the observed samples of one level.
class Plane {
 public:
  // Of one item. `samples` is the whole level, with the layers of layers.hpp.
  template <class T>
  Plane(const Ladder& ladder, const Constants& constants, int level, const Patch<T>& samples,
        Index item);

  bool is_empty() const { return !(total_ > 0); }
  // Whether the samples spread so far in every direction that a finer level would add little.
  bool is_resolved() const { return resolved_; }
  // The median of the samples' values.
  double typical() const { return typical_; }
  // Its values on the top level.
  template <class T>
  void write(const Patch<T>& top, Index item) const;

 private:
  // With room for this many axes.
  template <int Axes, class T>
  void fit(const Ladder& ladder, const Constants& constants, int level, const Patch<T>& samples,
           Index item);

  const Rung* top_;
  double total_ = 0, typical_ = 0;
  bool resolved_ = false;
  double mean_ = 0;                                  // of the values
  std::array<double, max_axes> centre_{}, slope_{};  // on the top level
};

}  // namespace besovfit
