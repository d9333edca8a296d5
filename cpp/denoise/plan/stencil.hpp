// Banded linear maps along one axis: regular in the interior, and spelt out near the borders.
#pragma once

#include <functional>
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

class Stencil {
 public:
  Stencil() = default;  // the identity
  // Further than `border` from both ends, taps(i + up) must be taps(i) moved on by `down`.
  // One of up and down is 1, and the other 1, 2 or 4.
  Stencil(Index outputs, Index border, int up, int down, const std::function<Taps(Index)>& taps);

  bool is_identity() const { return rows_.empty(); }
  // The inputs that a range of outputs reads.
  Range reach(Range outputs) const;

  // The outputs whose taps repeat.
  Range regular() const { return regular_; }
  int up() const { return up_; }
  int down() const { return down_; }
  // The taps of output i, and the input that they start at.
  std::pair<const Taps&, Index> row(Index i) const {
    if (i < regular_.low) return {rows_[i], rows_[i].start};
    if (i >= regular_.high) {
      const Taps& taps = rows_[regular_.low + up_ + i - regular_.high];
      return {taps, taps.start};
    }
    const Index past = i - regular_.low;
    const Taps& taps = rows_[regular_.low + (past & (up_ - 1))];
    return {taps, taps.start + (past >> log2_of(up_)) * down_};
  }

 private:
  Index outputs_ = 0;
  Range regular_{};
  Range whole_{};  // the inputs of all outputs
  int up_ = 1, down_ = 1;
  std::vector<Taps> rows_;  // those before the regular range, one period, and those after
};

// A stencil for each leading axis of a box.
using Separable = std::vector<Stencil>;

Box reach(const Separable& stencils, Box box);

}  // namespace besovfit
