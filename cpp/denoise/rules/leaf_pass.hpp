// One shifted tree's leaves across a plane: transform, shrink, transform back, accumulate.
#pragma once

#include "basis/leaf_transform.hpp"
#include "denoise/rules/shrinkage.hpp"

namespace besovfit {

// Entry j of a table points to position j of every leaf, with neighbouring leaves in a row.
// Values are in units of the level's noise.
struct LeafPass {
  using Table = std::array<float*, max_leaf>;
  Table residual, prediction, pilot;
  Table variance;  // of each sample; null where that is 1
  Table trust;     // in each sample, for imputation
  Table removed;   // gains what is removed, times the weight and the window

  // A value for each leaf.
  float* weight;
  const float *roughness, *slope;
  const float* overhang;  // the factor by which mirroring raises the variance ...
  float plane_overhang;   // ... is the product of these two
  // Null, or: the variance is max(1 + gain * mean, least).
  const float *gain, *least;

  Range leaves;
  const ShrinkStage* stage;
  const LevelNoise* noise;
  const Constants* constants;
};

using LeafKernel = void (*)(const LeafPass&);

LeafKernel leaf_kernel(const Extents& leaf, RuleKind kind);
LeafKernel imputation_kernel(const Extents& leaf);

template <int N>
BESOVFIT_INLINE Lanes<float> leaf_mean(const LeafPass::Table& table, Index leaf) {
  Lanes<float> sums[4] = {};
  for (int j = 0; j < N; j += 8) {
    BESOVFIT_UNROLL
    for (int i = 0; i < 8; ++i) sums[i % 4] += load(table[j + i] + leaf);
  }
  return (sums[0] + sums[1] + (sums[2] + sums[3])) * (1.f / N);
}

// The variance at the leaves' level of signal, which is the prediction plus `detail`.
template <int N>
BESOVFIT_INLINE Lanes<float> law_variance(const LeafPass& pass, const LeafPass::Table& detail,
                                          Index leaf) {
  using V = Lanes<float>;
  if (!pass.gain) return broadcast(1.f);
  // A spot too small for the parent to see is noisier than the parent says.
  const V level = leaf_mean<N>(pass.prediction, leaf) + larger(leaf_mean<N>(detail, leaf), V{});
  return larger(1 + load(pass.gain + leaf) * level, load(pass.least + leaf));
}

// Calls use(outer, inner) with a leaf's transform split in two, so that each part fits in the
// registers. There is one leaf for each number of axes.
template <class Use>
auto with_leaf_transforms(const Extents& leaf, Use&& use) {
  switch (std::count_if(leaf.begin(), leaf.end(), [](Index side) { return side > 1; })) {
    case 1:
      return use(LeafTransform<8>{}, LeafTransform<>{});
    case 2:
      return use(LeafTransform<8>{}, LeafTransform<8>{});
    case 3:
      return use(LeafTransform<4>{}, LeafTransform<4, 4>{});
    case 4:
      return use(LeafTransform<4, 2>{}, LeafTransform<2, 4>{});
    case 5:
      return use(LeafTransform<2, 2, 2>{}, LeafTransform<2, 4>{});
    default:
      return use(LeafTransform<2, 2, 2>{}, LeafTransform<2, 2, 2>{});
  }
}

}  // namespace besovfit
