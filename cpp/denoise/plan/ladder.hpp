// The levels that `denoise` works on, and the linear maps between them. No data.
//
// Each level holds the means of small cells of the one before: the tree's least squares of order
// one, under which white noise stays white and a polynomial stays a polynomial. All shifted trees
// share these levels, and a leaf's parent is the finished estimate of the next.
#pragma once

#include "denoise/plan/constants.hpp"
#include "denoise/plan/uneven.hpp"

namespace besovfit {

// From the rule files: see `Geometry` and `Orders` in python/besovfit/_denoise/rules/.
struct Geometry {
  Extents leaf, factors;
  int order;            // of the prediction
  int roughness_order;  // of the differences that measure the parent's roughness
  Extents top_orders;   // of the least squares on the last rung
  bool smooths_whole;   // whether a signal is also tried as one smooth curve
  double period;        // of a signal that has been continued past its ends, or 0
  int smoothing, blur, fewest_cells;
};

// For each axis: its ascending sites, from 0 in mean steps of 1, or nothing if they are even.
using Sites = std::vector<std::span<const double>>;

// From one level to the next coarser. The last rung leads to a copy of its own level, and
// predicts by least squares over the whole of it.
struct Rung {
  Extents shape, coarse_shape;
  Extents factors;
  Extents skips;   // samples before the first whole cell
  Extents widths;  // of a sample, in samples of level 0
  Separable means, prediction, nearest;
  std::vector<Separable> gradient;          // of the prediction, per sample, along each axis
  Separable roughness, slope, blur;         // on the next level; the first two one axis at a time
  Separable derivative;                     // per sample of level 0
  double derivative_gain = 1;               // its scale: that of one step per sample of this level
  std::array<SharedCells, max_axes> cells;  // of this level, along the axes that are uneven

  bool is_last() const { return factors.product() == 1; }
  double displacement(int axis, Index i) const {
    return cells[axis] ? cells[axis]->displacement(i) : 0;
  }
  // The bits of a row-major position in a leaf that count along uncoarsened axes. There are
  // none on the last rung.
  int uncoarsened_bits(const Extents& leaf) const;
  // The samples under a box of the next level, and any left over where it meets a border.
  Box covered_by(const Box& cells) const;
};

class Ladder {
 public:
  // `derivative` gives an order for each axis, or has rank 0.
  Ladder(const Extents& shape, const Sites& sites, const Geometry& geometry,
         const Constants& constants, const Extents& derivative);

  int axes() const { return geometry_.leaf.rank(); }
  const Geometry& geometry() const { return geometry_; }
  const Extents& derivative() const { return derivative_; }
  bool differentiates() const { return derivative_.rank() > 0; }
  // Along an uneven axis, the fourth differences of level 0. Along others, the identity.
  const Stencil& fourth_differences(int axis) const { return fourth_differences_[axis]; }
  // One past the top level, of which it is a copy.
  int copy_level() const { return int(rungs_.size()); }
  // The next level that is small enough to be held whole; those between exist tile by tile.
  int next_stored(int level) const;
  // The part of a level from which those below it predict a box of level 0.
  Box predicting(Box box, int level) const;
  const Rung& operator[](int level) const { return rungs_[level]; }
  const Extents& shape(int level) const { return rungs_[std::min(level, copy_level() - 1)].shape; }

 private:
  Geometry geometry_;
  Extents derivative_;
  double stored_ratio_;
  std::vector<Rung> rungs_;
  Separable fourth_differences_;
};

// The array is continued past its borders by mirroring: ... 1 0 | 0 1 ... n-1 | n-1 n-2 ...
constexpr Index mirrored(Index i, Index n) {
  if (i >= 0 && i < n) return i;
  i = modulo(i, 2 * n);
  return i < n ? i : 2 * n - 1 - i;
}
constexpr Range mirrored(Range range, Index n) {
  return {std::max<Index>(0, std::min(range.low, 2 * n - range.high)),
          std::min(n, std::max(range.high, -range.low))};
}

}  // namespace besovfit
