// The complete tensor Gram basis of a leaf, applied to vectors of neighbouring leaves.
#pragma once

#include "basis/leaf_basis.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// Transforms a row-major array of vectors with these sides, in place. `backward` is the
// transpose of `forward`; between them each coefficient needs its inverse norm once.
template <int... Sides>
struct LeafTransform {
  static constexpr int size = 1;
  static BESOVFIT_INLINE void forward(Lanes<float>*) {}
  static BESOVFIT_INLINE void backward(Lanes<float>*) {}
};

template <int N, int... Rest>
struct LeafTransform<N, Rest...> {
  using V = Lanes<float>;
  using Inner = LeafTransform<Rest...>;
  static constexpr int step = Inner::size, size = N * step;

  // Even polynomials see only sums of mirrored samples, and odd ones only differences.
  static BESOVFIT_INLINE void forward(V* v) {
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) Inner::forward(v + i * step);
    BESOVFIT_UNROLL
    for (int i = 0; i < step; ++i) {
      V folded[2][N / 2];
      BESOVFIT_UNROLL
      for (int x = 0; x < N / 2; ++x) {
        const V a = v[i + x * step], b = v[i + (N - 1 - x) * step];
        folded[0][x] = a + b, folded[1][x] = a - b;
      }
      BESOVFIT_UNROLL
      for (int j = 0; j < N; ++j) {
        V sum = folded[j % 2][0];
        BESOVFIT_UNROLL
        for (int x = 1; x < N / 2; ++x) sum += float(leaf_basis<N>[j][x]) * folded[j % 2][x];
        v[i + j * step] = sum;
      }
    }
  }

  static BESOVFIT_INLINE void backward(V* v) {
    BESOVFIT_UNROLL
    for (int i = 0; i < step; ++i) {
      V c[N];
      BESOVFIT_UNROLL
      for (int j = 0; j < N; ++j) c[j] = v[i + j * step];
      BESOVFIT_UNROLL
      for (int x = 0; x < N / 2; ++x) {
        V parts[2] = {c[0], float(leaf_basis<N>[1][x]) * c[1]};
        BESOVFIT_UNROLL
        for (int j = 2; j < N; ++j) parts[j % 2] += float(leaf_basis<N>[j][x]) * c[j];
        v[i + x * step] = parts[0] + parts[1], v[i + (N - 1 - x) * step] = parts[0] - parts[1];
      }
    }
    BESOVFIT_UNROLL
    for (int i = 0; i < N; ++i) Inner::backward(v + i * step);
  }
};

}  // namespace besovfit
