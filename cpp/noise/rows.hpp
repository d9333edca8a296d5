// A number for each leaf of a level, and sums over the leaves.
//
// A large item has many leaves, which fill the lanes. A short signal has few, and its time would go
// on the sums and on what follows from them. So several signals then lie side by side. The code is
// the same for both: N is the type of one number for each item, a float or a vector.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "base/extents.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

template <class N>
inline constexpr int items_in = sizeof(N) / sizeof(float);

// Item k's number.
template <class N>
BESOVFIT_INLINE float of_item(const N& numbers, int k) {
  if constexpr (items_in<N> == 1) return numbers;
  if constexpr (items_in<N> > 1) return numbers[k];
}
// The numbers value_of(k) of all items.
template <class N, class ValueOf>
BESOVFIT_INLINE N for_items(ValueOf&& value_of) {
  float values[items_in<N>];
  for (int k = 0; k < items_in<N>; ++k) values[k] = float(value_of(k));
  return load_as<N>(values);
}
// Over each item's leaves in a vector.
template <class N>
BESOVFIT_INLINE N item_sums(Lanes<float> values) {
  if constexpr (items_in<N> == 1) return lane_sum(values);
  if constexpr (items_in<N> > 1) return values;
}
template <class N>
BESOVFIT_INLINE N item_maxima(Lanes<float> values) {
  if constexpr (items_in<N> == 1) return lane_max(values);
  if constexpr (items_in<N> > 1) return values;
}
// The leaves in the vector that begins at place i of a row.
template <class N>
BESOVFIT_INLINE Lanes<float> leaf_numbers(Index i) {
  return float(i / items_in<N>) + (items_in<N> == 1 ? lane_numbers<float>() : Lanes<float>{});
}

// Held as (leaf, item), and padded to whole vectors. What the padding holds is finite, and has no
// weight.
template <class N>
class RowOf {
 public:
  using V = Lanes<float>;

  void resize(Index leaves) { values_.resize(round_up(leaves * items_in<N>, lane_count<float>)); }
  Index size() const { return Index(values_.size()); }
  float& operator[](Index i) { return values_[i]; }
  float operator[](Index i) const { return values_[i]; }
  // The vector that begins at i.
  BESOVFIT_INLINE V operator()(Index i) const { return load(values_.data() + i); }
  BESOVFIT_INLINE void set(Index i, V value) { store(values_.data() + i, value); }

  // Becomes as long as another, with the vectors value_at(i).
  template <class ValueAt>
  BESOVFIT_INLINE void assign(const RowOf& like, ValueAt&& value_at) {
    const Index size = like.size();
    values_.resize(size);
    float* const values = values_.data();
    for (Index i = 0; i < size; i += lane_count<float>) store(values + i, value_at(i));
  }
  // One item's numbers, for so many leaves.
  void copy_item(int k, Index leaves, RowOf<float>& own) const {
    own.resize(leaves);
    own.set(own.size() - lane_count<float>, V{});
    for (Index leaf = 0; leaf < leaves; ++leaf) own[leaf] = values_[leaf * items_in<N> + k];
  }
  // With this row for the weights.
  template <class ValueAt>
  BESOVFIT_INLINE N sum_of(ValueAt&& value_at) const {
    V sum{};
    for (Index i = 0; i < size(); i += lane_count<float>) sum += (*this)(i)*value_at(i);
    return item_sums<N>(sum);
  }
  N sum() const {
    return sum_of([](Index) { return 1.f; });
  }
  // Scales weights to a sum of 1, and returns their effective number.
  N normalise() {
    const N total = sum(), scale = total > 0 ? 1 / total : 0;
    assign(*this, [&](Index i) { return (*this)(i)*scale; });
    return total > 0 ? 1 / sum_of(*this) : 0;
  }

 private:
  std::vector<float> values_;
};
using Row = RowOf<float>;

// The base-2 logarithm of positive numbers to within 0.01: their bits, and a parabola between
// powers of two. All logarithms in the noise estimate are to base 2.
BESOVFIT_INLINE Lanes<float> rough_log(Lanes<float> value) {
  using V = Lanes<float>;
  using Bits = decltype(V{} < V{});
  const V mantissa = converted<V>(Bits(value) & 0x7fffff) * 0x1p-23f;
  return converted<V>((Bits(value) >> 23) - 127) + mantissa * (1.346f - 0.346f * mantissa);
}
inline float rough_log(float value) { return rough_log(broadcast(value))[0]; }

template <class N>
BESOVFIT_INLINE N exact_log(N values) {
  return for_items<N>([&](int k) { return std::log2(of_item(values, k)); });
}

// 2^x to a few roundings: the nearest whole power, times Taylor's series of what is left.
BESOVFIT_INLINE Lanes<float> power_of_two(Lanes<float> x) {
  using V = Lanes<float>;
  using Bits = decltype(V{} < V{});
  x = smaller(larger(x, broadcast(-126.f)), broadcast(127.f));
  const Bits exponent = converted<Bits>(x + 127.5f);
  const V rest = (x - converted<V>(exponent - 127)) * std::numbers::ln2_v<float>;
  V series = broadcast(1.f);
  for (int k = 6; k > 0; --k) series = 1 + series * (rest * (1.f / float(k)));
  return series * V(exponent << 23);
}
inline float power_of_two(float x) { return std::exp2(x); }

// 1 at zero, a half at 1, and then falling with the fourth power.
template <class V>
BESOVFIT_INLINE V fading(V value) {
  value *= value;
  return 1 / (1 + value * value);
}

// From 0 at `start` to 1 at `end`.
inline double ramp(double value, double start, double end) {
  return std::clamp((value - start) / (end - start), 0.0, 1.0);
}

}  // namespace besovfit
