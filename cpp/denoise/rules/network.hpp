// The rule of the best effort: gains from a small network that sees the whole leaf.
//
// `Network` in `training/rules.py` states it plainly. Leaves lie in the lanes, so a layer is a
// product with a matrix of scalars and needs no packing, which is most of a general product's
// time at these sizes.
#pragma once

#include "denoise/rules/shrinkage.hpp"

namespace besovfit {

template <int Terms>
class Network {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = true;

  Network(const float* numbers, int, const LevelNoise& noise)
      : numbers_(*reinterpret_cast<const Numbers*>(numbers)), noise_(noise) {}
  BESOVFIT_INLINE void look(const LeafFacts& leaf) { leaf_ = leaf; }

  void look_at_coefficients(const V* data, const V* pilot) {
    V inputs[input_count], hidden[2][hidden_count];
    const V precision = leaf_.precision;
    const auto size = [&](V value, int j, V scale) {
      return log2(1 + value * noise_.to_square[j] * value * scale);
    };
    for (int j = 0; j < Terms; ++j) inputs[j] = size(pilot[j], j, 8 * precision);
    const V facts[] = {leaf_.energy, 64 * leaf_.pilot_energy, leaf_.roughness, leaf_.slope};
    for (int k = 0; k < 4; ++k) inputs[Terms + k] = log2(1 + facts[k]);

    multiply<input_count>(inputs, numbers_.first, hidden[0]);
    for (V& value : hidden[0]) value = larger(value, V{});
    multiply<hidden_count>(hidden[0], numbers_.second, hidden[1]);
    for (V& value : hidden[1]) value = larger(value, V{});
    multiply<hidden_count>(hidden[1], numbers_.gains, losses_);
    const V open = leaf_.pilot_energy / (leaf_.pilot_energy + 1e-3f);
    for (int j = 0; j < Terms; ++j) {
      const V odds = losses_[j] + numbers_.direct[0][j] * size(data[j], j, precision) +
                     numbers_.direct[1][j] * inputs[j];
      const V least = pilot[j] * noise_.to_square[j] * pilot[j] * (precision / 32);
      losses_[j] = 1 / (1 + (exp2(odds, 40) + least) * open);
    }
    multiply<hidden_count>(hidden[1], numbers_.trust, &trust_);
  }
  BESOVFIT_INLINE V removed(int j, V value, V pilot, V& lost) const {
    lost += losses_[j];
    return (value - numbers_.pilot_share[j] * pilot) * noise_.inverse_norm[j] * losses_[j];
  }
  BESOVFIT_INLINE V trust() const { return exp2(trust_, 6); }

 private:
  static constexpr int hidden_count = Terms == 8 ? 16 : 24;
  static constexpr int input_count = Terms + 4;
  using Bits = decltype(V{} < V{});
  struct Numbers {
    float first[input_count + 1][hidden_count];
    float second[hidden_count + 1][hidden_count];
    float gains[hidden_count + 1][Terms];
    float trust[hidden_count + 1][1];
    float direct[2][Terms];
    float pilot_share[Terms];
  };

  // A float's bits are its logarithm, made linear between powers of two. The sign is dropped,
  // since lanes past the last leaf hold anything and must not overflow the subtraction.
  static BESOVFIT_INLINE V log2(V x) {
    return converted<V>((Bits(x) & 0x7fffffff) - (127 << 23)) * 0x1p-23f;
  }
  static BESOVFIT_INLINE V exp2(V x, float limit) {
    x = smaller(larger(x, broadcast(-limit)), broadcast(limit));
    return V(converted<Bits>(x * 0x1p23f) + (127 << 23));
  }

  // The row beyond the inputs is the bias.
  template <int Inputs, int Outputs>
  static BESOVFIT_INLINE void multiply(const V* in, const float (&weights)[Inputs + 1][Outputs],
                                       V* out) {
    constexpr int block = Outputs == 24 ? 12 : std::min(Outputs, 8);
    for (int first = 0; first < Outputs; first += block) {
      V sums[block];
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o) sums[o] = broadcast(weights[Inputs][first + o]);
      BESOVFIT_NO_UNROLL
      for (int i = 0; i < Inputs; ++i) {
        BESOVFIT_UNROLL
        for (int o = 0; o < block; ++o) sums[o] += weights[i][first + o] * in[i];
      }
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o) out[first + o] = sums[o];
    }
  }

  const Numbers& numbers_;
  const LevelNoise& noise_;
  LeafFacts leaf_;
  V losses_[Terms], trust_;
};

}  // namespace besovfit
