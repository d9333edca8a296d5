#include "fit/threshold.hpp"

#include <bit>
#include <cmath>

namespace besovfit {
namespace {

// Stands for a threshold of zero, and has a finite inverse.
constexpr double least_threshold = 0x1p-1000;

// (c / t)^2, for differences c whose thresholds t are 1 / scale times their standard deviations.
// In these units, squares neither overflow nor underflow where it matters.
BESOVFIT_INLINE Pack squared_ratio(const Pack& c, double scale, const Pack& inverse_variance) {
  return (c * scale).square() * inverse_variance;
}

// (76): c where |c| > t, and zero elsewhere. The garrote also takes t^2 / c off what it keeps.
BESOVFIT_INLINE Pack shrink(const Pack& c, const Pack& ratio, Shrinkage shrinkage) {
  const Pack kept = shrinkage == Shrinkage::hard ? c : Pack(c * (1 - ratio.inverse()));
  return select_above(ratio, 1, kept, Pack::Zero());
}

// One row of a block's differences, against its level's threshold.
struct Row {
  const double* differences;
  Index length, terms, term_step;
  const DifferenceNoise::Row* noises;  // of each term
  double scale;

  Pack at(Index term, Index x) const { return load_pack(differences + term * term_step + x); }
  Pack ratio(Index term, Index x) const {
    return squared_ratio(at(term, x), scale, noises[term].inverse(x));
  }
};

BESOVFIT_FLATTEN bool keeps_any(const Row& row) {
  unsigned above = 0;
  for (Index t = 0; t < row.terms; ++t)
    for (Index x = 0; x < row.length; x += pack_size) above |= bits_above(row.ratio(t, x), 1);
  return above != 0;
}

// The keys of a row's coefficients: first + x * cell_step + terms[t].
struct RowKeys {
  std::int64_t first, cell_step;
  const int* terms;
};

// Adds what the row keeps to `run`. `shrunk` has room for a pack of each term.
BESOVFIT_FLATTEN KeptStore::Run keep(Row row, RowKeys keys, Shrinkage shrinkage, double* shrunk,
                                     KeptStore::Run run) {
  for (Index x = 0; x < row.length; x += pack_size) {
    unsigned cells = 0;  // those of the pack that keep any term
    for (Index t = 0; t < row.terms; ++t) {
      const Pack ratio = row.ratio(t, x);
      cells |= bits_above(ratio, 1);
      store_pack(shrunk + t * pack_size, shrink(row.at(t, x), ratio, shrinkage));
    }
    for (; cells; cells &= cells - 1) {
      const int cell = std::countr_zero(cells);
      const std::int64_t key = keys.first + (x + cell) * keys.cell_step;
      // Every term is written, and a zero is then written over, which needs no branch.
      for (Index t = 0; t < row.terms; ++t) {
        const double value = shrunk[t * pack_size + cell];
        run.keys[run.size] = key + keys.terms[t], run.values[run.size] = value;
        run.size += value != 0;
      }
    }
  }
  return run;
}

}  // namespace

Threshold::Threshold(const DyadicTree& tree, std::vector<double> thresholds, Shrinkage shrinkage,
                     const Surveyor* surveyor, int threads)
    : tree_(tree),
      thresholds_(std::move(thresholds)),
      shrinkage_(shrinkage),
      surveyor_(surveyor),
      noises_(difference_noises(tree, int(thresholds_.size()),
                                shrinkage == Shrinkage::hard ? Variance::bound : Variance::exact)),
      memories_(threads),
      kept_(threads) {}

bool Threshold::wants(int level, Index tile) const {
  return level < int(thresholds_.size()) &&
         thresholds_[level] < (surveyor_ ? surveyor_->peak(level, tile) : INFINITY);
}

void Threshold::take(int k, Index, const Block& block, int thread) {
  const Level& level = tree_.level(k);
  const Extents key_stride = level.cells.strides(tree_.term_count());
  const std::int64_t first_key = level.first_key + block.box.begin.dot(key_stride);
  const Index length = block.box.size.back(), terms = block.layers;
  const double scale = 1 / std::max(thresholds_[k], least_threshold);
  RowMemory& memory = memories_[thread];
  memory.noises.resize(terms);
  double* const shrunk = memory.shrunk.reserve(terms * pack_size);

  for_each_row(block.box.size, [&](const Extents& position) {
    const Index kind = noises_[k].kind_of_row(block.box, position);
    for (Index t = 0; t < terms; ++t) memory.noises[t] = noises_[k].row(block.box, kind, t);
    const double* const start = block.data + position.dot(block.stride);
    const Row row{start, length, terms, block.layer_stride, memory.noises.data(), scale};
    if (!keeps_any(row)) return;  // most rows keep nothing, which this quicker pass shows
    const RowKeys keys{first_key + position.dot(key_stride), key_stride.back(), level.terms.data()};
    const KeptStore::Run empty = kept_.open_run(length * terms + 1, thread);
    kept_.close_run(keep(row, keys, shrinkage_, shrunk, empty), thread);
  });
}

}  // namespace besovfit
