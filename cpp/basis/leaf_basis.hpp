// The Gram polynomials along one side of a leaf, known at compile time.
#pragma once

#include <array>

#include "simd/dispatch.hpp"

namespace besovfit {

// The Gram polynomials of N points, scaled to 1 at the first so that many products fall away.
// Entry [j][x] comes from the recurrence of the Hahn polynomials.
template <int N>
inline constexpr auto leaf_basis = [] {
  std::array<std::array<double, N>, N> q{};
  for (int x = 0; x < N; ++x) {
    q[0][x] = 1;
    for (int j = 0; j + 1 < N; ++j)
      q[j + 1][x] =
          ((2 * j + 1) * (N - 1 - 2 * x) * q[j][x] - (j ? j * (N + j) * q[j - 1][x] : 0)) /
          ((j + 1) * (N - 1 - j));
  }
  return q;
}();

// The inverse of the sum of squares of polynomial j of a leaf with 1, 2, 4 or 8 points.
inline double leaf_inverse_norm(int points, int j) {
  double sum = 0;
  dispatch<1, 2, 4, 8>(points, [&](auto n) {
    for (const double value : leaf_basis<n()>[j]) sum += value * value;
  });
  return 1 / sum;
}

}  // namespace besovfit
