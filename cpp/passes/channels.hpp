// From channels that vary together to their principal components, and back.
//
// Arrays have an axis of members of a batch, one of channels or components, and then those of the
// samples.
#pragma once

#include <atomic>

#include "base/finishing.hpp"
#include "base/parallel.hpp"
#include "noise/noise.hpp"

namespace besovfit {

// Anscombe's square root gives a channel whose noise grows with the signal a variance of one. A
// matrix then mixes the channels, or on the way back the components.
struct ChannelMap {
  View gains;     // zero for a channel that takes no root
  View zeros;     // the signal at which its variance would vanish
  View matrices;  // no data for no mixing
};

// A position is taken *apart* if only some of its channels are gaps, or if one is unusual: a
// rotation and its inverse would leave a huge sample's rounding in the other channels. There each
// channel gets the result that it has alone.

// Returns whether any position is taken apart. Wild samples become gaps, and infinity throws
// NotFinite. Without `magnitudes`, a record for each channel, nothing is looked for.
bool to_components(const ChannelMap& map, const View& samples, const View& magnitudes,
                   const View& components, Workers& workers, std::atomic<Index>& finished);

// The standard deviation of each component at each position, under the channels' profile.
void component_deviations(const ChannelMap& map, const Noise& noise, const View& magnitudes,
                          const View& deviations, Workers& workers);

// What the engine made of the components, and what they were made from.
struct Denoised {
  View components;
  View alone;  // the channels' own results; no data if no position is taken apart
  View samples;
  bool is_derivative, removes_outliers;
  double farthest_move;  // of a sample under a profile, in its standard deviations
};

// `map` has the inverse of the matrix. The result may be the samples' own memory.
void from_components(const ChannelMap& map, const Denoised& denoised, const Noise& noise,
                     const View& magnitudes, const Finishing& finishing, const View& result,
                     Workers& workers, std::atomic<Index>& finished);

}  // namespace besovfit
