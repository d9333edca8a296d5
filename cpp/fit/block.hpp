// The coefficients of a box of cells, in cache, and the two maps between levels.
#pragma once

#include "fit/tree.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// A layer for each term. The box is in the cell indices of the whole level.
using Block = Patch<double>;

// The cells `levels` levels above `box`, which must begin on their boundaries.
Box ancestors(Box box, int levels);

class TwoScale {
 public:
  explicit TwoScale(const DyadicTree& tree) : tree_(tree) {}

  // The least-squares polynomials (40) of cells of `level`, from those of their children.
  void merge(int level, const Block& children, Block& parents);
  // The polynomials of cells of `level` in the bases of their children, which fill `box`.
  void split(int level, const Block& parents, const Box& box, Block& children);
  // The children's polynomials less their parents': the differences (65), in place.
  void subtract(int level, const Block& parents, Block& children);

 private:
  void descend(int level, const Block& parents, Block& children, bool subtract);

  const DyadicTree& tree_;
  Block between_[2];
};

}  // namespace besovfit
