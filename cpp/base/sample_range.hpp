// Where an array's samples lie, as far as a part of it shows, and the two kinds that lie elsewhere.
//
// An *unusual* sample is far from the others. It may still be signal that the part missed, so it is
// denoised as any other. It only has no say in the noise, and stays if it would hardly move.
// A *wild* sample cannot be signal. It is left out of the levels as a gap is, and put back last.
#pragma once

#include <algorithm>
#include <cmath>

namespace besovfit {

// In spreads of the other samples. From the second on, single precision cannot hold both.
inline constexpr double unusual_distance = 100, wild_distance = 1e8;
// The tails of a clean peak may spread by next to nothing, so a wild sample must also be as large
// as the fill values of 32 bits are. Smaller ones do harm only nearby.
inline constexpr double least_wild_distance = 1e9;

// Samples below `usual[0]` or above `usual[1]` are unusual, and likewise beyond `tame` wild.
struct SampleLimits {
  double usual[2], tame[2];
};

struct SampleRange {
  double low = -INFINITY, high = INFINITY;  // the extremes that are not unusual
  double fill[2] = {NAN, NAN};              // the least and the largest sample, if unusual
  bool is_spiked = false;  // lone unusual samples are everywhere, which makes them all wild

  // Samples spread by at least their `noise`, whatever the part shows.
  SampleLimits limits(double noise) const {
    double spread = std::max(high - low, noise);
    if (spread == 0) spread = INFINITY;
    const double usual = unusual_distance * spread;
    const double tame = is_spiked ? usual : std::max(wild_distance * spread, least_wild_distance);
    return {{low - usual, high + usual}, {low - tame, high + tame}};
  }
};

}  // namespace besovfit
