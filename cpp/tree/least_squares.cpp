#include "tree/least_squares.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace besovfit {

LeastSquares::LeastSquares(const Pyramid& pyramid, const View& samples)
    : pyramid_(pyramid), samples_(samples.expanded(0)), stages_(plan_stages(pyramid)) {
  for (const Stage& stage : stages_) results_.emplace_back(pyramid, stage.coarse);
}

Index LeastSquares::tile_count(int level) const {
  for (const Stage& stage : stages_)
    if (level > stage.coarse) return stage.tiles.count();
  return 1;
}

void LeastSquares::sweep(Rule& rule, Workers& workers) {
  std::vector<TileMemory> memories = tile_memories(pyramid_, workers.threads());
  View source = samples_;
  for (std::size_t s = 0; s < stages_.size(); source = results_[s++].view()) {
    const Stage& stage = stages_[s];
    workers.for_each(stage.tiles.count(), [&](Index tile, int thread) {
      int top = stage.coarse;
      while (swept_ && top < stage.fine && !rule.wants(top + 1, tile)) ++top;
      if (swept_ && top == stage.fine) return;

      TileMemory& memory = memories[thread];
      Block *children = &memory.blocks[0], *parents = &memory.blocks[1];
      children->reshape(stage.tiles[tile], source.shape[0]);
      convert(cells_of(source, children->box), children->view());
      for (int level = stage.fine; level > top; --level) {
        memory.two_scale.merge(level - 1, *children, *parents);
        if (rule.wants(level, tile)) {
          memory.two_scale.subtract(level - 1, *parents, *children);
          rule.take(level, tile, *children, thread);
        }
        std::swap(children, parents);
      }
      if (!swept_) convert(children->view(), cells_of(results_[s].view(), children->box));
    });
  }
  swept_ = true;

  Block& root = memories[0].blocks[0];
  root.reshape(Box::whole(pyramid_.level(0).cells), source.shape[0]);
  convert(source, root.view());
  // Every sample has a positive weight in the mean, so this sees any NaN or infinity.
  if (!std::isfinite(*root.layer(0))) throw NotFinite();
  if (rule.wants(0, 0)) rule.take(0, 0, root, 0);
}

}  // namespace besovfit
