// One vector register of the instruction set being compiled for.
#pragma once

#if !defined(BESOVFIT_KERNEL)
#error "This file is compiled once for all instruction sets, so it must not depend on vectors."
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "simd/dispatch.hpp"
#include "simd/hints.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace besovfit {

#if defined(__AVX512F__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

// Eigen's arrays have no vector shuffle or select, which the kernels live on.
template <class T>
struct LanesOf {
  typedef T type __attribute__((vector_size(vector_bytes)));
};
template <class T>
using Lanes = typename LanesOf<T>::type;
template <class T>
inline constexpr int lane_count = vector_bytes / sizeof(T);

// As many numbers of type T as a vector holds in single precision.
template <class T>
struct WideLanesOf {
  typedef T type __attribute__((vector_size(sizeof(T) * lane_count<float>)));
};
template <class T>
using WideLanes = typename WideLanesOf<T>::type;

// Converts each element, as a cast of a number does.
template <class To, class From>
BESOVFIT_INLINE To converted(const From& from) {
  return __builtin_convertvector(from, To);
}

// V is T or Lanes<T>. No alignment is needed.
template <class V, class T>
BESOVFIT_INLINE V load_as(const T* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
BESOVFIT_INLINE Lanes<T> load(const T* from) {
  return load_as<Lanes<T>>(from);
}
template <class T, class V>
BESOVFIT_INLINE void store(T* to, V value) {
  typedef V Unaligned __attribute__((aligned(sizeof(T))));
  *reinterpret_cast<Unaligned*>(to) = value;
}

// These touch only the elements low <= i < high of a V, which is one or two vectors. The range
// may reach past it. Elements that are not loaded are zero.
template <class V, class T>
BESOVFIT_INLINE V load_between(const T* from, std::ptrdiff_t low, std::ptrdiff_t high) {
  constexpr std::ptrdiff_t count = sizeof(V) / sizeof(T);
  if (low <= 0 && high >= count) [[likely]]
    return load_as<V>(from);
  V value{};
  low = std::clamp<std::ptrdiff_t>(low, 0, count), high = std::clamp(high, low, count);
#if defined(__AVX512F__)
  const unsigned mask = (1u << high) - (1u << low);
  if constexpr (sizeof(T) == 4) {
    value = _mm512_maskz_loadu_ps(mask, from);
  } else {
    value = __builtin_shufflevector(_mm512_maskz_loadu_pd(mask, from),
                                    _mm512_maskz_loadu_pd(mask >> 8, from + 8), 0, 1, 2, 3, 4, 5, 6,
                                    7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
#else
  for (std::ptrdiff_t i = 0; i < count; ++i) value[i] = i >= low && i < high ? from[i] : 0;
#endif
  return value;
}
template <class T, class V>
BESOVFIT_INLINE void store_between(T* to, const V& value, std::ptrdiff_t low, std::ptrdiff_t high) {
  constexpr std::ptrdiff_t count = sizeof(V) / sizeof(T);
  if (low <= 0 && high >= count) [[likely]]
    return store(to, value);
  low = std::clamp<std::ptrdiff_t>(low, 0, count), high = std::clamp(high, low, count);
#if defined(__AVX512F__)
  const unsigned mask = (1u << high) - (1u << low);
  if constexpr (sizeof(T) == 4) {
    _mm512_mask_storeu_ps(to, mask, value);
  } else {
    _mm512_mask_storeu_pd(to, mask, __builtin_shufflevector(value, value, 0, 1, 2, 3, 4, 5, 6, 7));
    _mm512_mask_storeu_pd(to + 8, mask >> 8,
                          __builtin_shufflevector(value, value, 8, 9, 10, 11, 12, 13, 14, 15));
  }
#else
  for (std::ptrdiff_t i = 0; i < count; ++i)
    if (i >= low && i < high) to[i] = value[i];
#endif
}

// Subtracting zero changes no number, not even -0, so the compiler drops it.
template <class T>
BESOVFIT_INLINE Lanes<T> broadcast(T value) {
  return value - Lanes<T>{};
}

// Both give b where either is NaN. GCC does not always see that these are one instruction.
template <class V>
BESOVFIT_INLINE V larger(V a, V b) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm512_max_ps(a, b);
#elif defined(__AVX__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm256_max_ps(a, b);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm_max_ps(a, b);
#endif
  return a > b ? a : b;
}
template <class V>
BESOVFIT_INLINE V smaller(V a, V b) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm512_min_ps(a, b);
#elif defined(__AVX__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm256_min_ps(a, b);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<V, Lanes<float>>) return _mm_min_ps(a, b);
#endif
  return a < b ? a : b;
}

namespace detail {
template <int Odd, class V, int... I>
BESOVFIT_INLINE V pick(V a, V b, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(a, b, (2 * I + Odd)...);
}
template <int High, class V, int... I>
BESOVFIT_INLINE V weave(V a, V b, std::integer_sequence<int, I...>) {
  constexpr int n = sizeof...(I);
  return __builtin_shufflevector(a, b, (High * n / 2 + I / 2 + I % 2 * n)...);
}
template <class V, int... I>
BESOVFIT_INLINE V count_up(std::integer_sequence<int, I...>) {
  return V{I...};
}
template <class V>
using LaneIndices = std::make_integer_sequence<int, sizeof(V) / sizeof(std::declval<V>()[0])>;
}  // namespace detail

// (a, b), read as one sequence, becomes (its even elements, its odd elements).
template <class V>
BESOVFIT_INLINE void deinterleave(V& a, V& b) {
  if constexpr (!std::is_arithmetic_v<V>) {
    const V even = detail::pick<0>(a, b, detail::LaneIndices<V>{});
    b = detail::pick<1>(a, b, detail::LaneIndices<V>{});
    a = even;
  }
}

// The inverse of deinterleave.
template <class V>
BESOVFIT_INLINE void interleave(V& a, V& b) {
  if constexpr (!std::is_arithmetic_v<V>) {
    const V low = detail::weave<0>(a, b, detail::LaneIndices<V>{});
    b = detail::weave<1>(a, b, detail::LaneIndices<V>{});
    a = low;
  }
}

// N vectors, read as one sequence, become its elements 0, N, 2N ..., then 1, N + 1 ..., and so on.
template <int N, class V>
BESOVFIT_INLINE void deinterleave(V* v) {
  BESOVFIT_UNROLL
  for (int round = 1; round < N; round *= 2) {
    V next[N];
    BESOVFIT_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      next[i] = v[2 * i], next[i + N / 2] = v[2 * i + 1];
      deinterleave(next[i], next[i + N / 2]);
    }
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) v[i] = next[i];
  }
}

