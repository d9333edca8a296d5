// The rules that decide how much of each coefficient of a leaf is noise.
//
// `training/rules.py` states them plainly, and lists their numbers in the order read here.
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

// 1 where neither the parent nor the leaf's energy shows anything but noise.
BESOVFIT_INLINE Lanes<float> quietness(const LeafFacts& leaf, const LevelNoise& noise, float stir) {
  using V = Lanes<float>;
  const V excess = larger(leaf.energy - noise.quiet_energy, V{});
  return larger(1 - leaf.roughness * (1 / stir) - excess * noise.quiet_scale, V{});
}

// A rule is made once for a run of leaves, and told of each vector of them by `look`. Its
// `removed` takes coefficient j as the transform gives it, and the pilot's. It returns what is
// noise, ready to be transformed back, and adds the share that this is to `lost`.

// Gains rise from 0 to 1 past a threshold that is lower where there are signs of signal.
class Firm {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = false, sees_whole_leaf = false;
  struct Numbers {
    float stir, busy, parent, extra, rise;
  };

  Firm(const float* numbers, int terms, const LevelNoise& noise)
      : numbers_(load_as<Numbers>(numbers)), noise_(noise) {
    const float* threshold = numbers + sizeof(Numbers) / sizeof(float);
    for (int j = 0; j < terms; ++j) starts_[j] = 1 + numbers_.rise * threshold[j];
  }
  BESOVFIT_INLINE void look(const LeafFacts& leaf) {
    V busy = leaf.energy * (1 / numbers_.busy);
    busy *= busy;
    const V signs = busy * busy + numbers_.parent * leaf.roughness;
    const V universal = quietness(leaf, noise_, numbers_.stir) * noise_.universal;
    raised_ = (numbers_.extra / (1 + signs) + universal) * numbers_.rise;
    scale_ = leaf.precision * numbers_.rise;
  }
  BESOVFIT_INLINE V removed(int j, V value, V, V& lost) const {
    const V square = value * noise_.to_square[j] * value;
    const V loss = smaller(larger(raised_ + starts_[j] - scale_ * square, V{}), broadcast(1.f));
    lost += loss;
    return value * noise_.inverse_norm[j] * loss;
  }

 private:
  const Numbers numbers_;
  const LevelNoise& noise_;
  PerTerm starts_;
  V scale_, raised_;
};

// Gains p^2 / (p^2 + noise) from the pilot p, the result of the stage before.
class Wiener {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = false;

  Wiener(const float* numbers, int terms, const LevelNoise& noise) {
    for (int j = 0; j < terms; ++j) {
      noise_[j] = numbers[j] / noise.to_square[j];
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
