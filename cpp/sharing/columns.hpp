// The engine on the columns of a matrix, each of which is an array in row-major order.
#pragma once

#include "sharing/matrix.hpp"
#include "sharing/stack.hpp"

namespace besovfit {

struct ColumnNoise {
  // The standard deviation at each entry, or none for 1. An entry is a gap where it is not finite.
  Floats levels{};
  View lags{};       // the correlation, with the arrays' axes; no data if it is white
  double tails = 0;  // the excess kurtosis
  double gain = 0;   // if not zero, the variance is this times the signal, which is about 1
};

// In place. NaN are gaps, and are filled.
void denoise_columns(const PlanOnAxes& plan, const Extents& shape, Eigen::Ref<Floats> values,
                     ColumnNoise noise);

// The variance of the noise along a vector of this shape, over that of white noise. The correlation
// is taken for the product of those along each axis.
float colour_along(const Eigen::Ref<const Eigen::VectorXf>& vector, const Extents& shape,
                   const View& lags);

// The sum of the squared correlations at all lags: so many samples count as one.
double samples_as_one(const View& lags);

}  // namespace besovfit
