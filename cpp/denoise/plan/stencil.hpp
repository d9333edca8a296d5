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

// Makes weights that sum to 1 do so to the last bit. Their error would multiply the data's offset
// on every level, and pass for signal.
void keep_constants(Taps& taps);

// The same as Taps, with weights that somebody else owns.
struct TapRow {
  Index start;
  int count;
  const double* weights;

  TapRow(Index start, int count, const double* weights)
      : start(start), count(count), weights(weights) {}
  explicit TapRow(const Taps& taps) : TapRow(taps.start, taps.count, taps.weights.data()) {}
  double squared_norm() const { return std::inner_product(weights, weights + count, weights, 0.0); }
};

class Stencil {
 public:
  Stencil() = default;  // the identity
  // Further than `border` from both ends, taps(i + up) must be taps(i) moved on by `down`.
  // One of up and down is 1, and the other 1, 2 or 4.
  Stencil(Index outputs, Index border, int up, int down, const std::function<Taps(Index)>& taps);

  // One with the same windows, where reweigh(i, taps) changes the weights of each output.
  using Reweigh = std::function<void(Index, Taps&)>;
  Stencil reweighed(Reweigh reweigh) const;

  bool is_even() const { return !uneven_; }
  bool is_identity() const { return rows_.empty(); }
  // The inputs that a range of outputs reads.
  Range reach(Range outputs) const;

  // The outputs whose taps repeat.
  Range regular() const { return uneven_ ? Range{outputs_, outputs_} : regular_; }
  int up() const { return up_; }
  int down() const { return down_; }
  // The taps of output i. They may be put in `spare`.
  TapRow row(Index i, Taps& spare) const { return uneven_ ? uneven_row(i, spare) : even_row(i); }
  // The variance of output i for white noise, over what it would be on an even axis.
  double magnification(Index i) const;

 private:
  struct Uneven;
  TapRow even_row(Index i) const {
    if (i < regular_.low) return TapRow(rows_[i]);
    if (i >= regular_.high) return TapRow(rows_[regular_.low + up_ + i - regular_.high]);
    const Index past = i - regular_.low;
    TapRow row(rows_[regular_.low + (past & (up_ - 1))]);
    row.start += (past >> log2_of(up_)) * down_;
    return row;
  }
  TapRow uneven_row(Index i, Taps& spare) const;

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
