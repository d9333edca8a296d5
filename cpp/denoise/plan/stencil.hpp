// Banded linear maps along one axis: regular in the interior, and spelt out near the borders.
#pragma once

#include <functional>
#include <memory>
#include <numeric>
#include <vector>

#include "base/extents.hpp"

namespace besovfit {

// Of 1, 2 or 4, which are the only ratios between levels.
constexpr Index log2_of(Index factor) { return factor / 2; }

// One output: the sum of weights[k] * input[start + k].
struct Taps {
  static constexpr int capacity = 4 * max_order;
  Index start = 0;
  int count = 0;
  std::array<double, capacity> weights{};
};

// The same as Taps, with weights that somebody else owns.
struct TapRow {
  Index start;
  int count;
  const double* weights;

  double squared_norm() const { return std::inner_product(weights, weights + count, weights, 0.0); }
};

class Stencil {
 public:
  Stencil() = default;  // the identity
  // Further than `border` from both ends, taps(i + up) must be taps(i) moved on by `down`.
  // One of up and down is 1, and the other 1, 2 or 4.
  Stencil(Index outputs, Index border, int up, int down, const std::function<Taps(Index)>& taps);

  // Outputs that get weights of their own together. The last output fills up a short batch.
  static constexpr int batch = 8;
  struct Batch {
    std::array<Index, batch> outputs;
    std::array<TapRow, batch> rows;  // as they are on an even axis
    double* weights;                 // to be written, as (output, tap)
    Index pitch;
  };
  using Reweigh = std::function<void(const Batch&)>;
  // One with the same windows, and weights of its own for each output.
  Stencil reweighed(Reweigh reweigh) const;

  bool is_even() const { return !uneven_; }
  bool is_identity() const { return rows_.empty(); }
  // The inputs that a range of outputs reads.
  Range reach(Range outputs) const;

  // The outputs whose taps repeat.
  Range regular() const { return uneven_ ? Range{outputs_, outputs_} : regular_; }
  int up() const { return up_; }
  int down() const { return down_; }
  // Holds the last batch of one stencil, if that keeps no table.
  struct Spare {
    Index first = -1;
    double weights[batch * Taps::capacity];
  };
  TapRow row(Index i, Spare& spare) const { return uneven_ ? uneven_row(i, spare) : even_row(i); }
  // The variance of output i for white noise, over what it would be on an even axis.
  double magnification(Index i, Spare& spare) const;

 private:
  struct Uneven;
  TapRow even_row(Index i) const {
    const auto moved = [](const Taps& taps, Index steps) {
      return TapRow{taps.start + steps, taps.count, taps.weights.data()};
    };
    if (i < regular_.low) return moved(rows_[i], 0);
    if (i >= regular_.high) return moved(rows_[regular_.low + up_ + i - regular_.high], 0);
    const Index past = i - regular_.low;
    return moved(rows_[regular_.low + (past & (up_ - 1))], (past >> log2_of(up_)) * down_);
  }
  TapRow uneven_row(Index i, Spare& spare) const;
  void work_out(Index first, double* weights, Index pitch) const;

  Index outputs_ = 0;
  Range regular_{};
  Range whole_{};  // the inputs of all outputs
  int up_ = 1, down_ = 1;
  std::vector<Taps> rows_;  // those before the regular range, one period, and those after
  std::shared_ptr<Uneven> uneven_;
};

// A stencil for each leading axis of a box.
using Separable = std::vector<Stencil>;

Box reach(const Separable& stencils, Box box);

}  // namespace besovfit
