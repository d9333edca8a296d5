// Which samples of level 0 count as spikes, and what becomes of them. No data.
#pragma once

#include <vector>

#include "denoise/plan/constants.hpp"

namespace besovfit {

// Along an axis, a sample is sharp by as much as its height passes this bar.
struct SpikeBar {
  double threshold;         // in standard deviations
  double roughness_factor;  // on the part of the neighbours' differences ...
  double allowance;         // ... that passes this many standard deviations

  double at(double sigma, double roughness) const {
    return threshold * sigma + roughness_factor * std::max(roughness - allowance * sigma, 0.0);
  }
  // Whatever sigma is, the bar is at least this many times the roughness.
  double least_factor() const { return std::min(roughness_factor, threshold / allowance); }
};

struct SpikeRule {
  // A sample is compared with this many on either side, and the first and last with one more.
  static constexpr int side = 3;

  SpikeRule(const Extents& shape, const Constants& constants, bool removes, bool differentiates)
      : puts_back(!removes && !differentiates),
        largest_cluster(removes ? Index(constants.largest_cluster) : 0),
        tone_reach(puts_back ? 0 : Index(constants.tone_reach)),
        tone_factor(differentiates ? constants.derivative_tone_factor : constants.tone_factor),
        neighbour_allowance(differentiates ? constants.derivative_neighbour_allowance : 0),
        lone{puts_back ? constants.kept_spike_threshold : constants.removed_spike_threshold,
             constants.spike_roughness_factor,
             differentiates ? constants.derivative_roughness_allowance
                            : constants.spike_roughness_allowance},
        cluster{constants.cluster_threshold, constants.cluster_roughness_factor,
                constants.spike_roughness_allowance} {
    for (int a = 0; a < shape.rank(); ++a)
      if (shape[a] > side + 1) axes.push_back(a);
  }
  // How far from a sample its test may read.
  Index margin() const { return std::max<Index>({side + 1, largest_cluster, tone_reach}); }
  // One spike can hide another, which shows once the first is gone.
  bool searches_twice() const { return largest_cluster > 0; }

  bool puts_back;              // spikes are only kept away from their neighbours
  Index largest_cluster;       // in samples; zero if only lone ones are sought
  Index tone_reach;            // in samples; zero if spikes are put back, which spares a tone
  double tone_factor;          // on the usual step within that reach
  double neighbour_allowance;  // in standard deviations, above half a lone spike's height
  SpikeBar lone, cluster;
  std::vector<int> axes;  // those that are long enough for the test
};

// The test continues an axis as ... 2 1 | 0 1 2 ..., so that an end is not its own neighbour.
constexpr Index reflected(Index i, Index n) { return i < 0 ? -i : i < n ? i : 2 * (n - 1) - i; }

}  // namespace besovfit
