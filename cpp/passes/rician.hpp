// Magnitudes |a + sigma * (n + i n')| of a complex signal, with n and n' unit normal: Rice's law.
//
// Their mean m is above the amplitude a. It falls to the *floor*, sigma * sqrt(pi / 2), where there
// is no signal. Since their mean square is a^2 + 2 sigma^2, a^2 = m^2 + variance - 2 sigma^2.
// Arrays broadcast as in passes.hpp.
#pragma once

#include <vector>

#include "base/finishing.hpp"
#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

// The standard deviation of magnitudes that have these means. Below the floor it is that at it.
void rician_deviations(const View& means, const View& sigma, const View& result, Workers& workers);

// The amplitudes that have these means, which are never negative. Given `samples`, it is those
// less the difference between mean and amplitude: they keep their noise, and lose their bias.
//
// Sigma is the product of the factors and of any field, which is placed as in `scale_by_field`. It
// is zero at the flat values.
void remove_floor(const View& means, const View& samples, const std::vector<View>& factors,
                  const std::vector<View>& flat, const View& field, const Extents& shape,
                  const Extents& origin, const Finishing& finishing, const View& result,
                  Workers& workers);

}  // namespace besovfit
