#include "fit/threshold.hpp"

#include <bit>
#include <cmath>

namespace besovfit {

Threshold::Threshold(const DyadicTree& tree, std::vector<double> thresholds, Shrinkage shrinkage,
                     const Surveyor* surveyor, int threads)
    : tree_(tree),
      thresholds_(std::move(thresholds)),
      shrinkage_(shrinkage),
      surveyor_(surveyor),
      noises_(
          difference_noises(tree, int(thresholds_.size()),
                            shrinkage == Shrinkage::garrote ? Variance::exact : Variance::bound)),
      kept_(threads) {}

bool Threshold::wants(int level, Index tile) const {
  return level < int(thresholds_.size()) &&
         thresholds_[level] < (surveyor_ ? surveyor_->peak(level, tile) : INFINITY);
}

Threshold::Page& Threshold::Kept::page_with_room(Index size) {
  if (pages.empty() || pages.back().used + size > pages.back().capacity) {
    const Index doubled = pages.empty() ? 512 : std::min<Index>(2 * pages.back().capacity, 1 << 21);
    const Index capacity = std::max(2 * size, doubled);
    pages.push_back({Buffer<std::int64_t>(capacity), Buffer<double>(capacity), 0, capacity});
  }
  return pages.back();
}

void Threshold::take(int k, Index, const Block& block, int thread) {
  using V = Lanes<double>;
  constexpr Index width = lane_count<double>;
  const Level& level = tree_.level(k);
  const DifferenceNoise& noise = noises_[k];
  const Extents cell_stride = level.cells.strides();
  const Index length = block.box.size.back(), all_terms = tree_.term_count();
  const Index terms = block.layers;
  // In units of the threshold, squares neither overflow nor underflow where it matters.
  const double scale = 1 / std::max(thresholds_[k], 0x1p-1000);
  const double garrote = shrinkage_ == Shrinkage::garrote;
  Kept& kept = kept_[thread];
  kept.rows.resize(terms);
  double* const shrunk = kept.shrunk.reserve(terms * width);

  for_each_row(block.box.size, [&](const Extents& position) {
    const Index kind = noise.kind_of_row(block.box, position), start = position.dot(block.stride);
    const auto square_of = [&](const DifferenceNoise::Row& row, Index t, Index x) {
      const V u = load(block.layer(t) + start + x) * scale;
      return u * u * row.inverse(x);
    };
    // Most rows keep nothing, which one quick pass shows.
    V peak{};
    for (Index t = 0; t < terms; ++t) {
      const DifferenceNoise::Row row = kept.rows[t] = noise.row(block.box, kind, t);
      for (Index x = 0; x < length; x += width) peak = larger(square_of(row, t, x), peak);
    }
    if (!exceeds(peak, broadcast(1.0))) return;

    Page& page = kept.page_with_room(length * terms + 1);
    std::int64_t* const keys = page.keys.data() + page.used;
    double* const values = page.values.data() + page.used;
    const Index first_cell = block.box.begin.dot(cell_stride) + position.dot(cell_stride);
    Index size = 0;
    for (Index x = 0; x < length; x += width) {
      unsigned cells = 0;
      for (Index t = 0; t < terms; ++t) {
        const V square = square_of(kept.rows[t], t, x);
        cells |= exceeds(square, broadcast(1.0));
        const V value = load(block.layer(t) + start + x) * (1 - garrote / square);
        store(shrunk + t * width, square > 1 ? value : 0);
      }
      for (; cells; cells &= cells - 1) {
        const int lane = std::countr_zero(cells);
        const std::int64_t key = level.first_key + (first_cell + x + lane) * all_terms;
        for (Index t = 0; t < terms; ++t) {
          const double value = shrunk[t * width + lane];
          keys[size] = key + level.terms[t], values[size] = value;
          size += value != 0;
        }
      }
    }
    page.used += size;
    if (size > 0) kept.runs.push_back({keys, values, size});
  });
}

Index Threshold::kept_count() const {
  Index count = 0;
  for (const Kept& kept : kept_)
    for (const Page& page : kept.pages) count += page.used;
  return count;
}

void Threshold::collect(std::int64_t* keys, double* values, Workers& workers) const {
  std::vector<std::pair<std::int64_t, const Run*>> runs;
  for (const Kept& kept : kept_)
    for (const Run& run : kept.runs) runs.emplace_back(run.keys[0], &run);
  std::sort(runs.begin(), runs.end());
  // From here on the first of each pair is where its run goes.
  Index next = 0;
  for (auto& run : runs) run.first = std::exchange(next, next + run.second->size);
  const Index count = Index(runs.size()), shares = ceil_div(next, 1 << 16);
  workers.for_each(shares, [&](Index share, int) {
    for (Index r = share * count / shares; r < (share + 1) * count / shares; ++r) {
      const auto& [place, run] = runs[r];
      std::copy_n(run->keys, run->size, keys + place);
      std::copy_n(run->values, run->size, values + place);
    }
  });
}

}  // namespace besovfit
