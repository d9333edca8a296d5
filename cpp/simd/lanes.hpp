// One vector register of the instruction set being compiled for.
#pragma once

#if !defined(BESOVFIT_KERNEL)
#error "This file is compiled once for all instruction sets, so it must not depend on vectors."
#endif

#include <algorithm>
#include <cmath>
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

#if defined(__AVX2__) && !defined(__AVX512F__)
namespace detail {
BESOVFIT_INLINE __m256i mask_between(std::ptrdiff_t low, std::ptrdiff_t high) {
  const Lanes<std::int32_t> lanes{0, 1, 2, 3, 4, 5, 6, 7};
  return __m256i((lanes >= std::int32_t(low)) & (lanes < std::int32_t(high)));
}
template <int Half>
BESOVFIT_INLINE __m256i widened(__m256i mask) {
  return _mm256_cvtepi32_epi64(_mm256_extracti128_si256(mask, Half));
}
}  // namespace detail
#endif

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
#elif defined(__AVX2__)
  const __m256i mask = detail::mask_between(low, high);
  if constexpr (sizeof(T) == 4) {
    value = _mm256_maskload_ps(from, mask);
  } else {
    const __m256d first = _mm256_maskload_pd(from, detail::widened<0>(mask)),
                  second = _mm256_maskload_pd(from + 4, detail::widened<1>(mask));
    value = __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7);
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
#elif defined(__AVX2__)
  if (low == high) return;  // AMD's masked stores are slow even then
  const __m256i mask = detail::mask_between(low, high);
  if constexpr (sizeof(T) == 4) {
    _mm256_maskstore_ps(to, mask, value);
  } else {
    _mm256_maskstore_pd(to, detail::widened<0>(mask),
                        __builtin_shufflevector(value, value, 0, 1, 2, 3));
    _mm256_maskstore_pd(to + 4, detail::widened<1>(mask),
                        __builtin_shufflevector(value, value, 4, 5, 6, 7));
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

template <class V>
BESOVFIT_INLINE V square_root(V value) {
  for (unsigned i = 0; i < sizeof value / sizeof value[0]; ++i) value[i] = std::sqrt(value[i]);
  return value;
}
inline float square_root(float value) { return std::sqrt(value); }

// Floats that are not negative are ordered as their bits are, and more units compare integers.
BESOVFIT_INLINE Lanes<float> within_zero_and(float most, Lanes<float> value) {
#if defined(__AVX2__)
  using Bits = Lanes<std::int32_t>;
  return Lanes<float>(smaller(larger(Bits(value), Bits{}), Bits(broadcast(most))));
#else
  return smaller(larger(value, Lanes<float>{}), broadcast(most));
#endif
}

namespace detail {
template <class V>
inline constexpr int size_of = sizeof(V) / sizeof(std::declval<V>()[0]);
template <class V>
using LaneIndices = std::make_integer_sequence<int, size_of<V>>;

// AVX2 shuffles quickly only within each half of a vector. Other sets have one such *block*.
template <class V>
inline constexpr int block_of = vector_bytes == 32 && sizeof(V) == 32 ? size_of<V> / 2 : size_of<V>;

// Block by block: the even or the odd elements of a and b; and their first or last halves, woven.
template <int Odd, class V, int... I>
BESOVFIT_INLINE V pick(V a, V b, std::integer_sequence<int, I...>) {
  constexpr int n = sizeof...(I), block = block_of<V>;
  return __builtin_shufflevector(
      a, b, (I / block * block + (2 * I + Odd) % block + (I % block >= block / 2) * n)...);
}
template <int High, class V, int... I>
BESOVFIT_INLINE V weave(V a, V b, std::integer_sequence<int, I...>) {
  constexpr int n = sizeof...(I), block = block_of<V>;
  return __builtin_shufflevector(
      a, b, (I / block * block + High * block / 2 + I % block / 2 + I % 2 * n)...);
}
// The first or the last halves of a and b, end to end.
template <int High, class V, int... I>
BESOVFIT_INLINE V halves(V a, V b, std::integer_sequence<int, I...>) {
  constexpr int half = sizeof...(I) / 2;
  return __builtin_shufflevector(a, b, (High * half + I + I / half * half)...);
}
// Each lane takes the value of the one whose number differs from its own in one bit.
template <int Bit, class V, int... I>
BESOVFIT_INLINE V swapped(V v, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(v, v, (I ^ Bit)...);
}
template <class V, int... I>
BESOVFIT_INLINE V count_up(std::integer_sequence<int, I...>) {
  return V{I...};
}

// Combines neighbours, then neighbouring pairs, and so on.
template <int Bit = 1, class V, class Combine>
BESOVFIT_INLINE auto reduced(V v, Combine combine) {
  if constexpr (Bit == size_of<V>) {
    return +v[0];  // the plus turns a reference to a lane into a number
  } else {
    return reduced<2 * Bit>(combine(v, swapped<Bit>(v, LaneIndices<V>{})), combine);
  }
}
}  // namespace detail

// N vectors, read as one sequence, become its elements 0, N, 2N ..., then 1, N + 1 ..., and so on.
// With two blocks, each first gets one half of the sequence. Within the blocks, more vectors than
// a block has lanes are a few transpositions side by side.
template <int N, class V>
BESOVFIT_INLINE void deinterleave(V* v) {
  using namespace detail;
  constexpr LaneIndices<V> lanes;
  constexpr int side = std::min(N, block_of<V>), squares = N / side;
  V in[N];
  BESOVFIT_UNROLL
  for (int i = 0; i < N; ++i) {
    const V a = v[i / 2], b = v[i / 2 + N / 2];
    const bool is_whole = N == 1 || block_of<V> == size_of<V>;
    in[i % squares * side + i / squares] = is_whole ? v[i]
                                           : i % 2  ? halves<1>(a, b, lanes)
                                                    : halves<0>(a, b, lanes);
  }
  BESOVFIT_UNROLL
  for (int round = 1; round < side; round *= 2) {
    BESOVFIT_UNROLL
    for (int i = 0; i < N; i += 2) {
      const int to = i / side * side + i % side / 2;
      v[to] = pick<0>(in[i], in[i + 1], lanes), v[to + side / 2] = pick<1>(in[i], in[i + 1], lanes);
    }
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) in[i] = v[i];
  }
}

