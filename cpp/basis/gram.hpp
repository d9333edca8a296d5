// The discrete orthogonal (Gram) polynomials of the points 0, 1, ..., length - 1.
#pragma once

#include <Eigen/Core>

#include "base/extents.hpp"

namespace besovfit {

using Degrees = std::array<double, max_order>;
using DegreeMatrix =
    Eigen::Matrix<double, max_order, max_order, Eigen::RowMajor | Eigen::DontAlign>;

// Q_j has degree j, a positive leading coefficient and, for j < length, a unit sum of squares
// over the points. For j >= length it vanishes on the points: those are the terms that a short
// cell cannot determine and inherits from its parent.
class Gram {
 public:
  explicit Gram(Index length = 1);

  Index length() const { return length_; }

  // The `derivative`-th derivatives of Q_0 ... Q_(count - 1) at x.
  void evaluate(double x, int count, int derivative, double* values) const {
    x -= centre_;
    for (int k = 0; k <= derivative; ++k) {
      // The recurrence differentiated k times; `values` holds derivative k - 1.
      double before = 0, current = k == 0 ? constant_ : 0;
      for (int j = 0; j < count; ++j) {
        const double lower = k == 0 ? 0 : k * values[j];
        values[j] = current;
        const double next = (x * current + lower - down_[j] * before) * inverse_up_[j];
        before = current, current = next;
      }
    }
  }

  // The integrals of Q_0 ... Q_(count - 1) from `low` to `high`.
  void integrate(double low, double high, int count, double* values) const;

  // Entry (j, i) is the coefficient of the child's Q_j in this basis's Q_i, for a child whose
  // first point is our point `offset`. It is upper triangular.
  DegreeMatrix restricted_to(const Gram& child, Index offset, int count) const;

 private:
  // (x - centre) Q_j = Q_(j+1) / inverse_up[j] + down[j] Q_(j-1).
  Index length_;
  double centre_, constant_;
  Degrees inverse_up_, down_;
};

}  // namespace besovfit
