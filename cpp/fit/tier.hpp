// A tier is a run of levels that each tile goes through in cache, in one pass over memory.
#pragma once

#include "fit/two_scale.hpp"

namespace besovfit {

// Tiles depend on the shape and order alone, so results do not depend on the threads.
struct Tier {
  int fine, coarse;  // levels
  Tiling tiles;      // of the fine level
};

// From the cells `box` of level `fine` up to level `coarse`, on whose cells' boundaries the box
// must lie. Each tier leaves a small fraction of its data to the next.
std::vector<Tier> plan_tiers(const DyadicTree& tree, Box box, int fine, int coarse);

// What one thread needs to take a tile from level to level.
struct TileMemory {
  Block blocks[2];  // children and parents, by turns
  Scratch scratch;
};

}  // namespace besovfit
