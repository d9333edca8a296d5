// What the plan tells the rules: the stages of a level, and the noise of its coefficients.
#pragma once

#include <variant>

#include "basis/gram.hpp"
#include "denoise/plan/constants.hpp"

namespace besovfit {

inline constexpr int max_leaf = 64;
inline constexpr int most_trees = 32;  // in a stage
using PerTerm = std::array<float, max_leaf>;

enum class RuleKind { firm, wiener, network, imputation };

// The fitted numbers of each rule. python/besovfit/reference/_shrinkage.py shows what they do.
struct CommonNumbers {
  float slope_allowance, noise_allowance, weight_offset, weight_power;
};
struct FirmNumbers {
  float quiet_roughness, signal_energy, roughness_evidence, extra_threshold, gain_slope;
  std::vector<float> thresholds;
};
struct WienerNumbers {
  std::vector<float> noise_factors;
};
struct NetworkNumbers {
  // The kernels are compiled for these sizes. The inputs are the pilot's terms and some facts.
  static constexpr int hidden_width(Index terms) { return terms < max_leaf ? 16 : 24; }
  static constexpr int facts = 4;
  // A layer has a row for each input, and then one for the bias.
  std::vector<float> first_layer, second_layer, gain_layer, weight_layer, bypass, pilot_share;
};
// For an exact solution the prior is the covariance of each pair of samples, and otherwise the
// variance of each term. Either way a sample has a variance of one on average.
struct ImputationNumbers {
  int solver_steps;  // 0 for an exact solution
  std::vector<float> prior;
};

// One round of shrinking and averaging.
struct ShrinkStage {
  RuleKind kind;
  std::vector<Extents> shifts;  // a leaf begins where the index is this, modulo the leaf
  PerTerm window;               // tapers the weight of a leaf towards its edges
  CommonNumbers common;
  std::variant<FirmNumbers, WienerNumbers, NetworkNumbers, ImputationNumbers> numbers;
};

using Stages = std::vector<ShrinkStage>;

// A stage of a rule file. Throws std::invalid_argument if it does not suit the kernels.
ShrinkStage fitted_stage(RuleKind kind, const Extents& leaf, const std::vector<Extents>& shifts,
                         const NamedArrays& numbers);
// The first stage of a level with gaps or a sigma map: see rules/imputation.cpp.
ShrinkStage imputation_stage(const Extents& leaf, int level, const Constants& constants);
// Row x holds the orthonormal polynomials of a leaf's side at its sample x.
DegreeMatrix leaf_values(Index side);

// The noise of a leaf's coefficients on one level, for unit variance.
struct LevelNoise {
  PerTerm inverse_norm;
  PerTerm to_square;  // a coefficient's square times this is in units of its variance
  float mean_variance;
  double log_size;  // of the level, as the thresholds count it
  // A leaf whose mean square stays below `quiet_energy` shows nothing that noise would not
  // somewhere on the level; `universal` then raises its threshold to match.
  float quiet_energy, quiet_scale, universal;
};

}  // namespace besovfit
