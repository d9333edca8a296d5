// A tier is a run of levels that each tile goes through in cache, in one pass over memory.
#pragma once

#include "fit/two_scale.hpp"

namespace besovfit {

// Tiles depend on the shape, type and order alone, so results do not depend on the threads.
struct Tier {
  int fine, coarse;  // levels
  Tiling tiles;      // of the fine level
};

// From the cells `box` of level `fine` up to level `coarse`, on whose cells' boundaries the box
// must lie. Each tier leaves a small fraction of its data to the next.
std::vector<Tier> plan_tiers(const DyadicTree& tree, Box box, int fine, int coarse, Scalar samples);

// What one thread needs to take a tile from level to level.
template <class T>
struct TileMemory {
  Patch<T> blocks[2];  // children and parents, by turns
  Scratch<T> scratch;
};

// The finest tier of float32 samples is nearly all the work, and may be done in their precision.
// Its cells hold few samples, so this adds about ten roundings of the samples at most.
struct ThreadMemory {
  TileMemory<float> single;
  TileMemory<double> wide;
};
// It takes that precision only where no sample is more times the least difference that matters than
// this. Rounding then moves a difference by a thousandth of that or less.
inline constexpr double most_single_ratio = 512;
// Single precision holds the sums of numbers below this, and the squares' ratios above its inverse.
inline constexpr double largest_single = 1e30;

inline bool may_be_single(const DyadicTree& tree, const Tier& tier, const View& samples) {
  return samples.type == Scalar::f32 && tier.fine == tree.depth() &&
         tree.order() <= highest_order<float>;
}

}  // namespace besovfit
