#include "fit/synthesis.hpp"

#include "fit/stage.hpp"

namespace besovfit {
namespace {

// One level's kept differences, ready to be added to blocks.
class LevelDifferences {
 public:
  LevelDifferences(const Pyramid& pyramid, int k, const Coefficients& all)
      : level_(pyramid.level(k)),
        kept_(all.between(pyramid.first_key(k), pyramid.first_key(k + 1))),
        slots_(kept_.size ? pyramid.term_count() : 0, -1) {
    for (int t = 0; kept_.size && t < int(level_.terms.size()); ++t) slots_[level_.terms[t]] = t;
  }

  void add_to(Block& block) const {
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
        const Index x = Index((double(place) + 0.5) * inverse_terms);
        // A term without a slot vanishes on the samples.
        if (const int slot = slots_[place - x * terms]; slot >= 0)
          block.layer(slot)[start + x] += kept_.values[i];
      }
    });
  }

 private:
  const Level& level_;
  Coefficients kept_;
  std::vector<int> slots_;
};

}  // namespace

void synthesise(const Pyramid& pyramid, const Coefficients& kept, const View& samples,
                Workers& workers) {
  std::vector<LevelDifferences> differences;
  for (int k = 0; k <= pyramid.depth(); ++k) differences.emplace_back(pyramid, k, kept);
  std::vector<TileMemory> memories = tile_memories(pyramid, workers.threads());
  const std::vector<Stage> stages =
      plan_stages(pyramid, Box::whole(pyramid.shape()), pyramid.depth(), 0);

  Block source, result;
  source.reshape(Box::whole(pyramid.level(0).cells), Index(pyramid.level(0).terms.size()));
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage, std::swap(source, result)) {
    const bool last = stage->fine == pyramid.depth();
    if (!last) result.reshape(stage->tiles.whole, Index(pyramid.level(stage->fine).terms.size()));
    const Window target =
        last ? Window{samples.expanded(0), Extents(pyramid.axes())} : result.window();
    workers.for_each(stage->tiles.count(), [&](Index tile, int thread) {
      TileMemory& memory = memories[thread];
      Block *parents = &memory.blocks[0], *children = &memory.blocks[1];
      const Box box = stage->tiles[tile];
      parents->load(source.window(), ancestors(box, stage->fine - stage->coarse));
      if (stage->coarse == 0) differences[0].add_to(*parents);
      for (int k = stage->coarse + 1; k <= stage->fine; ++k) {
        memory.two_scale.split(k - 1, *parents, ancestors(box, stage->fine - k), *children);
        differences[k].add_to(*children);
        std::swap(parents, children);
      }
      convert(parents->view(), target[box]);
    });
  }
}

}  // namespace besovfit
