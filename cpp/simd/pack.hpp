// One vector as an Eigen array, and the few things that Eigen 3.4 cannot do with it.
//
// Each ratio is the time of `fit` with the Eigen form that is named over its time as it is, on one
// AVX2 core with GCC 12, for 2^20 to 2^22 samples in 1 to 3 dimensions at orders 2 to 4.
#pragma once

#include <Eigen/Core>

#include "simd/lanes.hpp"

// Inlines all that a function calls. A loop of Eigen expressions is fast only if none is left out.
#define BESOVFIT_FLATTEN __attribute__((flatten))

namespace besovfit {

template <class T>
using PackArray = Eigen::Array<T, lane_count<T>, 1>;

// Eigen copies a fixed array as a struct, which GCC moves through memory in halves: `fit` is then
// up to three times slower. This one is copied as an expression, and stays in a register.
template <class T>
struct Pack : PackArray<T> {
  using Array = PackArray<T>;
  Pack() = default;
  template <class Expression>
  BESOVFIT_INLINE Pack(const Eigen::ArrayBase<Expression>& value) : Array(value) {}
  BESOVFIT_INLINE Pack(const Pack& other) : Array(Array::Map(other.data())) {}
  BESOVFIT_INLINE Pack& operator=(const Pack& other) {
    Array::operator=(Array::Map(other.data()));
    return *this;
  }
};
// As a parameter that may be given an expression.
template <class T>
using AnyPack = const std::type_identity_t<Pack<T>>&;

template <class T>
BESOVFIT_INLINE Pack<T> load_pack(const T* from) {
  return PackArray<T>::Map(from);
}
template <class T>
BESOVFIT_INLINE void store_pack(T* to, AnyPack<T> pack) {
  PackArray<T>::Map(to) = pack;
}

// One column of an array of packs. Unlike Eigen's col(), these bring no new expression types for
// each width of the array, which are slow to compile.
template <class Packs, class T = Packs::Scalar>
BESOVFIT_INLINE Pack<T> column(const Packs& packs, int i) {
  return load_pack(packs.data() + i * lane_count<T>);
}
template <class Packs, class T = Packs::Scalar>
BESOVFIT_INLINE void set_column(Packs& packs, int i, AnyPack<T> pack) {
  store_pack(packs.data() + i * lane_count<T>, pack);
}

namespace detail {
template <class T>
BESOVFIT_INLINE Lanes<T> to_lanes(const Pack<T>& pack) {
  return load(pack.data());
}
template <class T>
BESOVFIT_INLINE Pack<T> to_pack(Lanes<T> lanes) {
  Pack<T> pack;
  store(pack.data(), lanes);
  return pack;
}
}  // namespace detail

// With zeros after the first `count`, where a row's padding may hold anything.
template <class T>
BESOVFIT_INLINE Pack<T> load_first(const T* from, Index count) {
  if (count >= lane_count<T>) return load_pack(from);
  return detail::to_pack<T>(lane_numbers<T>() < T(count) ? load(from) : 0);
}

// (a, b), read as one sequence, becomes (its even elements, its odd elements).
// Maps with InnerStride<2>: up to 1.15 in one dimension, and 1.09 in two.
template <class T>
BESOVFIT_INLINE void deinterleave_packs(Pack<T>& a, Pack<T>& b) {
  Lanes<T> first = detail::to_lanes(a), second = detail::to_lanes(b);
  deinterleave(first, second);
  a = detail::to_pack<T>(first), b = detail::to_pack<T>(second);
}

// The inverse of that.
template <class T>
BESOVFIT_INLINE void interleave_packs(Pack<T>& a, Pack<T>& b) {
  Lanes<T> first = detail::to_lanes(a), second = detail::to_lanes(b);
  interleave(first, second);
  a = detail::to_pack<T>(first), b = detail::to_pack<T>(second);
}

// (test > limit).select(above, otherwise), which Eigen does number by number: up to 3 if much is
// kept.
template <class T>
BESOVFIT_INLINE Pack<T> select_above(const Pack<T>& test, T limit, const Pack<T>& above,
                                     AnyPack<T> otherwise) {
  using detail::to_lanes;
  return detail::to_pack<T>(to_lanes(test) > limit ? to_lanes(above) : to_lanes(otherwise));
}

// Bit i is set where test[i] > limit.
// (test > limit).any(), and then a loop: up to 1.7 if much is kept.
template <class T>
BESOVFIT_INLINE unsigned bits_above(const Pack<T>& test, T limit) {
  return exceeds(detail::to_lanes(test), broadcast(limit));
}

}  // namespace besovfit
