// One vector of doubles as an Eigen array, and the few things that Eigen 3.4 cannot do with it.
//
// Each ratio is the time of `fit` with the Eigen form that is named over its time as it is, on one
// AVX2 core with GCC 12, for 2^20 to 2^22 samples in 1 to 3 dimensions at orders 2 to 4.
#pragma once

#include <Eigen/Core>

#include "simd/lanes.hpp"

// Inlines all that a function calls. A loop of Eigen expressions is fast only if none is left out.
#define BESOVFIT_FLATTEN __attribute__((flatten))

namespace besovfit {

inline constexpr int pack_size = lane_count<double>;
using PackArray = Eigen::Array<double, pack_size, 1>;

// Eigen copies a fixed array as a struct, which GCC moves through memory in halves: `fit` is then
// up to three times slower. This one is copied as an expression, and stays in a register.
struct Pack : PackArray {
  Pack() = default;
  template <class Expression>
  BESOVFIT_INLINE Pack(const Eigen::ArrayBase<Expression>& value) : PackArray(value) {}
  BESOVFIT_INLINE Pack(const Pack& other) : PackArray(Map(other.data())) {}
  BESOVFIT_INLINE Pack& operator=(const Pack& other) {
    PackArray::operator=(Map(other.data()));
    return *this;
  }
};

BESOVFIT_INLINE Pack load_pack(const double* from) { return Pack::Map(from); }
BESOVFIT_INLINE void store_pack(double* to, const Pack& pack) { Pack::Map(to) = pack; }

// One column of an array of packs. Unlike Eigen's col(), these bring no new expression types for
// each width of the array, which are slow to compile.
BESOVFIT_INLINE Pack column(const auto& packs, int i) {
  return load_pack(packs.data() + i * pack_size);
}
BESOVFIT_INLINE void set_column(auto& packs, int i, const Pack& pack) {
  store_pack(packs.data() + i * pack_size, pack);
}

namespace detail {
BESOVFIT_INLINE Lanes<double> to_lanes(const Pack& pack) { return load(pack.data()); }
BESOVFIT_INLINE Pack to_pack(Lanes<double> lanes) {
  Pack pack;
  store(pack.data(), lanes);
  return pack;
}
}  // namespace detail

// With zeros after the first `count`, where a row's padding may hold anything.
BESOVFIT_INLINE Pack load_first(const double* from, Index count) {
  if (count >= pack_size) return load_pack(from);
  return detail::to_pack(lane_numbers<double>() < double(count) ? load(from) : 0);
}

// (a, b), read as one sequence, becomes (its even elements, its odd elements).
// Maps with InnerStride<2>: up to 1.15 in one dimension, and 1.09 in two.
BESOVFIT_INLINE void deinterleave_packs(Pack& a, Pack& b) {
  Lanes<double> first = detail::to_lanes(a), second = detail::to_lanes(b);
  deinterleave(first, second);
  a = detail::to_pack(first), b = detail::to_pack(second);
}

// The inverse of that.
BESOVFIT_INLINE void interleave_packs(Pack& a, Pack& b) {
  Lanes<double> first = detail::to_lanes(a), second = detail::to_lanes(b);
  interleave(first, second);
  a = detail::to_pack(first), b = detail::to_pack(second);
}

// (test > limit).select(above, otherwise), which Eigen does number by number: up to 3 if much is
// kept.
BESOVFIT_INLINE Pack select_above(const Pack& test, double limit, const Pack& above,
                                  const Pack& otherwise) {
  using detail::to_lanes;
  return detail::to_pack(to_lanes(test) > limit ? to_lanes(above) : to_lanes(otherwise));
}

// Bit i is set where test[i] > limit.
// (test > limit).any(), and then a loop: up to 1.7 if much is kept.
BESOVFIT_INLINE unsigned bits_above(const Pack& test, double limit) {
  return exceeds(detail::to_lanes(test), broadcast(limit));
}

}  // namespace besovfit
