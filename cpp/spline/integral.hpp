// The integral of a sum of B-splines over a box.
#pragma once

#include "spline/basis.hpp"

namespace besovfit::spline {

// In steps. Along a periodic axis the limits may be anywhere.
double spline_integral(const Basis& basis, const Coefficients& kept, const Point& low,
                       const Point& high);

}  // namespace besovfit::spline
