#include "fit/least_squares.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace besovfit {

LeastSquares::LeastSquares(const Pyramid& pyramid, const Window& cells, int fine, int coarse)
    : pyramid_(pyramid), cells_(cells), stages_(plan_stages(pyramid, cells.box(), fine, coarse)) {
  for (const Stage& stage : stages_)
    results_.emplace_back().reshape(ancestors(cells.box(), fine - stage.coarse),
                                    Index(pyramid.level(stage.coarse).terms.size()));
}

Index LeastSquares::tile_count(int level) const {
  for (const Stage& stage : stages_)
    if (level > stage.coarse && level <= stage.fine) return stage.tiles.count();
  return 1;
}

void LeastSquares::sweep(Rule& rule, Workers& workers) {
  std::vector<TileMemory> memories = tile_memories(pyramid_, workers.threads());
  Window source = cells_;
  for (std::size_t s = 0; s < stages_.size(); source = results_[s++].window()) {
    const Stage& stage = stages_[s];
    workers.for_each(stage.tiles.count(), [&](Index tile, int thread) {
      int top = stage.coarse;
      while (swept_ && top < stage.fine && !rule.wants(top + 1, tile)) ++top;
      if (swept_ && top == stage.fine) return;

      TileMemory& memory = memories[thread];
      Block *children = &memory.blocks[0], *parents = &memory.blocks[1];
      children->load(source, stage.tiles[tile]);
      for (int level = stage.fine; level > top; --level) {
        memory.two_scale.merge(level - 1, *children, *parents);
        if (rule.wants(level, tile)) {
          memory.two_scale.subtract(level - 1, *parents, *children);
          rule.take(level, tile, *children, thread);
        }
        std::swap(children, parents);
      }
      if (!swept_) convert(children->view(), results_[s].window()[children->box]);
    });
  }
  swept_ = true;

  // Every sample has a positive weight in its cell's mean, so this sees any NaN or infinity.
  for_each_index(top().box.size, [&](const Extents& cell) {
    if (!std::isfinite(top().layer()[cell.dot(top().stride)])) throw NotFinite();
  });
  if (stages_.back().coarse == 0 && rule.wants(0, 0)) rule.take(0, 0, top(), 0);
}

}  // namespace besovfit
