#include "fit/threshold.hpp"

#include <bit>
#include <cmath>

namespace besovfit {
namespace {

// Stands for a threshold of zero, and has a finite inverse.
constexpr double least_threshold = 0x1p-1000;

// One row of a block's differences, against its level's threshold.
template <class T>
struct Row {
  const T* differences;
  Index length, terms, term_step;
  T scale;  // one over the threshold

  Pack<T> at(Index term, Index x) const {
    return load_first(differences + term * term_step + x, length - x);
  }
  // (c / t)^2. In these units, squares neither overflow nor underflow where it matters.
  Pack<T> ratio(Index term, Index x) const { return (at(term, x) * scale).square(); }
};

template <class T>
BESOVFIT_FLATTEN bool keeps_any(const Row<T>& row) {
  unsigned above = 0;
  for (Index t = 0; t < row.terms; ++t)
    for (Index x = 0; x < row.length; x += lane_count<T>)
      above |= bits_above(row.ratio(t, x), T(1));
  return above != 0;
}

// The keys of a row's coefficients: first + x * cell_step + terms[t].
struct RowKeys {
  std::int64_t first, cell_step;
  const int* terms;
};

// (76): adds each c with |c| > t to `run`. `shrunk` has room for a pack of each term.
template <class T>
BESOVFIT_FLATTEN KeptStore::Run keep(Row<T> row, RowKeys keys, T* shrunk, KeptStore::Run run) {
  for (Index x = 0; x < row.length; x += lane_count<T>) {
    unsigned cells = 0;  // those of the pack that keep any term
    for (Index t = 0; t < row.terms; ++t) {
      const Pack<T> ratio = row.ratio(t, x);
      cells |= bits_above(ratio, T(1));
      store_pack(shrunk + t * lane_count<T>,
                 select_above(ratio, T(1), row.at(t, x), Pack<T>::Zero()));
    }
    for (; cells; cells &= cells - 1) {
      const int cell = std::countr_zero(cells);
      const std::int64_t key = keys.first + (x + cell) * keys.cell_step;
      // Every term is written, and a zero is then written over, which needs no branch.
      for (Index t = 0; t < row.terms; ++t) {
        const double value = shrunk[t * lane_count<T> + cell];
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

// A coarse threshold of zero keeps all there is, and so asks for nothing beyond the samples' own
// precision.
double Threshold::resolution(int finest_tier) const {
  double least = INFINITY;
  for (int k = 0; k < int(thresholds_.size()); ++k)
    if (k >= finest_tier || thresholds_[k] > 0) least = std::min(least, thresholds_[k]);
  return least;
}

template <class T>
void Threshold::take_block(int k, Index, const Patch<T>& block, int thread) {
  const Level& level = tree_.level(k);
  const Extents key_stride = level.cells.strides(tree_.term_count());
  const std::int64_t first_key = level.first_key + block.box.begin.dot(key_stride);
  const Index length = block.box.size.back(), terms = block.layers;
  const T scale = T(1 / std::max(thresholds_[k], least_threshold));
  T* const shrunk = reinterpret_cast<T*>(shrunk_[thread].reserve(terms * vector_bytes));

  for_each_row(block.box.size, [&](const Extents& position) {
    const T* const start = block.data + position.dot(block.stride);
    const Row<T> row{start, length, terms, block.layer_stride, scale};
    if (!keeps_any(row)) return;  // most rows keep nothing, which this quicker pass shows
    const RowKeys keys{first_key + position.dot(key_stride), key_stride.back(), level.terms.data()};
    const KeptStore::Run empty = kept_.open_run(length * terms + 1, thread);
    kept_.close_run(keep(row, keys, shrunk, empty), thread);
  });
}

template void Threshold::take_block(int, Index, const Patch<float>&, int);
template void Threshold::take_block(int, Index, const Patch<double>&, int);

}  // namespace besovfit
