// The rule of the best effort: gains from a small network that sees the whole leaf.
//
// `Network` in `training/rules.py` states it plainly. Leaves lie in the lanes, so a layer is a
// product with a matrix of scalars and needs no packing, which is most of a general product's
// time at these sizes.
#pragma once

#include "denoise/shrinkage.hpp"

namespace besovfit {

template <int Terms>
class Network {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = true;

  Network(const float* numbers, int, const LevelNoise& noise)
      : numbers_(*reinterpret_cast<const Numbers*>(numbers)), noise_(noise) {
    for (int j = 0; j < Terms; ++j) to_unit_[j] = std::sqrt(noise.to_square[j]);
  }
  BESOVFIT_INLINE void look(const LeafFacts& leaf) { leaf_ = leaf; }

  void look_at_coefficients(const V* data, const V* pilot) {
    V inputs[input_count], hidden[2][hidden_count], unit[Terms];
    const V precision = leaf_.precision, pilot_scale = 8 * precision;
    for (int j = 0; j < Terms; ++j) {
      unit[j] = pilot[j] * to_unit_[j];
      inputs[j] = log2(1 + data[j] * noise_.to_square[j] * data[j] * precision);
      inputs[Terms + j] = log2(1 + unit[j] * unit[j] * pilot_scale);
    }
    V* const sums = inputs + 2 * Terms;
    multiply<Terms>(unit, numbers_.sums, sums);
    for (int k = 0; k < sum_count; ++k) sums[k] = log2(1 + sums[k] * sums[k] * pilot_scale);
    const V facts[] = {leaf_.energy, 64 * leaf_.pilot_energy, leaf_.roughness, leaf_.slope};
    for (int k = 0; k < 4; ++k) sums[sum_count + k] = log2(1 + facts[k]);

    multiply<input_count>(inputs, numbers_.first, hidden[0]);
    for (V& value : hidden[0]) value = larger(value, V{});
    multiply<hidden_count>(hidden[0], numbers_.second, hidden[1]);
    for (V& value : hidden[1]) value = larger(value, V{});
    multiply<hidden_count>(hidden[1], numbers_.gains, losses_);
    const V open = leaf_.pilot_energy / (leaf_.pilot_energy + 1e-3f);
    for (int j = 0; j < Terms; ++j) {
      const V odds = losses_[j] + numbers_.direct[0][j] * inputs[j] +
                     numbers_.direct[1][j] * inputs[Terms + j];
      losses_[j] = 1 / (1 + exp2(odds, 40) * open);
    }
    multiply<hidden_count>(hidden[1], numbers_.trust, &trust_);
  }
  BESOVFIT_INLINE V removed(int j, V value, V, V& lost) const {
    lost += losses_[j];
    return value * noise_.inverse_norm[j] * losses_[j];
  }
  BESOVFIT_INLINE V trust() const { return exp2(trust_, 6); }

 private:
  static constexpr int sum_count = Terms == 8 ? 8 : 16, hidden_count = Terms == 8 ? 16 : 32;
  static constexpr int input_count = 2 * Terms + sum_count + 4;
  using Bits = decltype(V{} < V{});
  struct Numbers {
    float sums[Terms][sum_count];
    float first[input_count + 1][hidden_count];
    float second[hidden_count + 1][hidden_count];
    float gains[hidden_count + 1][Terms];
    float trust[hidden_count + 1][1];
    float direct[2][Terms];
  };

  // A float's bits are its logarithm, made linear between powers of two.
  static BESOVFIT_INLINE V log2(V x) {
    return __builtin_convertvector(Bits(x) - (127 << 23), V) * 0x1p-23f;
  }
  static BESOVFIT_INLINE V exp2(V x, float limit) {
    x = smaller(larger(x, broadcast(-limit)), broadcast(limit));
    return V(__builtin_convertvector(x * 0x1p23f, Bits) + (127 << 23));
  }

  // A row beyond the inputs is the bias.
  template <int Inputs, int Rows, int Outputs>
  static BESOVFIT_INLINE void multiply(const V* in, const float (&weights)[Rows][Outputs], V* out) {
    constexpr int block = std::min(Outputs, vector_bytes == 64 ? 16 : 8);
    for (int first = 0; first < Outputs; first += block) {
      V sums[block];
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o)
        sums[o] = Rows > Inputs ? broadcast(weights[Rows - 1][first + o]) : V{};
      _Pragma("GCC unroll 1") for (int i = 0; i < Inputs; ++i) {
        BESOVFIT_UNROLL
        for (int o = 0; o < block; ++o) sums[o] += weights[i][first + o] * in[i];
      }
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o) out[first + o] = sums[o];
    }
  }

  const Numbers& numbers_;
  const LevelNoise& noise_;
  PerTerm to_unit_;
  LeafFacts leaf_;
  V losses_[Terms], trust_;
};

}  // namespace besovfit
