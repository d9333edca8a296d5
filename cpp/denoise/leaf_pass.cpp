#include "denoise/leaf_pass.hpp"

#include <algorithm>

#include "denoise/leaf_transform.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// Keeps squares over the variance finite in a leaf without noise.
constexpr float least_variance = 1e-10f;

template <int N>
BESOVFIT_INLINE V leaf_mean(const LeafPass::Table& table, Index leaf) {
  V sums[4] = {};
  for (int j = 0; j < N; j += 8) {
    BESOVFIT_UNROLL
    for (int i = 0; i < 8; ++i) sums[i % 4] += load(table[j + i] + leaf);
  }
  return (sums[0] + sums[1] + (sums[2] + sums[3])) * (1.f / N);
}

// A leaf's axes are split in two, so that each part fits in the registers.
template <class Outer, class Inner, class Rule>
void run(const LeafPass& pass) {
  constexpr int outer = Outer::size, inner = Inner::size, size = outer * inner;
  typename Rule::Numbers numbers;
  std::memcpy(&numbers, pass.stage->numbers.data(),
              std::min(sizeof numbers, pass.stage->numbers.size() * sizeof(float)));
  const CommonNumbers common = numbers.common;
  const LevelNoise& noise = *pass.noise;
  const PerTerm& window = pass.stage->window;

  for (Index leaf = pass.leaves.low; leaf < pass.leaves.high; leaf += lane_count<float>) {
    const V centre = leaf_mean<size>(pass.prediction, leaf);
    V variance = broadcast(1.f);
    if (pass.gain) {
      // A spot too small for the parent to see is noisier than the parent says.
      const V level = centre + larger(leaf_mean<size>(Rule::has_pilot ? pass.pilot : pass.residual, leaf), V{});
      variance = larger(load(pass.base + leaf) + load(pass.gain + leaf) * level, load(pass.least + leaf));
    }
    if (pass.variance[0]) variance *= leaf_mean<size>(pass.variance, leaf);
    variance = larger(variance, broadcast(least_variance));

    // Where the parent is rough for its slope, its prediction blurs or rings, and is put back to
    // be judged with the data. The order in use thus falls to one there, and only there.
    const V roughness = load(pass.roughness + leaf);
    const V distrust = roughness / (roughness + common.slope * load(pass.slope + leaf) + common.calm * variance);

    V data[size], pilot[Rule::has_pilot ? size : 1], energy[2] = {};
    for (int i = 0; i < inner; ++i) {
      V v[outer], p[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) {
        const int j = o * inner + i;
        const V shape = load(pass.prediction[j] + leaf) - centre;
        p[o] = v[o] = load(pass.residual[j] + leaf) + distrust * shape;
        if constexpr (Rule::has_pilot) p[o] = load(pass.pilot[j] + leaf) + distrust * shape;
        energy[o % 2] += p[o] * p[o];
      }
      Outer::forward(v);
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) data[o * inner + i] = v[o];
      if constexpr (Rule::has_pilot) {
        Outer::forward(p);
        BESOVFIT_UNROLL
        for (int o = 0; o < outer; ++o) pilot[o * inner + i] = p[o];
      }
    }

    const V overhang = load(pass.overhang + leaf) * pass.plane_overhang;
    const V precision = 1 / (variance * overhang);
    const V mean_square = (energy[0] + energy[1]) * precision * (1 / (size * noise.mean_variance));
    const Rule rule(numbers, noise, {precision, roughness * precision * overhang, mean_square});
    V lost[2] = {};
    for (int o = 0; o < outer; ++o) {
      V v[inner], p[inner];
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) v[i] = data[o * inner + i];
      Inner::forward(v);
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) p[i] = Rule::has_pilot ? pilot[o * inner + i] : v[i];
      if constexpr (Rule::has_pilot) Inner::forward(p);
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) {
        const int j = o * inner + i;
        const V loss = rule.loss(j, p[i] * noise.to_square[j] * p[i]);
        lost[i % 2] += loss;
        v[i] *= loss * noise.inverse_norm[j];
      }
      Inner::backward(v);
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) data[o * inner + i] = v[i];
    }

    // The fewer coefficients a leaf keeps, the less noise it has, and the more it counts.
    const V kept = larger(float(size) - (lost[0] + lost[1]), V{}) + common.base;
    V weight = kept;
    for (int k = 1; k < int(common.power); ++k) weight *= kept;
    weight = 1 / weight;
    store(pass.weight + leaf, weight);
    for (int i = 0; i < inner; ++i) {
      V v[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) v[o] = data[o * inner + i];
      Outer::backward(v);
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) {
        float* const at = pass.removed[o * inner + i] + leaf;
        store(at, load(at) + v[o] * (weight * window[o * inner + i]));
      }
    }
  }
}

template <class Rule>
LeafKernel kernel_for(const Extents& leaf) {
  switch (std::count_if(leaf.begin(), leaf.end(), [](Index side) { return side > 1; })) {
    case 1:
      return run<LeafTransform<8>, LeafTransform<>, Rule>;
    case 2:
      return run<LeafTransform<8>, LeafTransform<8>, Rule>;
    case 3:
      return run<LeafTransform<4>, LeafTransform<4, 4>, Rule>;
    case 4:
      return run<LeafTransform<4, 2>, LeafTransform<2, 4>, Rule>;
    case 5:
      return run<LeafTransform<2, 2, 2>, LeafTransform<2, 4>, Rule>;
    default:
      return run<LeafTransform<2, 2, 2>, LeafTransform<2, 2, 2>, Rule>;
  }
}

}  // namespace

LeafKernel leaf_kernel(const Extents& leaf, RuleKind kind) {
  return kind == RuleKind::firm ? kernel_for<Firm>(leaf) : kernel_for<Wiener>(leaf);
}

}  // namespace besovfit
