// The rules that decide how much of each coefficient of a leaf is noise.
//
// `training/rules.py` states them plainly, and lists their numbers in the order read here.
#pragma once

#include <cmath>
#include <vector>

#include "base/extents.hpp"
#include "base/lanes.hpp"

namespace besovfit {

inline constexpr int max_leaf = 64;
using PerTerm = std::array<float, max_leaf>;

enum class RuleKind { firm, wiener };

// One round of shrinking and averaging.
struct ShrinkStage {
  RuleKind kind;
  std::vector<Extents> shifts;  // a leaf begins where the index is this, modulo the leaf
  std::vector<float> numbers;
  PerTerm window;
};

// The numbers that every rule begins with.
struct CommonNumbers {
  float taper, slope, calm, base, power;
};

// The noise of a leaf's coefficients on one level, for unit variance.
struct LevelNoise {
  PerTerm inverse_norm;
  PerTerm to_square;  // a coefficient's square times this is in units of its variance
  float mean_variance;
  // A leaf whose mean square stays below `quiet_energy` shows nothing that noise would not
  // somewhere on the level; `universal` then raises its threshold to match.
  float quiet_energy, quiet_scale, universal;
};

// What is known of a vector of leaves before their coefficients are looked at.
struct LeafFacts {
  Lanes<float> precision;  // 1 / variance
  Lanes<float> roughness;  // of the parent, over the noise
  Lanes<float> energy;     // the mean square of the coefficients, over the noise
};

// 1 where neither the parent nor the leaf's energy shows anything but noise.
BESOVFIT_INLINE Lanes<float> quietness(const LeafFacts& leaf, const LevelNoise& noise, float stir) {
  using V = Lanes<float>;
  const V excess = larger(leaf.energy - noise.quiet_energy, V{});
  return larger(1 - leaf.roughness * (1 / stir) - excess * noise.quiet_scale, V{});
}

// Gains rise from 0 to 1 past a threshold that is lower where there are signs of signal.
class Firm {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = false;
  struct Numbers {
    CommonNumbers common;
    float stir, busy, parent, extra, rise;
    float threshold[max_leaf];
  };

  BESOVFIT_INLINE Firm(const Numbers& numbers, const LevelNoise& noise, const LeafFacts& leaf)
      : numbers_(numbers), scale_(leaf.precision * numbers.rise), rise_(numbers.rise) {
    V busy = leaf.energy * (1 / numbers.busy);
    busy *= busy;
    const V signs = busy * busy + numbers.parent * leaf.roughness;
    const V raised = numbers.extra / (1 + signs) + quietness(leaf, noise, numbers.stir) * noise.universal;
    start_ = 1 + raised * numbers.rise;
  }
  // The share of coefficient j to remove, from its square.
  BESOVFIT_INLINE V loss(int j, V square) const {
    return smaller(larger(start_ + rise_ * numbers_.threshold[j] - scale_ * square, V{}), broadcast(1.f));
  }

 private:
  const Numbers& numbers_;
  V scale_, start_;
  float rise_;
};

// Gains p^2 / (p^2 + noise) from the pilot p, the result of the stage before.
class Wiener {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true;
  struct Numbers {
    CommonNumbers common;
    float spread;
    float noise[max_leaf];
  };

  // Here the energy and the squares are the pilot's.
  BESOVFIT_INLINE Wiener(const Numbers& numbers, const LevelNoise&, const LeafFacts& leaf)
      : numbers_(numbers),
        precision_(leaf.precision),
        spread_(numbers.spread * smaller(leaf.energy, broadcast(1.f))) {}
  BESOVFIT_INLINE V loss(int j, V square) const {
    return numbers_.noise[j] / (square * precision_ + (spread_ + numbers_.noise[j]));
  }

 private:
  const Numbers& numbers_;
  V precision_, spread_;
};

}  // namespace besovfit
