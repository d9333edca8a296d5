// The blind estimate of noise that is white, and the signs that it may not be.
#pragma once

#include <cmath>
#include <vector>

#include "base/parallel.hpp"
#include "noise/noise.hpp"

namespace besovfit {

enum class Doubt : std::int64_t {
  none,
  coloured,  // the quiet leaves' spectrum is not flat: correlated noise, or texture
  gaps,      // too few leaves are complete
};

// variance = sigma^2 + max(gain * (signal - offset), 0)
struct BlindNoise {
  double sigma = 0, gain = 0, offset = 0;
  double flat[2] = {NAN, NAN};  // the least and the largest value, if whole areas are stuck at it
  Doubt doubt = Doubt::none;
  Magnitudes magnitudes;  // the typical noise and the range
  double observed = 0;    // the share of the strips' samples that are not NaN
};

// The boxes of an array of this shape that are read: a bounded number, each a row of leaves.
std::vector<Box> noise_strips(const Extents& shape);

// `results` is a row of BlindNoise, for each item along the first axis of `items`. With `stacked`,
// an item is not the array but its strips, one after another along its first axis. With
// `range_only`, only the range and `observed` are found.
void estimate_noise(const View& items, const Extents& shape, bool stacked, bool range_only,
                    const View& results, Workers& workers);

}  // namespace besovfit
