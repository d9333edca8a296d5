// Banded linear maps along one axis: regular in the interior, and spelt out near the borders.
#pragma once

#include <functional>
#include <vector>

#include "simd/patch.hpp"

namespace besovfit {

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

  // Computes `box` of the first `layers` layers, or of all. Along other axes `from` may be larger
  // than the box.
  template <class T>
  void apply(int axis, const Patch<T>& from, const Box& box, Patch<T>& to, Index layers = 0) const;

 private:
  // The taps of output i, and the input that they start at.
  std::pair<const Taps&, Index> row(Index i) const;
  template <class T, int Up, int Down>
  void along_rows(const Patch<T>& from, Patch<T>& to) const;
  template <class T>
  void across_rows(int axis, const Patch<T>& from, Patch<T>& to) const;

  Index outputs_ = 0;
  Range regular_{}, whole_{};  // the outputs that repeat, and the inputs of all
  int up_ = 1, down_ = 1;
  std::vector<Taps> rows_;  // those before the regular range, one period, and those after
};

// A stencil for each leading axis of a box.
using Separable = std::vector<Stencil>;

Box reach(const Separable& stencils, Box box);

// Applies the stencils in the order of `axes`, with `spare` for what lies between.
template <class T>
void apply(const Separable& stencils, const Extents& axes, const Patch<T>& from, const Box& box,
           Patch<T>& to, Patch<T>& spare, Index layers = 0);

}  // namespace besovfit
