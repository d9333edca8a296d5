// How the variance follows the signal.
#pragma once

#include "simd/lanes.hpp"

namespace besovfit {

// V is a number or a vector. The signal is reckoned from a datum, in units of a typical standard
// deviation, and the variance is over the square of that. With speckle the datum is the offset.
template <class V>
struct SignalLaw {
  V base, gain, least;
  V speckle;  // with the sign of the side on which the variance grows

  BESOVFIT_INLINE V linear(V signal) const { return larger(base + gain * signal, least); }
  BESOVFIT_INLINE V at(V signal) const {
    const V deviation = larger(speckle * signal, V{});
    return linear(signal) + deviation * deviation;
  }
  // Of the variance, where that is above its least.
  BESOVFIT_INLINE V slope(V signal) const {
    return gain + 2 * speckle * larger(speckle * signal, V{});
  }
};

inline constexpr int law_numbers = 4;

}  // namespace besovfit
