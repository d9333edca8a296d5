#include "fit/threshold.hpp"

#include <bit>
#include <cmath>

namespace besovfit {
namespace {

// Stands for a threshold of zero, and has a finite inverse.
constexpr double least_threshold = 0x1p-1000;

// One row of a block's differences, against its level's threshold.
struct Row {
  const double* differences;
  Index length, terms, term_step;
  double scale;  // one over the threshold

  Pack at(Index term, Index x) const {
    return load_first(differences + term * term_step + x, length - x);
  }
  // (c / t)^2. In these units, squares neither overflow nor underflow where it matters.
  Pack ratio(Index term, Index x) const { return (at(term, x) * scale).square(); }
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

// (76): adds each c with |c| > t to `run`. `shrunk` has room for a pack of each term.
BESOVFIT_FLATTEN KeptStore::Run keep(Row row, RowKeys keys, double* shrunk, KeptStore::Run run) {
  for (Index x = 0; x < row.length; x += pack_size) {
    unsigned cells = 0;  // those of the pack that keep any term
    for (Index t = 0; t < row.terms; ++t) {
      const Pack ratio = row.ratio(t, x);
      cells |= bits_above(ratio, 1);
      store_pack(shrunk + t * pack_size, select_above(ratio, 1, row.at(t, x), Pack::Zero()));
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

Threshold::Threshold(const DyadicTree& tree, std::vector<double> thresholds,
                     const Surveyor* surveyor, int threads)
    : tree_(tree),
      thresholds_(std::move(thresholds)),
      surveyor_(surveyor),
      shrunk_(threads),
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
  double* const shrunk = shrunk_[thread].reserve(terms * pack_size);

  for_each_row(block.box.size, [&](const Extents& position) {
    const double* const start = block.data + position.dot(block.stride);
    const Row row{start, length, terms, block.layer_stride, scale};
    if (!keeps_any(row)) return;  // most rows keep nothing, which this quicker pass shows
    const RowKeys keys{first_key + position.dot(key_stride), key_stride.back(), level.terms.data()};
    const KeptStore::Run empty = kept_.open_run(length * terms + 1, thread);
    kept_.close_run(keep(row, keys, shrunk, empty), thread);
  });
}

}  // namespace besovfit
