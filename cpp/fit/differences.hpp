// Step 1 of the paper's section 3: the differences (65) on every level, made tile by tile.
#pragma once

#include "base/parallel.hpp"
#include "fit/tier.hpp"

namespace besovfit {

// Something to do with the differences. Tiles reach it from several threads at once.
class Consumer {
 public:
  virtual ~Consumer() = default;
  // Whether the differences of this tile and level need computing at all.
  virtual bool wants(int level, Index tile) const = 0;
  // The least difference that matters, if the levels from `finest_tier` on are the samples' tier.
  virtual double resolution(int finest_tier) const = 0;
  virtual void take(int level, Index tile, const Patch<float>& differences, int thread) = 0;
  virtual void take(int level, Index tile, const Patch<double>& differences, int thread) = 0;
};

class Differences {
 public:
  // `cells` holds the terms of a box of level `fine`, and is taken up to level `coarse`: for a
  // whole array, from its samples to the root. It and the tree must outlive this.
  Differences(const DyadicTree& tree, const Window& cells, int fine, int coarse);

  // The terms of the box's ancestors on level `coarse`, after a sweep.
  const Patch<double>& top() const { return results_.back(); }

  // The tiles that `level` is cut into.
  Index tile_count(int level) const;

  // Hands the differences to `consumer`; those of level 0 are the root's coefficients. The
  // first sweep reads every sample. Later ones read only the tiles that the consumer wants.
  void sweep(Consumer& consumer, Workers& workers);

 private:
  void sweep_tile(std::size_t tier_index, Index tile, Consumer& consumer, ThreadMemory& memory,
                  int thread);
  template <class T>
  void climb(std::size_t tier_index, Index tile, int coarsest, Consumer& consumer,
             TileMemory<T>& memory, int thread);

  const DyadicTree& tree_;
  Window cells_;
  std::vector<Tier> tiers_;
  std::vector<Patch<double>> results_;  // of each tier
  bool swept_ = false;
};

}  // namespace besovfit
