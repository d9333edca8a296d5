// The rule of the best effort: gains from a small network that sees the whole leaf.
//
// python/besovfit/reference/_shrinkage.py states it plainly. Leaves lie in the lanes, so a layer is
// a product with a matrix of scalars and needs no packing, which is most of a general product's
// time at these sizes.
#pragma once

#include "denoise/rules/shrinkage.hpp"

namespace besovfit {

template <int Terms>
class Network {
 public:
  using V = Lanes<float>;
  static constexpr bool has_pilot = true, sees_whole_leaf = true;
  struct Stance {
    V losses[Terms], factor;  // the factor is on the leaf's weight
  };

  Network(const ShrinkStage& stage, const LaneNoise& noise, const Constants& constants)
      : numbers_(std::get<NetworkNumbers>(stage.numbers)), noise_(noise), constants_(constants) {}

  // Also takes the pilot's share off the data.
  void look(const LeafFacts& leaf, V* data, const V* pilot, Stance& stance) const {
    auto& [losses, factor] = stance;
    V inputs[input_count], hidden[2][hidden_width];
    const V precision = leaf.precision;
    const auto size = [&](V value, int j, V scale) {
      return log2(1 + value * noise_.to_square[j] * value * scale);
    };
    const V pilot_scale = float(constants_.pilot_square_scale) * precision;
    for (int j = 0; j < Terms; ++j) inputs[j] = size(pilot[j], j, pilot_scale);
    const V facts[] = {leaf.energy, float(constants_.pilot_energy_scale) * leaf.pilot_energy,
                       leaf.roughness, leaf.slope};
    for (int k = 0; k < NetworkNumbers::facts; ++k) inputs[Terms + k] = log2(1 + facts[k]);

    multiply<input_count, hidden_width>(inputs, numbers_.first_layer.data(), hidden[0]);
    for (V& value : hidden[0]) value = larger(value, V{});
    multiply<hidden_width, hidden_width>(hidden[0], numbers_.second_layer.data(), hidden[1]);
    for (V& value : hidden[1]) value = larger(value, V{});
    multiply<hidden_width, Terms>(hidden[1], numbers_.gain_layer.data(), losses);

    const V open = leaf.pilot_energy / (leaf.pilot_energy + float(constants_.least_pilot_energy));
    const V to_least = precision * per_sure_square_;
    const float *const bypass = numbers_.bypass.data(), limit = float(constants_.largest_log_odds);
    for (int j = 0; j < Terms; ++j) {
      const V log_odds =
          losses[j] + bypass[j] * size(data[j], j, precision) + bypass[Terms + j] * inputs[j];
      // Whatever the network says, a coefficient far above the noise is kept.
      const V least = pilot[j] * noise_.to_square[j] * pilot[j] * to_least;
      losses[j] = 1 / (1 + (exp2(log_odds, limit) + least) * open);
      data[j] -= pilot_share_[j] * pilot[j];
    }
    multiply<hidden_width, 1>(hidden[1], numbers_.weight_layer.data(), &factor);
    factor = exp2(factor, float(constants_.largest_log_weight));
  }
  BESOVFIT_INLINE V loss(const Stance& stance, int j, V, V) const { return stance.losses[j]; }

 private:
  static constexpr int hidden_width = NetworkNumbers::hidden_width(Terms);
  static constexpr int input_count = Terms + NetworkNumbers::facts;
  using Bits = decltype(V{} < V{});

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
  static BESOVFIT_INLINE void multiply(const V* in, const float* weights, V* out) {
    // As many sums at once as sixteen registers hold beside an input and a weight.
    constexpr int block = Outputs % 12 == 0 ? 12 : std::min(Outputs, 8);
    for (int first = 0; first < Outputs; first += block) {
      V sums[block];
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o) sums[o] = broadcast(weights[Inputs * Outputs + first + o]);
      BESOVFIT_NO_UNROLL
      for (int i = 0; i < Inputs; ++i) {
        BESOVFIT_UNROLL
        for (int o = 0; o < block; ++o) sums[o] += weights[i * Outputs + first + o] * in[i];
      }
      BESOVFIT_UNROLL
      for (int o = 0; o < block; ++o) out[first + o] = sums[o];
    }
  }

  const NetworkNumbers& numbers_;
  const LaneNoise& noise_;
  const Constants& constants_;
  const float* const pilot_share_ = numbers_.pilot_share.data();
  const float per_sure_square_ = float(1 / constants_.sure_pilot_square);
};

}  // namespace besovfit
