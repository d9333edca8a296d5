#include "fit/differences.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "fit/least_squares.hpp"

namespace besovfit {
namespace {

// False if some sample is larger than the limit, or NaN.
bool load_within(const Window& samples, const Box& box, float limit, Patch<float>& block) {
  using V = Lanes<float>;
  Patch<float> given;
  if (!given.borrow(samples, box)) block.load(samples, box), given.borrow(block.window(), box);
  block.reshape(box);
  // The next tile lies beyond this one, or if its rows are whole, beside it.
  const int beside = box.rank() > 1 && box.size.back() == samples.view.shape.back()
                         ? box.rank() - 2
                         : box.rank() - 1;
  const Index length = box.size.back(), ahead = box.size[beside] * given.stride[beside];
  decltype(V{} < V{}) is_within = V{} == V{};
  for_each_run(box.size, given.stride, block.stride,
               [&, from = given.layer(), to = block.layer()](Index in, Index out)
                   BESOVFIT_INLINE_LAMBDA {
                     for (Index x = 0; x < length; x += lane_count<float>) {
                       prefetch_to_read(from + in + x + ahead);
                       const V value = load_between<V>(from + in + x, 0, length - x);
                       is_within &= larger(value, -value) <= limit;
                       store(to + out + x, value);
                     }
                   });
  return !any_of(~is_within);
}

// (65): each cell's polynomial less its parent's, P_child - R P_parent.
struct Difference {
  static void apply(const auto& family, const auto& to_first, const auto& to_second) {
    const auto parent = family.parent();
    const auto [first, second] = family.children();
    family.set_children(first - to_first.times(parent), second - to_second.times(parent));
  }
};

// In place, as part of the restriction along the first axis, which saves up to 8% of `fit`. Along
// the last axis a ragged cell is passed over twice, so there whole blocks are subtracted.
template <class T>
void subtract_parents(const Level& level, const Patch<T>& parents, Patch<T>& children,
                      Scratch<T>& scratch) {
  const auto all_of = [](const Patch<T>& block) {
    return Eigen::ArrayX<T>::MapAligned(block.data, block.layers * block.layer_stride);
  };
  if (children.box.rank() == 1) {
    restrict_to_children(level, parents, children.box, scratch[0], scratch);
    all_of(children) -= all_of(scratch[0]);
  } else {
    restrict_to_children(level, parents, children.box, scratch[1], scratch, 1);
    const FamilyMap<T> difference{false, apply_to_rows<T, Difference, Siblings::apart>, nullptr};
    apply_along(difference, level, 0, children, scratch[1]);
  }
}

// Every sample has a positive weight in its cell's mean, so this sees any NaN or infinity.
void require_finite_means(const Patch<double>& block) {
  for_each_index(block.box.size, [&](const Extents& cell) {
    if (!std::isfinite(block.layer(0)[cell.dot(block.stride)])) throw NotFinite();
  });
}

}  // namespace

Differences::Differences(const DyadicTree& tree, const Window& cells, int fine, int coarse)
    : tree_(tree),
      cells_(cells),
      tiers_(plan_tiers(tree, cells.box(), fine, coarse, cells.view.type)) {
  for (const Tier& tier : tiers_)
    results_.emplace_back().reshape(ancestors(cells.box(), fine - tier.coarse),
                                    tree.level(tier.coarse).term_count());
}

Index Differences::tile_count(int level) const {
  for (const Tier& tier : tiers_)
    if (level > tier.coarse && level <= tier.fine) return tier.tiles.count();
  return 1;
}

void Differences::sweep_tile(std::size_t tier_index, Index tile, Consumer& consumer,
                             ThreadMemory& memory, int thread) {
  const Tier& tier = tiers_[tier_index];
  // Once the tier's result is stored, there is no need to climb past the coarsest wanted level.
  int coarsest = tier.coarse;
  while (swept_ && coarsest < tier.fine && !consumer.wants(coarsest + 1, tile)) ++coarsest;
  if (swept_ && coarsest == tier.fine) return;

  const Window source = tier_index == 0 ? cells_ : results_[tier_index - 1].window();
  const double resolution = consumer.resolution(tier.coarse + 1);
  if (may_be_single(tree_, tier, source.view) && resolution > 1 / largest_single) {
    const double limit = std::min(most_single_ratio * resolution, largest_single);
    if (load_within(source, tier.tiles[tile], float(limit), memory.single.blocks[0]))
      return climb(tier_index, tile, coarsest, consumer, memory.single, thread);
  }
  memory.wide.blocks[0].load(source, tier.tiles[tile]);
  climb(tier_index, tile, coarsest, consumer, memory.wide, thread);
}

template <class T>
void Differences::climb(std::size_t tier_index, Index tile, int coarsest, Consumer& consumer,
                        TileMemory<T>& memory, int thread) {
  const Tier& tier = tiers_[tier_index];
  Patch<T>*children = &memory.blocks[0], *parents = &memory.blocks[1];
  for (int k = tier.fine; k > coarsest; --k, std::swap(children, parents)) {
    fit_parents(tree_.level(k - 1), *children, *parents, memory.scratch);
    if (!consumer.wants(k, tile)) continue;
    subtract_parents(tree_.level(k - 1), *parents, *children, memory.scratch);
    consumer.take(k, tile, *children, thread);
  }
  if (!swept_) convert(children->view(), results_[tier_index].window()[children->box]);
}

void Differences::sweep(Consumer& consumer, Workers& workers) {
  std::vector<ThreadMemory> memories(workers.threads());
  for (std::size_t t = 0; t < tiers_.size(); ++t)
    workers.for_each(tiers_[t].tiles.count(), [&](Index tile, int thread) {
      sweep_tile(t, tile, consumer, memories[thread], thread);
    });
  swept_ = true;
  require_finite_means(top());
  if (tiers_.back().coarse == 0 && consumer.wants(0, 0)) consumer.take(0, 0, top(), 0);
}

}  // namespace besovfit
