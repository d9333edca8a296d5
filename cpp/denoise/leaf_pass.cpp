#include "denoise/leaf_pass.hpp"

#include <algorithm>

#include "base/leaf_transform.hpp"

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
  const float* const numbers = pass.stage->numbers.data();
  const auto common = load_as<CommonNumbers>(numbers);
  const LevelNoise& noise = *pass.noise;
  const PerTerm& window = pass.stage->window;
  Rule rule(numbers + sizeof common / sizeof(float), size, noise);

  for (Index leaf = pass.leaves.low; leaf < pass.leaves.high; leaf += lane_count<float>) {
    V variance = broadcast(1.f);
    if (pass.gain) {
      // A spot too small for the parent to see is noisier than the parent says.
      const V spot = leaf_mean<size>(Rule::has_pilot ? pass.pilot : pass.residual, leaf);
      const V level = leaf_mean<size>(pass.prediction, leaf) + larger(spot, V{});
      variance =
          larger(load(pass.base + leaf) + load(pass.gain + leaf) * level, load(pass.least + leaf));
    }
    if (pass.variance[0]) variance *= leaf_mean<size>(pass.variance, leaf);
    variance = larger(variance, broadcast(least_variance));
    const V overhang = load(pass.overhang + leaf) * pass.plane_overhang;
    const V precision = 1 / (variance * overhang);

    // Where the parent is rough for its slope, its prediction blurs or rings, and all but its mean
    // is put back to be judged with the data. The order in use falls to one there, and only there.
    const V roughness = load(pass.roughness + leaf);
    const V distrust =
        roughness / (roughness + common.slope * load(pass.slope + leaf) + common.calm * variance);

    V data[size], pilot[Rule::has_pilot ? size : 1], energy[2] = {}, level[2] = {};
    for (int i = 0; i < inner; ++i) {
      V v[outer], p[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) {
        const int j = o * inner + i;
        const V residual = load(pass.residual[j] + leaf), shape = load(pass.prediction[j] + leaf);
        level[o % 2] += shape;
        v[o] = residual + distrust * shape;
        if constexpr (Rule::has_pilot) {
          p[o] = load(pass.pilot[j] + leaf) + distrust * shape;
        } else {
          energy[o % 2] += residual * residual;
        }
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
    // A constant over the first row is a constant over the leaf, once Outer is transformed.
    const V mean = (level[0] + level[1]) * distrust * (1.f / inner);
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) {
      data[i] -= mean;
      if constexpr (Rule::has_pilot) pilot[i] -= mean;
    }

    rule.look({precision, roughness * precision * overhang,
               (energy[0] + energy[1]) * precision * (1 / (size * noise.mean_variance))});
    V lost[2] = {};
    for (int o = 0; o < outer; ++o) {
      V v[inner], p[inner] = {};
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) {
        v[i] = data[o * inner + i];
        if constexpr (Rule::has_pilot) p[i] = pilot[o * inner + i];
      }
      Inner::forward(v);
      if constexpr (Rule::has_pilot) Inner::forward(p);
      BESOVFIT_UNROLL
      for (int i = 0; i < inner; ++i) v[i] = rule.removed(o * inner + i, v[i], p[i], lost[i % 2]);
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