// Its inverse. For as many vectors as lanes, either is a transposition.
template <int N, class V>
BESOVFIT_INLINE void interleave(V* v) {
  BESOVFIT_UNROLL
  for (int round = 1; round < N; round *= 2) {
    V next[N];
    BESOVFIT_UNROLL
    for (int i = 0; i < N / 2; ++i) {
      next[2 * i] = v[i], next[2 * i + 1] = v[i + N / 2];
      interleave(next[2 * i], next[2 * i + 1]);
    }
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) v[i] = next[i];
  }
}

// 0, 1, 2, ...
template <class T>
BESOVFIT_INLINE Lanes<T> lane_numbers() {
  return detail::count_up<Lanes<T>>(detail::LaneIndices<Lanes<T>>{});
}

// Bit i is set where a[i] > b[i].
template <class V>
BESOVFIT_INLINE unsigned exceeds(V a, V b) {
  constexpr bool wide = sizeof(a[0]) == 8;
#if defined(__AVX512F__)
  if constexpr (wide) return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
  if constexpr (!wide) return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif defined(__AVX__)
  return wide ? _mm256_movemask_pd(__m256d(a > b)) : _mm256_movemask_ps(__m256(a > b));
#elif defined(__SSE2__)
  return wide ? _mm_movemask_pd(__m128d(a > b)) : _mm_movemask_ps(__m128(a > b));
#else
  unsigned bits = 0;
  for (int i = 0; i < vector_bytes / (wide ? 8 : 4); ++i) bits |= unsigned(a[i] > b[i]) << i;
  return bits;
#endif
}

// In both reductions, the unary plus turns a reference to a lane into a number.
template <class V>
BESOVFIT_INLINE auto lane_sum(V v) {
  for (unsigned n = sizeof(V) / sizeof(v[0]); n > 1; n /= 2) {
    V odd = v;
    deinterleave(v, odd);
    v += odd;
  }
  return +v[0];
}

template <class V>
BESOVFIT_INLINE auto lane_max(V v) {
  for (unsigned n = sizeof(V) / sizeof(v[0]); n > 1; n /= 2) {
    V odd = v;
    deinterleave(v, odd);
    v = larger(v, odd);
  }
  return +v[0];
}

// Treats subnormal numbers as zero while it lives: some processors take 100 cycles over each.
class FlushSubnormals {
#if defined(__SSE2__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | flush_to_zero | denormals_are_zero); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40;  // bits of MXCSR
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace besovfit
