// Sweeps over memory: up to the coarse levels, and down again tile by tile.
#pragma once

#include <atomic>

#include "base/parallel.hpp"
#include "denoise/run/tile.hpp"
#include "denoise/run/top.hpp"

namespace besovfit {

// Samples that one tile takes through all remaining levels, and that a tile is coarsened from.
inline constexpr Index one_tile = 1 << 15;

// Runs jobs one after another, and keeps its working memory between them.
template <class T>
class Sweeper {
 public:
  // `finished` counts the samples of level 0 that have been written.
  Sweeper(Workers& workers, std::atomic<Index>& finished);
  ~Sweeper();

  // Fills `box` of `target` with the samples of level sweep.coarse.
  void coarsen(const Job& job, const Sweep& sweep, const Box& box, const Window& target);
  // Fills `box` of `target`, which may be sweep.samples itself, with the result of sweep.fine.
  void finish(const Job& job, const Sweep& sweep, const Box& box, const Window& target);
  // The result of a whole level. Sets the job's datums. False if an item has no observed sample.
  bool solve(Job& job, int level, const Window& samples, const Window& target);

 private:
  struct Memory {
    std::vector<TileWorker<T>> tile_workers;
    std::vector<HeldLevel<T>> stored;  // by level
    Patch<T> converted;                // a small level 0
  };
  static Memory& spare_memory();
  // The levels that `solve` has gone through and may look at again, from fine to coarse.
  using Levels = std::vector<std::pair<int, Window>>;
  bool solve(Job& job, int level, const Window& samples, const Window& target, Levels& finer);
  void find_spots(const Job& job, const Sweep& sweep, const Box& box);
  bool lay_planes(Job& job, const Sweep& sweep, Levels levels, Patch<T>& top) const;

  Workers& workers_;
  std::atomic<Index>& finished_;
  Memory memory_;
  Index largest_job_ = 0;
};

}  // namespace besovfit
