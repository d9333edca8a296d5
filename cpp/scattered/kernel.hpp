// The covariances that a neighbourhood chooses from, and their values on vectors.
#pragma once

#include <bit>
#include <cmath>
#include <numbers>

#include "scattered/cells.hpp"
#include "simd/lanes.hpp"

namespace besovfit::scattered {

using Doubles = Lanes<double>;
using Bits = Lanes<Key>;

// Matern's, whose paths have no, one and two derivatives, and their limit.
enum class Family { exponential, once, twice, gaussian };

using Matrix3 = std::array<Place, most_axes>;
inline constexpr Matrix3 identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

inline Place times(const Matrix3& matrix, const Place& x) {
  Place y{};
  for (int a = 0; a < most_axes; ++a)
    for (int b = 0; b < most_axes; ++b) y[a] += matrix[a][b] * x[b];
  return y;
}

// The covariance of x and y is envelope(x) envelope(y) times the family's correlation at the
// distance between mapped(x) and mapped(y).
struct Kernel {
  Family family;
  double length;               // at which the correlation has fallen to about 0.6
  Matrix3 stretch = identity;  // whose determinant is one
  // What a coarser level leaves of a jump or a peak is near it, so the process may be too.
  Place centre{};
  Matrix3 focus{};

  Place mapped(const Place& x) const {
    Place y = times(stretch, x);
    for (double& entry : y) entry *= 1 / length;
    return y;
  }
  double envelope(Place x) const {
    for (int a = 0; a < most_axes; ++a) x[a] -= centre[a];
    return 1 / (1 + squared_distance(times(focus, x), {}));
  }
};

BESOVFIT_INLINE Doubles root(Doubles x) {
  for (int lane = 0; lane < lane_count<double>; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
}

// e^-x for x >= 0, to rounding.
BESOVFIT_INLINE Doubles decay(Doubles x) {
  constexpr double shifter = 0x1.8p52;  // adding it leaves a whole number in the low bits
  x = smaller(x, broadcast(100.0));
  const Doubles shifted = shifter - x * std::numbers::log2e;
  const Doubles rest = (shifter - shifted) * std::numbers::ln2 - x;
  Doubles sum = broadcast(1.0 / 479001600);
  double factorial = 479001600;
  BESOVFIT_UNROLL
  for (int k = 12; k > 0; --k) factorial /= k, sum = sum * rest + 1 / factorial;
  return std::bit_cast<Doubles>(std::bit_cast<Bits>(sum) + (std::bit_cast<Bits>(shifted) << 52));
}

// A family in each lane: (1 + linear r + quadratic r^2) exp(-rate r - gaussian r^2).
struct Correlations {
  Doubles linear{}, quadratic{}, rate{}, gaussian{};

  void set(int lane, Family family) {
    constexpr double root3 = 1.7320508075688772, root5 = 2.23606797749979;
    constexpr double table[][4] = {
        {0, 0, 0.5, 0}, {root3, 0, root3, 0}, {root5, root5 * root5 / 3, root5, 0}, {0, 0, 0, 0.5}};
    const double* const row = table[int(family)];
    linear[lane] = row[0], quadratic[lane] = row[1], rate[lane] = row[2], gaussian[lane] = row[3];
  }

  BESOVFIT_INLINE Doubles operator()(Doubles square) const {
    const Doubles r = root(square);
    return (1 + linear * r + quadratic * square) * decay(rate * r + gaussian * square);
  }
};

}  // namespace besovfit::scattered
