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

// A rule is made once for a run of leaves, and told of each vector of them by `look`. Its
// `removed` takes coefficient j as the transform gives it, and the pilot's. It returns what is
// noise, ready to be transformed back, and adds the share that this is to `lost`.

// Gains rise from 0 to 1 past a threshold that is lower where there are evidence of signal.
class Firm {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = false, sees_whole_leaf = false;

  Firm(const ShrinkStage& stage, int terms, const LevelNoise& noise, const Constants&)
      : numbers_(std::get<FirmNumbers>(stage.numbers)), noise_(noise) {
    for (int j = 0; j < terms; ++j) starts_[j] = 1 + numbers_.gain_slope * numbers_.thresholds[j];
  }
  BESOVFIT_INLINE void look(const LeafFacts& leaf) {
    V energy = leaf.energy * per_signal_energy_;
    energy *= energy;
    const V evidence = energy * energy + numbers_.roughness_evidence * leaf.roughness;
    const V universal = quietness(leaf) * noise_.universal;
    raised_ = (numbers_.extra_threshold / (1 + evidence) + universal) * numbers_.gain_slope;
    scale_ = leaf.precision * numbers_.gain_slope;
  }
  BESOVFIT_INLINE V removed(int j, V value, V, V& lost) const {
    const V square = value * noise_.to_square[j] * value;
    const V loss = smaller(larger(raised_ + starts_[j] - scale_ * square, V{}), broadcast(1.f));
    lost += loss;
    return value * noise_.inverse_norm[j] * loss;
  }

 private:
  // 1 where neither the parent nor the leaf's energy shows anything but noise.
  BESOVFIT_INLINE V quietness(const LeafFacts& leaf) const {
    const V excess = larger(leaf.energy - noise_.quiet_energy, V{});
    return larger(1 - leaf.roughness * per_quiet_roughness_ - excess * noise_.quiet_scale, V{});
  }

  const FirmNumbers& numbers_;
  const LevelNoise& noise_;
  const float per_signal_energy_ = 1 / numbers_.signal_energy;
  const float per_quiet_roughness_ = 1 / numbers_.quiet_roughness;
  PerTerm starts_;  // the loss is this plus raised_, less scale_ times the square
  V scale_, raised_;
};

// Gains p^2 / (p^2 + noise) from the pilot p, the result of the stage before.
class Wiener {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = false;

  Wiener(const ShrinkStage& stage, int terms, const LevelNoise& noise, const Constants&) {
    const std::vector<float>& factors = std::get<WienerNumbers>(stage.numbers).noise_factors;
    for (int j = 0; j < terms; ++j) {
      noise_[j] = factors[j] / noise.to_square[j];
      scaled_[j] = noise_[j] * noise.inverse_norm[j];
      norm_[j] = 1 / noise.inverse_norm[j];
    }
  }
  BESOVFIT_INLINE void look(const LeafFacts& leaf) { precision_ = leaf.precision; }
  BESOVFIT_INLINE V removed(int j, V value, V pilot, V& lost) const {
    const V loss = scaled_[j] / (pilot * pilot * precision_ + noise_[j]);
    lost += loss * norm_[j];
    return value * loss;
  }

 private:
  PerTerm noise_, scaled_, norm_;
  V precision_;
};

}  // namespace besovfit
