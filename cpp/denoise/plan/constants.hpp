// The numbers of the rule files, which lie in python/besovfit/_denoise/rules/.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/extents.hpp"

namespace besovfit {

// Asking for what is missing, or has another shape, throws std::invalid_argument with its name.
struct NamedArrays {
  struct Entry {
    std::vector<Index> shape;
    std::vector<double> values;  // row-major
  };
  std::map<std::string, Entry> entries;

  const std::vector<double>& array(const std::string& name, const std::vector<Index>& shape) const;
  double number(const std::string& name) const { return array(name, {})[0]; }
};

// constants.toml says what each of these is, and where it came from.
struct Constants {
  NamedArrays file;

#define READ(name) name = file.number(#name)
  double READ(small_level), READ(top_roughness), READ(top_slope), READ(least_leaf_variance),
      READ(least_term_variance), READ(quiet_tail), READ(least_quiet_ratio), READ(universal_slope),
      READ(universal_offset), READ(large_log_size), READ(large_log_size_boost);
  double READ(waiting_ratio), READ(least_reduction), READ(stored_ratio), READ(coarse_border_growth),
      READ(uneven_spare_cells), READ(uneven_slope_allowance), READ(crowding_reach),
      READ(most_crowding);
  double READ(fewest_smoothed), READ(exact_cubic), READ(least_smooth_chance),
      READ(most_smooth_misfit), READ(most_smooth_leverage);
  double READ(pilot_square_scale), READ(pilot_energy_scale), READ(sure_pilot_square),
      READ(least_pilot_energy), READ(largest_log_odds), READ(largest_log_weight),
      READ(derivative_caution), READ(derivative_threshold);
  double READ(tails_caution), READ(derivative_tails_caution), READ(half_caution_kurtosis),
      READ(rounding_variance), READ(rounding_fade);
  double READ(kept_spike_threshold), READ(removed_spike_threshold), READ(spike_roughness_factor),
      READ(spike_roughness_allowance), READ(spike_ramp), READ(end_spike_factor),
      READ(cluster_threshold), READ(cluster_roughness_factor), READ(derivative_neighbour_allowance),
      READ(cluster_member_threshold), READ(cluster_member_share), READ(largest_cluster),
      READ(tone_reach), READ(tone_factor), READ(derivative_tone_factor),
      READ(derivative_roughness_allowance);
  double READ(most_spot_axes), READ(spot_scales), READ(spot_radius), READ(least_spot_score),
      READ(most_spot_score), READ(spot_score_kurtosis), READ(least_spot_colour),
      READ(least_spot_counts), READ(suspect_allowance), READ(suspect_ramp), READ(spot_ramp),
      READ(flash_share), READ(quiet_ring_steps), READ(quiet_ring), READ(spot_tails),
      READ(spot_steps), READ(spot_pace), READ(least_spot_width), READ(sure_spot_width),
      READ(most_spot_width), READ(spot_threshold), READ(spot_universal_offset), READ(bright_spot),
      READ(spot_misfit), READ(spot_noise_doubt), READ(least_onset), READ(sure_onset),
      READ(noise_extreme_lag), READ(most_noise_extreme), READ(bounded_skewness), READ(spot_core),
      READ(spot_edge), READ(spot_overshoot), READ(spot_witness);
  double READ(most_precision), READ(least_precision), READ(tolerated_variance),
      READ(imputed_variance), READ(farthest_move), READ(noisy_square), READ(ringing_miss),
      READ(ringing_excess);
  double READ(resolved_spread), READ(least_spread), READ(plane_rounds), READ(doubtful_spread);
  double READ(fine_prior_decay), READ(fine_prior_floor), READ(coarse_prior_decay),
      READ(coarse_prior_floor), READ(short_side_degrees), READ(fine_solver_steps),
      READ(fine_imputing_trees), READ(coarse_imputing_trees), READ(imputing_weight_offset),
      READ(least_observed), READ(least_prior_variance), READ(least_imputing_noise),
      READ(most_imputing_noise);
#undef READ
};

}  // namespace besovfit
