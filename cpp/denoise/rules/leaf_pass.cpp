#include "denoise/rules/leaf_pass.hpp"

#include <bit>

#include "denoise/rules/network.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// A leaf's coefficients are off by about this share of its distance from the datum.
constexpr float shape_rounding = 0x1p-22f;

// The fewer coefficients a leaf keeps, the less noise it has, and the more it counts.
BESOVFIT_INLINE V leaf_weight(V kept, const CommonNumbers& common) {
  const V base = larger(kept, V{}) + common.weight_offset;
  V power = base;
  for (int k = 1; k < int(common.weight_power); ++k) power *= base;
  return 1 / power;
}

// Takes what was removed back through Outer, and adds it to the sums under the window.
template <class Outer, int Inner>
BESOVFIT_INLINE void accumulate(const LeafPass& pass, Index leaf, const V* removed, V weight,
                                const PerTerm& window) {
  for (int i = 0; i < Inner; ++i) {
    V column[Outer::size];
    BESOVFIT_UNROLL
    for (int o = 0; o < Outer::size; ++o) column[o] = removed[o * Inner + i];
    Outer::backward(column);
    BESOVFIT_UNROLL
    for (int o = 0; o < Outer::size; ++o) {
      float* const at = pass.removed[o * Inner + i] + leaf;
      store(at, load(at) + column[o] * (weight * window[o * Inner + i]));
    }
  }
}

// Takes each row through Inner, the rule and back. Returns the sum of the shares removed.
template <int Rows, class Inner, class Rule>
BESOVFIT_INLINE V shrink_rows(Rule& rule, V* data, V* pilot) {
  constexpr int inner = Inner::size;
  if constexpr (Rule::sees_whole_leaf) {
    for (int o = 0; o < Rows; ++o)
      Inner::forward(data + o * inner), Inner::forward(pilot + o * inner);
    rule.look_at_coefficients(data, pilot);
  }
  V lost[2] = {};
  for (int o = 0; o < Rows; ++o) {
    V v[inner], p[inner] = {};
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) {
      v[i] = data[o * inner + i];
      if constexpr (Rule::has_pilot) p[i] = pilot[o * inner + i];
    }
    if constexpr (!Rule::sees_whole_leaf) Inner::forward(v), Inner::forward(p);
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) v[i] = rule.removed(o * inner + i, v[i], p[i], lost[i % 2]);
    Inner::backward(v);
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) data[o * inner + i] = v[i];
  }
  return lost[0] + lost[1];
}

// The prediction less its means over the coarsened axes. Along the others the parent blurs nothing.
template <int N>
void centre_prediction(const LeafPass& pass, Index leaf, const LeafPass::Table& centred) {
  const int bits = pass.uncoarsened_bits;
  const float share = float(1 << std::popcount(unsigned(bits))) / N;
  V sums[N];
  for (int j = 0; j < N; ++j) {
    const V value = load(pass.prediction[j] + leaf);
    sums[j & bits] = (j & bits) == j ? value : sums[j & bits] + value;
  }
  for (int j = 0; j < N; ++j)
    store(centred[j], load(pass.prediction[j] + leaf) - sums[j & bits] * share);
}

// A leaf is a matrix, whose columns Outer transforms and whose rows Inner does. Sums are kept in
// two halves, so that no addition waits for the one before.
template <class Outer, class Inner, class Rule>
void run(const LeafPass& pass) {
  constexpr int outer = Outer::size, inner = Inner::size, size = outer * inner;
  const CommonNumbers common = pass.stage->common;
  const float least_variance = float(pass.constants->least_leaf_variance);
  const LevelNoise& noise = *pass.noise;
  const PerTerm& window = pass.stage->window;
  Rule rule(*pass.stage, size, noise, *pass.constants);
  alignas(V) float centred[size][lane_count<float>];
  LeafPass::Table centred_table;
  for (int j = 0; j < size && pass.uncoarsened_bits; ++j) centred_table[j] = centred[j];
  const LeafPass::Table& shapes = pass.uncoarsened_bits ? centred_table : pass.prediction;

  for (Index leaf = pass.leaves.low; leaf < pass.leaves.high; leaf += lane_count<float>) {
    V variance = leaf_variance<size>(pass, Rule::has_pilot ? pass.pilot : pass.residual, leaf);
    if (pass.variance[0]) variance *= leaf_mean<size>(pass.variance, leaf);
    variance = larger(variance, broadcast(least_variance));
    const V overhang = load(pass.overhang + leaf) * pass.plane_overhang;
    const V precision = 1 / (variance * overhang);

    // Where the parent is rough for its slope, its prediction blurs or rings, and all but its mean
    // is put back to be judged with the data. The order in use falls to one there, and only there.
    const V roughness = load(pass.parent.roughness + leaf), slope = load(pass.parent.slope + leaf);
    // That ends where the prediction's rounding would pass for signal.
    const V rounding = load(pass.prediction[0] + leaf) * shape_rounding;
    const V distrust =
        roughness /
        ((roughness + common.slope_allowance * slope + common.noise_allowance * variance) *
         (1 + rounding * rounding * precision));

    if (pass.uncoarsened_bits) centre_prediction<size>(pass, leaf, centred_table);
    const Index in_shapes = pass.uncoarsened_bits ? 0 : leaf;

    V data[size], pilot[Rule::has_pilot ? size : 1];
    V energy[2] = {}, pilot_energy[2] = {}, level[2] = {};
    for (int i = 0; i < inner; ++i) {
      V v[outer], p[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) {
        const int j = o * inner + i;
        const V residual = load(pass.residual[j] + leaf), shape = load(shapes[j] + in_shapes);
        level[o % 2] += shape;
        v[o] = residual + distrust * shape;
        energy[o % 2] += residual * residual;
        if constexpr (Rule::has_pilot) {
          const V kept = load(pass.pilot[j] + leaf);
          p[o] = kept + distrust * shape;
          pilot_energy[o % 2] += kept * kept;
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

    // What a rule does not use of these is never computed.
    const V to_mean = precision * (1 / (size * noise.mean_variance));
    rule.look({precision, roughness * precision * overhang, slope * precision * overhang,
               (energy[0] + energy[1]) * to_mean, (pilot_energy[0] + pilot_energy[1]) * to_mean});
    V weight = leaf_weight(float(size) - shrink_rows<outer, Inner>(rule, data, pilot), common);
    if constexpr (Rule::sees_whole_leaf) weight *= rule.factor();
    store(pass.weight + leaf, weight);
    accumulate<Outer, inner>(pass, leaf, data, weight, window);
  }
}

}  // namespace

LeafKernel leaf_kernel(const Extents& leaf, RuleKind kind) {
  return with_leaf_transforms(leaf, [&]<class Outer, class Inner>(Outer, Inner) -> LeafKernel {
    switch (kind) {
      case RuleKind::firm:
        return run<Outer, Inner, Firm>;
      case RuleKind::wiener:
        return run<Outer, Inner, Wiener>;
      case RuleKind::network:
        return run<Outer, Inner, Network<Outer::size * Inner::size>>;
      default:
        return imputation_kernel(leaf);
    }
  });
}

}  // namespace besovfit
