// Solves a positive definite banded system along one axis of a tensor.
#pragma once

#include "spline/tensor.hpp"

namespace besovfit::spline {

// The matrix as L D L^T. The inverse of a B-spline Gram matrix decays geometrically away from its
// diagonal, so beyond some `memory` of rows nothing is felt in double precision. That serves three
// times: the factors of regular rows settle; a long line is solved in segments with margins; and a
// periodic line is solved as a stretch of its endless repetition.
class Cholesky {
 public:
  explicit Cholesky(const Band& matrix);

  // For rows that are the tensor's indices along `axis`. The tensor may get other memory.
  void solve(Tensor& tensor, int axis, Workers& workers) const;

 private:
  // 1 / D(i), and then L(i, i - 1) to L(i, i - width).
  const double* row(Index i) const {
    if (i >= settled_.low) i = std::max(i - (settled_.high - settled_.low), settled_.low - 1);
    return &factors_[(i - rows_.low) * (width_ + 1)];
  }
  void add_row(Index i, const Band::Row& entries);
  void substitute(Range rows, double* lines) const;

  Index width_ = 0, memory_;
  Range rows_, settled_;  // the settled rows are like the one before them, and are not stored
  std::vector<double> factors_;
};

}  // namespace besovfit::spline
