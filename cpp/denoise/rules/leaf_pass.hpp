// One shifted tree's leaves across a plane: transform, shrink, transform back, accumulate.
#pragma once

#include <span>

#include "basis/leaf_transform.hpp"
#include "denoise/rules/law.hpp"
#include "denoise/rules/shrinkage.hpp"

namespace besovfit {

// What the parent says of a row of leaves, with a value for each.
struct ParentRows {
  const float *roughness, *slope;
  const float *factor, *added;  // null, or: the law's variance is multiplied by one, plus the other
};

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
  ParentRows parent;
  const float* overhang;  // the factor by which mirroring raises the variance ...
  float plane_overhang;   // ... is the product of these two
  std::array<const float*, law_numbers> law;  // a SignalLaw; null if no variance follows the signal
  bool has_speckle;
  int uncoarsened_bits;  // of a position j: see Rung

  std::span<const Range> leaves;  // with at least a vector between one run and the next
  const ShrinkStage* stage;
  std::span<const LaneNoise> noises;  // of successive vectors of leaves, over and over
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
  if (!pass.law[0]) return broadcast(1.f);
  const SignalLaw<V> law{load(pass.law[0] + leaf), load(pass.law[1] + leaf),
                         load(pass.law[2] + leaf), load(pass.law[3] + leaf)};
  // A spot too small for the parent to see is noisier than the parent says.
  const V spot = leaf_mean<N>(detail, leaf);
  const V linear = law.linear(leaf_mean<N>(pass.prediction, leaf) +
                              (law.gain < 0 ? smaller(spot, V{}) : larger(spot, V{})));
  if (!pass.has_speckle) return linear;
  // Speckle changes by decades within a leaf, and there the prediction may ring.
  V sums[2] = {};
  for (int j = 0; j < N; j += 2)
    for (int k = 0; k < 2; ++k)
      sums[k] += law.at(load(pass.prediction[j + k] + leaf) + load(detail[j + k] + leaf));
  return law.speckle != 0 ? (sums[0] + sums[1]) * (1.f / N) : linear;
}

// The same with the field, the tails and rounding.
template <int N>
BESOVFIT_INLINE Lanes<float> leaf_variance(const LeafPass& pass, const LeafPass::Table& detail,
                                           Index leaf) {
  const Lanes<float> variance = law_variance<N>(pass, detail, leaf);
  if (!pass.parent.factor) return variance;
  return variance * load(pass.parent.factor + leaf) + load(pass.parent.added + leaf);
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
