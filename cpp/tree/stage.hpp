// A sweep over memory: a run of levels that each tile goes through in cache.
#pragma once

#include "tree/block.hpp"

namespace besovfit {

// Tiles depend on the shape and order alone, so results do not depend on the threads.
struct Stage {
  int fine, coarse;  // levels
  Tiling tiles;      // of the fine level
};

// From the samples up to the root. Each stage leaves a small fraction of its data to the next.
std::vector<Stage> plan_stages(const Pyramid& pyramid);

// All coefficients of one level, as (term, cell).
class LevelArray {
 public:
  LevelArray(const Pyramid& pyramid, int level);
  const View& view() const { return view_; }

 private:
  Buffer<double> memory_;
  View view_;
};

// All terms of the cells in `box`, from an array of a level.
inline View cells_of(const View& level, const Box& box) {
  return level.window({box.begin.inserted(0, 0), box.size.inserted(0, level.shape[0])});
}

// What one thread needs to take a tile from level to level.
struct TileMemory {
  explicit TileMemory(const Pyramid& pyramid) : two_scale(pyramid) {}
  TwoScale two_scale;
  Block blocks[2];
};
std::vector<TileMemory> tile_memories(const Pyramid& pyramid, int threads);

}  // namespace besovfit
