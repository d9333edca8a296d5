// What the plan tells the rules: the stages of a level, and the noise of its coefficients.
#pragma once

#include <vector>

#include "base/extents.hpp"

namespace besovfit {

inline constexpr int max_leaf = 64;
using PerTerm = std::array<float, max_leaf>;

enum class RuleKind { firm, wiener, network, imputation };

// One round of shrinking and averaging.
struct ShrinkStage {
  RuleKind kind;
  std::vector<Extents> shifts;  // a leaf begins where the index is this, modulo the leaf
  std::vector<float> numbers;
  PerTerm window;
};

// The first stage of a level with gaps or a sigma map: see rules/imputation.hpp.
ShrinkStage imputation_stage(const Extents& leaf, int level);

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

}  // namespace besovfit