// Its inverse. For as many vectors as lanes, either is a transposition.
template <int N, class V>
BESOVFIT_INLINE void interleave(V* v) {
  using namespace detail;
  constexpr LaneIndices<V> lanes;
  constexpr int side = std::min(N, block_of<V>), squares = N / side;
  V out[N];
  BESOVFIT_UNROLL
  for (int round = 1; round < side; round *= 2) {
    BESOVFIT_UNROLL
    for (int i = 0; i < N; i += 2) {
      const int from = i / side * side + i % side / 2;
      out[i] = weave<0>(v[from], v[from + side / 2], lanes);
      out[i + 1] = weave<1>(v[from], v[from + side / 2], lanes);
    }
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) v[i] = out[i];
  }
  BESOVFIT_UNROLL
  for (int i = 0; i < N; ++i) out[i] = v[i % squares * side + i / squares];
  BESOVFIT_UNROLL
  for (int i = 0; i < N; ++i) {
    const int pair = i % std::max(N / 2, 1) * 2;
    v[i] = N == 1 || block_of<V> == size_of<V> ? out[i]
           : i < N / 2                         ? halves<0>(out[pair], out[(pair + 1) % N], lanes)
                                               : halves<1>(out[pair], out[(pair + 1) % N], lanes);
  }
}

// The same two for a pair of vectors.
template <class V>
BESOVFIT_INLINE void deinterleave(V& a, V& b) {
  V pair[] = {a, b};
  deinterleave<2>(pair);
  a = pair[0], b = pair[1];
}
template <class V>
BESOVFIT_INLINE void interleave(V& a, V& b) {
  V pair[] = {a, b};
  interleave<2>(pair);
  a = pair[0], b = pair[1];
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

// Whether a comparison holds in any lane.
template <class Mask>
BESOVFIT_INLINE bool any_of(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(__m512i(mask), __m512i(mask));
#elif defined(__AVX__)
  return _mm256_movemask_ps(__m256(mask));
#elif defined(__SSE2__)
  return _mm_movemask_ps(__m128(mask));
#else
  return detail::reduced(mask, [](Mask a, Mask b) { return a | b; });
#endif
}

template <class V>
BESOVFIT_INLINE auto lane_sum(V v) {
  return detail::reduced(v, [](V a, V b) BESOVFIT_INLINE_LAMBDA { return a + b; });
}

// Lane k is the sum over vector k, of as many as there are lanes. They are overwritten.
template <class V>
BESOVFIT_INLINE V lane_sums(V* vectors) {
  BESOVFIT_UNROLL
  for (int count = detail::size_of<V> / 2; count > 0; count /= 2) {
    BESOVFIT_UNROLL
    for (int k = 0; k < count; ++k) {
      deinterleave<2>(vectors + 2 * k);
      vectors[k] = vectors[2 * k] + vectors[2 * k + 1];
    }
  }
  return vectors[0];
}

template <class V>
BESOVFIT_INLINE auto lane_max(V v) {
  return detail::reduced(v, [](V a, V b) BESOVFIT_INLINE_LAMBDA { return larger(a, b); });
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
