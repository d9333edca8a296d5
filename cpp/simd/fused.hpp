// a * b + c, rounded alike in every copy of a loop, so that no result depends on the path to it.
// Left to itself, GCC does not always fuse a scalar dot product, or on Arm a pair of vectors.
#pragma once

#include <cmath>

#include "simd/lanes.hpp"

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace besovfit {

// V is a number, or one or two vectors.
template <class V>
BESOVFIT_INLINE V multiply_add(const V& a, const V& b, const V& c) {
#if (defined(__FMA__) || defined(__ARM_FEATURE_FMA)) && !defined(BESOVFIT_UNFUSED)
  if constexpr (std::is_arithmetic_v<V>) return std::fma(a, b, c);
#if defined(__aarch64__)
  if constexpr (std::is_same_v<V, WideLanes<double>>) {
    const auto low = [](const V& v) { return float64x2_t{v[0], v[1]}; };
    const auto high = [](const V& v) { return float64x2_t{v[2], v[3]}; };
    const float64x2_t first = vfmaq_f64(low(c), low(a), low(b));
    const float64x2_t second = vfmaq_f64(high(c), high(a), high(b));
    return V{first[0], first[1], second[0], second[1]};
  }
#endif
#endif
  return a * b + c;
}

}  // namespace besovfit
