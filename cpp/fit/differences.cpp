#include "fit/differences.hpp"

#include <cmath>

#include "base/errors.hpp"

namespace besovfit {

Differences::Differences(const DyadicTree& tree, const Window& cells, int fine, int coarse)
    : tree_(tree), cells_(cells), tiers_(plan_tiers(tree, cells.box(), fine, coarse)) {
  for (const Tier& tier : tiers_)
    results_.emplace_back().reshape(ancestors(cells.box(), fine - tier.coarse),
                                    Index(tree.level(tier.coarse).terms.size()));
}

Index Differences::tile_count(int level) const {
  for (const Tier& tier : tiers_)
    if (level > tier.coarse && level <= tier.fine) return tier.tiles.count();
  return 1;
}

void Differences::sweep(Consumer& consumer, Workers& workers) {
  std::vector<TileMemory> memories = tile_memories(tree_, workers.threads());
  Window source = cells_;
  for (std::size_t s = 0; s < tiers_.size(); source = results_[s++].window()) {
    const Tier& tier = tiers_[s];
    workers.for_each(tier.tiles.count(), [&](Index tile, int thread) {
      int top = tier.coarse;
      while (swept_ && top < tier.fine && !consumer.wants(top + 1, tile)) ++top;
      if (swept_ && top == tier.fine) return;

      TileMemory& memory = memories[thread];
      Block *children = &memory.blocks[0], *parents = &memory.blocks[1];
      children->load(source, tier.tiles[tile]);
      for (int level = tier.fine; level > top; --level) {
        memory.two_scale.merge(level - 1, *children, *parents);
        if (consumer.wants(level, tile)) {
          memory.two_scale.subtract(level - 1, *parents, *children);
          consumer.take(level, tile, *children, thread);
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
  if (tiers_.back().coarse == 0 && consumer.wants(0, 0)) consumer.take(0, 0, top(), 0);
}

}  // namespace besovfit
