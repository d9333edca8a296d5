// The rules that decide how much of each coefficient of a leaf is noise.
//
// python/besovfit/reference/_shrinkage.py states them plainly.
#pragma once

#include <cmath>

#include "denoise/plan/stage.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// What is known of a vector of leaves before their coefficients are looked at.
struct LeafFacts {
  Lanes<float> precision;             // 1 / variance
  Lanes<float> roughness, slope;      // of the parent, over the noise
  Lanes<float> energy, pilot_energy;  // mean squares less the prediction, over the noise
};

// LevelNoise for a vector of leaves, whose items may differ in the colour of their noise.
struct LaneNoise {
  PerTerm inverse_norm;
  std::array<Lanes<float>, max_leaf> to_square;
  Lanes<float> mean_variance, quiet_energy, quiet_scale;
  float universal;

  // noise_of(lane) gives a LevelNoise.
  template <class NoiseOf>
  void assign(Index terms, NoiseOf&& noise_of) {
    for (int lane = 0; lane < lane_count<float>; ++lane) {
      const LevelNoise& own = noise_of(lane);
      for (Index j = 0; j < terms; ++j) to_square[j][lane] = own.to_square[j];
      mean_variance[lane] = own.mean_variance;
      quiet_energy[lane] = own.quiet_energy, quiet_scale[lane] = own.quiet_scale;
    }
    inverse_norm = noise_of(0).inverse_norm, universal = noise_of(0).universal;
  }
};

// A rule is made once for a run of leaves, and `look` gives its `Stance` on each vector of them.
// Its `loss` takes coefficient j as the transform gives it, and the pilot's. It returns the share
// of the coefficient that is noise.

// Gains rise from 0 to 1 past a threshold that is lower where there are evidence of signal.
template <int Terms>
class Firm {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = false, sees_whole_leaf = false;
  struct Stance {
    V scale, raised;
  };

  Firm(const ShrinkStage& stage, const LaneNoise& noise, const Constants&)
      : numbers_(std::get<FirmNumbers>(stage.numbers)), noise_(noise) {
    for (int j = 0; j < Terms; ++j) starts_[j] = 1 + numbers_.gain_slope * numbers_.thresholds[j];
  }
  BESOVFIT_INLINE Stance look(const LeafFacts& leaf) const {
    V energy = leaf.energy * per_signal_energy_;
    energy *= energy;
    const V evidence = energy * energy + numbers_.roughness_evidence * leaf.roughness;
    const V universal = quietness(leaf) * noise_.universal;
    return {leaf.precision * numbers_.gain_slope,
            (numbers_.extra_threshold / (1 + evidence) + universal) * numbers_.gain_slope};
  }
  BESOVFIT_INLINE V loss(const Stance& stance, int j, V value, V) const {
    const V square = value * noise_.to_square[j] * value;
    return within_zero_and(1.f, stance.raised + starts_[j] - stance.scale * square);
  }

 private:
  // 1 where neither the parent nor the leaf's energy shows anything but noise.
  BESOVFIT_INLINE V quietness(const LeafFacts& leaf) const {
    const V excess = larger(leaf.energy - noise_.quiet_energy, V{});
    return larger(1 - leaf.roughness * per_quiet_roughness_ - excess * noise_.quiet_scale, V{});
  }

  const FirmNumbers& numbers_;
  const LaneNoise& noise_;
  const float per_signal_energy_ = 1 / numbers_.signal_energy;
  const float per_quiet_roughness_ = 1 / numbers_.quiet_roughness;
  float starts_[Terms];  // the loss is this plus `raised`, less `scale` times the square
};

// Gains p^2 / (p^2 + noise) from the pilot p, the result of the stage before.
template <int Terms>
class Wiener {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = false;
  struct Stance {
    V precision;
  };

  Wiener(const ShrinkStage& stage, const LaneNoise& noise, const Constants&) {
    const std::vector<float>& factors = std::get<WienerNumbers>(stage.numbers).noise_factors;
    for (int j = 0; j < Terms; ++j) noise_[j] = factors[j] / noise.to_square[j];
  }
  BESOVFIT_INLINE Stance look(const LeafFacts& leaf) const { return {leaf.precision}; }
  BESOVFIT_INLINE V loss(const Stance& stance, int j, V, V pilot) const {
    return noise_[j] / (pilot * pilot * stance.precision + noise_[j]);
  }

 private:
  V noise_[Terms];
};

}  // namespace besovfit
