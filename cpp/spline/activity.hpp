// Where one level has anything to add.
//
// The engine leaves faint wrinkles of noise everywhere, and these are better dropped. But an edge
// is as faint on the finest levels, and there it is signal. What tells them apart is the level
// before: from level to level an edge fades slowly, and a smooth function at once.
//
// So a level is cut into patches, and each sums the squares of what is left to fit, in it and its
// neighbours. That must pass a bar, which is low where the level before only just passed its own.
#pragma once

#include "spline/basis.hpp"
#include "spline/tensor.hpp"

namespace besovfit::spline {

// In units of the noise's variance. With zeros, every patch passes.
struct Bars {
  // The highest bar over the squared logarithm of the level's size, since a large level has more
  // chances of a large wrinkle.
  double highest;
  double lowest;
  double fading;  // between those, the bar is this share of the sum on the level before
};

class Activity {
 public:
  // `rest` is what the coarser levels have left: its moments, or its values at the sites. Along
  // each axis, a row of `places` has one entry: the column says where the square counts, and the
  // weight how much. So do any `weights`, and `scale` is the inverse of the noise.
  Activity(const Basis& basis, int level, const Tensor& rest, const Bands& places,
           const Tensor& weights, double scale, Workers& workers);

  // With the bars that the level before has set, if any. Returns those for the next level, or none
  // if no patch passes.
  Tensor judge(const Tensor& before, const Bars& bars, Workers& workers);

  // After that, how far the patches of a run of B-splines have passed: from 0 to 1.
  const double* row_of(const Extents& first) const;
  void multiply(const double* row, Index first, Index count, double* factors) const;

 private:
  Index patch_of(int level, int axis, Index place) const;
  Index entry_of(const Tensor& patches, int level, int axis, Index place) const;
  Index offset(int axis) const;
  void add_squares(const Band& places, Index first, Index count, const double* squares,
                   double* row) const;
  void spread_along(int axis, bool wraps);

  const Basis& basis_;
  int level_, log2_side_;
  Extents counts_;
  Tensor patches_;
};

}  // namespace besovfit::spline
