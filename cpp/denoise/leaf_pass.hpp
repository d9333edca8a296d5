// One shifted tree's leaves across a plane: transform, shrink, transform back, accumulate.
#pragma once

#include "denoise/shrinkage.hpp"

namespace besovfit {

// Entry j of a table points to position j of every leaf, with neighbouring leaves in a row.
// Values are in units of the level's noise.
struct LeafPass {
  using Table = std::array<float*, max_leaf>;
  Table residual, prediction, pilot;
  Table variance;  // of each sample; null where that is 1
  Table removed;   // gains what is removed, times the weight and the window

  // A value for each leaf.
  float* weight;
  const float *roughness, *slope;
  const float* overhang;  // the factor by which mirroring raises the variance ...
  float plane_overhang;   // ... is the product of these two
  // Null, or: the variance is max(base + gain * mean, least).
  const float *base, *gain, *least;

  Range leaves;
  const ShrinkStage* stage;
  const LevelNoise* noise;
};

using LeafKernel = void (*)(const LeafPass&);

// For the leaves of `_rules.GEOMETRY`, which their number of axes tells apart.
LeafKernel leaf_kernel(const Extents& leaf, RuleKind kind);

}  // namespace besovfit
