#include "fit/synthesis.hpp"

#include "fit/tier.hpp"

namespace besovfit {
namespace {

// One level's kept differences, ready to be added to blocks.
class LevelDifferences {
 public:
  LevelDifferences(const DyadicTree& tree, int k, const Coefficients& all)
      : level_(tree.level(k)),
        kept_(all.between(tree.first_key(k), tree.first_key(k + 1))),
        slots_(kept_.size ? tree.term_count() : 0, -1) {
    for (int t = 0; kept_.size && t < int(level_.terms.size()); ++t) slots_[level_.terms[t]] = t;
  }

  template <class T>
  void add_to(Patch<T>& block) const {
    if (kept_.size == 0) return;
    const Index terms = Index(slots_.size());
    const Extents stride = level_.cells.strides(terms);
    const double inverse_terms = 1.0 / double(terms);
    for_each_row(block.box.size, [&](const Extents& position) {
      const std::int64_t first =
          level_.first_key + block.box.begin.dot(stride) + position.dot(stride);
      const std::int64_t last = first + block.box.size.back() * terms;
      const Index start = position.dot(block.stride);
      for (Index i = kept_.find(first); i < kept_.size && kept_.keys[i] < last; ++i) {
        const Index place = kept_.keys[i] - first;
        // place / terms, without a division; the half keeps rounding from crossing an integer.
        const Index x = Index((double(place) + 0.5) * inverse_terms);
        // A term without a slot vanishes on the samples.
        if (const int slot = slots_[place - x * terms]; slot >= 0)
          block.layer(slot)[start + x] += T(kept_.values[i]);
      }
    });
  }

 private:
  const Level& level_;
  Coefficients kept_;
  std::vector<int> slots_;  // the layer of a block that holds each term, or -1
};

}  // namespace

void synthesise(const DyadicTree& tree, const Coefficients& kept, double sigma, const View& samples,
                Workers& workers) {
  std::vector<LevelDifferences> differences;
  for (int k = 0; k <= tree.depth(); ++k) differences.emplace_back(tree, k, kept);
  std::vector<ThreadMemory> memories(workers.threads());
  const std::vector<Tier> tiers =
      plan_tiers(tree, Box::whole(tree.shape()), tree.depth(), 0, samples.type);

  // The finest tier's differences cancel what it is given, with an error of their own rounding.
  const Coefficients finest =
      kept.between(tree.first_key(tiers[0].coarse + 1), tree.first_key(tree.depth() + 1));
  const auto is_below = [](const Coefficients& some, double limit) {
    return std::all_of(some.values, some.values + some.size,
                       [=](double c) { return std::abs(c) < limit; });
  };
  const bool fits_single =
      sigma > 1 / largest_single && is_below(kept, largest_single) &&
      is_below(finest, most_single_ratio *
                           std::sqrt(std::exp2(tree.axes() * (tiers[0].fine - tiers[0].coarse))) *
                           sigma);
  Patch<double> source, result;
  source.reshape(Box::whole(tree.level(0).cells), tree.level(0).term_count());
  for (auto tier = tiers.rbegin(); tier != tiers.rend(); ++tier, std::swap(source, result)) {
    const bool last = tier->fine == tree.depth();
    if (!last) result.reshape(tier->tiles.whole, tree.level(tier->fine).term_count());
    const Window target =
        last ? Window{samples.expanded(0), Extents(tree.axes())} : result.window();
    const auto descend = [&]<class T>(Index tile, TileMemory<T>& memory) {
      Patch<T>*parents = &memory.blocks[0], *children = &memory.blocks[1];
      const Box box = tier->tiles[tile];
      parents->load(source.window(), ancestors(box, tier->fine - tier->coarse));
      if (tier->coarse == 0) differences[0].add_to(*parents);
      for (int k = tier->coarse + 1; k <= tier->fine; ++k) {
        // (68), one level at a time: the sum so far in the children's bases, plus their T_k.
        restrict_to_children(tree.level(k - 1), *parents, ancestors(box, tier->fine - k), *children,
                             memory.scratch);
        differences[k].add_to(*children);
        std::swap(parents, children);
      }
      convert(parents->view(), target[box]);
    };
    const bool is_single = fits_single && may_be_single(tree, *tier, samples);
    workers.for_each(tier->tiles.count(), [&](Index tile, int thread) {
      is_single ? descend(tile, memories[thread].single) : descend(tile, memories[thread].wide);
    });
  }
}

}  // namespace besovfit
