// Local Lagrange interpolation of values on the sample grid.
//
// A polynomial that passes through the few samples of a small cell swings wildly between them.
// Where a fit without a model keeps such cells, it is this interpolant of its grid values:
// centred stencils of up to eight points have Lebesgue constants of at most 1.49, against the
// cubic spline's 1.55.
#pragma once

#include "basis/gram.hpp"

namespace besovfit {

class Interpolant {
 public:
  // `values` is a row-major array that must outlive this.
  Interpolant(const double* values, const Extents& shape, int order);

  // Applies a linear functional on the unit cube whose lowest corner is sample `corner`.
  // moments[a][k] is what it gives along axis a for t^k, with t measured from the corner, and
  // `least` is the derivative that the polynomial must be able to carry.
  double apply(const Extents& corner, const Degrees* moments, const Extents& least) const;

  int width() const { return width_; }

 private:
  int width_at_border(const Extents& corner, int axis) const;

  const double* values_;
  Extents shape_, stride_;
  int width_;
};

}  // namespace besovfit
