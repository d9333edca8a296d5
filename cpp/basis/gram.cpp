#include "basis/gram.hpp"

#include <cmath>

namespace besovfit {

Gram::Gram(Index length)
    : length_(length), centre_(0.5 * double(length - 1)), constant_(1 / std::sqrt(double(length))) {
  const double n = double(length);
  // The off-diagonal of the Jacobi matrix of the discrete Chebyshev polynomials.
  const auto coupling = [&](int j) {
    return j < length ? 0.5 * j * std::sqrt((n * n - j * j) / (4.0 * j * j - 1)) : 0.0;
  };
  for (int j = 0; j < max_order; ++j) {
    down_[j] = j == 0 ? 0 : coupling(j);
    // Past the length any scale will do; n / 2 keeps the values of order one on the cell.
    inverse_up_[j] = 1 / (j + 1 < length ? coupling(j + 1) : n / 2);
  }
}

void Gram::integrate(double low, double high, int count, double* values) const {
  // Four-point Gauss-Legendre, exact up to degree 7.
  static_assert(max_order <= 8);
  constexpr double nodes[] = {0.3399810435848562648, 0.8611363115940525752};
  constexpr double weights[] = {0.6521451548625461426, 0.3478548451374538574};
  const double middle = (low + high) / 2, half = (high - low) / 2;
  std::fill_n(values, count, 0.0);
  for (int k = 0; k < 4; ++k) {
    Degrees at;
    evaluate(middle + (k % 2 ? half : -half) * nodes[k / 2], count, 0, at.data());
    for (int j = 0; j < count; ++j) values[j] += half * weights[k / 2] * at[j];
  }
}

DegreeMatrix Gram::restricted_to(const Gram& child, Index offset, int count) const {
  // Run our recurrence on coefficient vectors, where multiplying by x is the child's recurrence.
  const double shift = child.centre_ + double(offset) - centre_;
  DegreeMatrix m = DegreeMatrix::Zero();
  m(0, 0) = constant_ / child.constant_;
  for (int i = 0; i + 1 < count; ++i) {
    for (int j = 0; j <= i + 1; ++j) {
      double sum = shift * m(j, i);
      if (j > 0) sum += m(j - 1, i) / child.inverse_up_[j - 1];
      if (j < i) sum += m(j + 1, i) * child.down_[j + 1];
      if (i > 0) sum -= down_[i] * m(j, i - 1);
      m(j, i + 1) = sum * inverse_up_[i];
    }
  }
  return m;
}

}  // namespace besovfit
