// A number for each leaf of a level, and sums over the leaves.
#pragma once

#include <cmath>
#include <vector>

#include "base/extents.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// Rows are padded to whole vectors. What the padding holds is finite, and has no weight.
class Row {
 public:
  using V = Lanes<float>;

  void resize(Index count) { values_.resize(round_up(count, lane_count<float>)); }
  Index size() const { return Index(values_.size()); }
  float& operator[](Index i) { return values_[i]; }
  float operator[](Index i) const { return values_[i]; }
  // The vector that begins at i.
  BESOVFIT_INLINE V operator()(Index i) const { return load(values_.data() + i); }
  BESOVFIT_INLINE void set(Index i, V value) { store(values_.data() + i, value); }

  // Becomes as long as another, with the vectors value_at(i).
  template <class ValueAt>
  BESOVFIT_INLINE void assign(const Row& like, ValueAt&& value_at) {
    resize(like.size());
    for (Index i = 0; i < like.size(); i += lane_count<float>) set(i, value_at(i));
  }
  // With this row for the weights.
  template <class ValueAt>
  BESOVFIT_INLINE float sum_of(ValueAt&& value_at) const {
    V sum{};
    for (Index i = 0; i < size(); i += lane_count<float>) sum += (*this)(i)*value_at(i);
    return lane_sum(sum);
  }
  float sum() const {
    return sum_of([](Index) { return 1.f; });
  }
  // Scales weights to a sum of 1, and returns their effective number.
  float normalise() {
    const float total = sum(), scale = total > 0 ? 1 / total : 0;
    assign(*this, [&](Index i) { return (*this)(i)*scale; });
    return total > 0 ? 1 / sum_of(*this) : 0;
  }

 private:
  std::vector<float> values_;
};

// The base-2 logarithm of positive numbers to within 0.01: their bits, and a parabola between
// powers of two. All logarithms in the noise estimate are to base 2.
BESOVFIT_INLINE Lanes<float> rough_log(Lanes<float> value) {
  using V = Lanes<float>;
  using Bits = decltype(V{} < V{});
  const V mantissa = converted<V>(Bits(value) & 0x7fffff) * 0x1p-23f;
  return converted<V>((Bits(value) >> 23) - 127) + mantissa * (1.346f - 0.346f * mantissa);
}
inline float rough_log(float value) { return rough_log(broadcast(value))[0]; }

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
