#include "denoise/rules/leaf_pass.hpp"

#include <bit>

#include "denoise/rules/network.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// A leaf's coefficients are off by about this share of its distance from the datum.
constexpr float shape_rounding = 0x1p-22f;

// By halves.
template <int N>
BESOVFIT_INLINE V sum_of(const V* values) {
  if constexpr (N == 1) return values[0];
  if constexpr (N > 1) return sum_of<N / 2>(values) + sum_of<N / 2>(values + N / 2);
}

// A leaf is a matrix, whose columns Outer transforms and whose rows Inner does.
//
// Small leaves take each step several vectors at a time, so that the processor has work that waits
// for no division and no sum.
template <class Outer, class Inner, template <int> class RuleOf>
class LeafBlock {
 public:
  static constexpr int outer = Outer::size, inner = Inner::size, size = outer * inner;
  using Rule = RuleOf<size>;
  static constexpr int capacity = max_leaf / size;

  LeafBlock(const LeafPass& pass, const LaneNoise& noise)
      : pass_(pass),
        noise_(noise),
        common_(pass.stage->common),
        rule_(*pass.stage, noise, *pass.constants) {}

  // On `count` vectors of leaves that lie `step` apart.
  void run(Index first, Index step, int count) {
    const auto each = [&](auto work) BESOVFIT_INLINE_LAMBDA {
      for (int k = 0; k < std::min(count, capacity); ++k) work(leaves_[k], first + k * step);
    };
    each([&](Leaves& own, Index leaf) BESOVFIT_INLINE_LAMBDA { weigh(own, leaf); });
    each([&](Leaves& own, Index leaf) BESOVFIT_INLINE_LAMBDA { take_columns(own, leaf); });
    each([&](Leaves& own, Index leaf) BESOVFIT_INLINE_LAMBDA { look(own, leaf); });
    each([&](Leaves& own, Index) BESOVFIT_INLINE_LAMBDA { shrink_rows(own); });
    each([&](Leaves& own, Index leaf) BESOVFIT_INLINE_LAMBDA { set_weight(own, leaf); });
    each([&](Leaves& own, Index leaf) BESOVFIT_INLINE_LAMBDA { accumulate(own, leaf); });
  }

 private:
  // A vector of leaves on its way through the steps.
  struct Leaves {
    V data[size], pilot[Rule::has_pilot ? size : 1];
    V overhang, precision, distrust;
    V energy, pilot_energy;  // sums of squares
    V lost, weight;
    Rule::Stance stance;
  };

  BESOVFIT_INLINE void weigh(Leaves& own, Index leaf) const {
    const LeafPass& pass = pass_;
    V variance = leaf_variance<size>(pass, Rule::has_pilot ? pass.pilot : pass.residual, leaf);
    if (pass.variance[0]) variance *= leaf_mean<size>(pass.variance, leaf);
    variance = larger(variance, broadcast(least_variance_));
    own.overhang = load(pass.overhang + leaf) * pass.plane_overhang;
    own.precision = 1 / (variance * own.overhang);

    // Where the parent is rough for its slope, its prediction blurs or rings, and all but its mean
    // is put back to be judged with the data. The order in use falls to one there, and only there.
    const V roughness = load(pass.parent.roughness + leaf), slope = load(pass.parent.slope + leaf);
    // That ends where the prediction's rounding would pass for signal.
    const V rounding = load(pass.prediction[0] + leaf) * shape_rounding;
    own.distrust =
        roughness /
        ((roughness + common_.slope_allowance * slope + common_.noise_allowance * variance) *
         (1 + rounding * rounding * own.precision));
  }

  // The prediction less its means over the coarsened axes. Along the others the parent blurs
  // nothing.
  void centre_prediction(Index leaf) {
    const int bits = pass_.uncoarsened_bits;
    const float share = float(1 << std::popcount(unsigned(bits))) / size;
    V sums[size];
    for (int j = 0; j < size; ++j) {
      const V value = load(pass_.prediction[j] + leaf);
      sums[j & bits] = (j & bits) == j ? value : sums[j & bits] + value;
    }
    for (int j = 0; j < size; ++j) {
      centred_table_[j] = centred_[j];
      store(centred_[j], load(pass_.prediction[j] + leaf) - sums[j & bits] * share);
    }
  }

  BESOVFIT_INLINE void take_columns(Leaves& own, Index leaf) {
    const LeafPass& pass = pass_;
    const bool is_centred = inner > 1 && pass.uncoarsened_bits;
    if (is_centred) centre_prediction(leaf);
    const LeafPass::Table& shapes = is_centred ? centred_table_ : pass.prediction;
    const Index in_shapes = is_centred ? 0 : leaf;
    const V distrust = own.distrust;
    V level{}, energy{}, pilot_energy{};
    for (int i = 0; i < inner; ++i) {
      V shape[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) shape[o] = load(shapes[o * inner + i] + in_shapes);
      level += sum_of<outer>(shape);
      const auto take = [&](const LeafPass::Table& from, V* to, V& squares) BESOVFIT_INLINE_LAMBDA {
        V v[outer], halves[2] = {};
        BESOVFIT_UNROLL
        for (int o = 0; o < outer; ++o) {
          const V detail = load(from[o * inner + i] + leaf);
          v[o] = detail + distrust * shape[o];
          halves[o % 2] += detail * detail;
        }
        if constexpr (!Rule::has_pilot || Rule::sees_whole_leaf) squares += halves[0] + halves[1];
        Outer::forward(v);
        BESOVFIT_UNROLL
        for (int o = 0; o < outer; ++o) to[o * inner + i] = v[o];
      };
      take(pass.residual, own.data, energy);
      if constexpr (Rule::has_pilot) take(pass.pilot, own.pilot, pilot_energy);
    }
    // A constant over the first row is a constant over the leaf, once Outer is transformed.
    const V mean = level * distrust * (1.f / inner);
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) {
      own.data[i] -= mean;
      if constexpr (Rule::has_pilot) own.pilot[i] -= mean;
    }
    own.energy = energy, own.pilot_energy = pilot_energy;
  }

  BESOVFIT_INLINE void look(Leaves& own, Index leaf) const {
    // What a rule does not use of these is never computed.
    const V to_mean = own.precision * to_mean_, per_noise = own.precision * own.overhang;
    const LeafFacts facts{own.precision, load(pass_.parent.roughness + leaf) * per_noise,
                          load(pass_.parent.slope + leaf) * per_noise, own.energy * to_mean,
                          own.pilot_energy * to_mean};
    if constexpr (Rule::sees_whole_leaf) {
      for (int o = 0; o < outer; ++o)
        Inner::forward(own.data + o * inner), Inner::forward(own.pilot + o * inner);
      rule_.look(facts, own.data, own.pilot, own.stance);
    } else {
      own.stance = rule_.look(facts);
    }
  }

  // Takes each row through Inner, the rule and back.
  BESOVFIT_INLINE void shrink_rows(Leaves& own) const {
    constexpr int row = inner > 1 ? inner : size;
    const auto transformed = [](const V* from, V* v) BESOVFIT_INLINE_LAMBDA {
      BESOVFIT_UNROLL
      for (int i = 0; i < row; ++i) v[i] = from[i];
      if constexpr (!Rule::sees_whole_leaf) Inner::forward(v);
    };
    const auto& stance = own.stance;
    V lost{};
    for (int j = 0; j < size; j += row) {
      V v[row], pilot[row] = {}, losses[row];
      if constexpr (Rule::has_pilot) transformed(own.pilot + j, pilot);
      transformed(own.data + j, v);
      BESOVFIT_UNROLL
      for (int i = 0; i < row; ++i) {
        losses[i] = rule_.loss(stance, j + i, v[i], pilot[i]);
        v[i] = v[i] * noise_.inverse_norm[j + i] * losses[i];
      }
      lost += sum_of<row>(losses);
      Inner::backward(v);
      BESOVFIT_UNROLL
      for (int i = 0; i < row; ++i) own.data[j + i] = v[i];
    }
    own.lost = lost;
  }

  // The fewer coefficients a leaf keeps, the less noise it has, and the more it counts.
  BESOVFIT_INLINE void set_weight(Leaves& own, Index leaf) const {
    const V base = larger(float(size) - own.lost, V{}) + common_.weight_offset;
    V power = base;
    for (int k = 1; k < int(common_.weight_power); ++k) power *= base;
    own.weight = 1 / power;
    if constexpr (Rule::sees_whole_leaf) own.weight *= own.stance.factor;
    store(pass_.weight + leaf, own.weight);
  }

  // Takes what was removed back through Outer, and adds it to the sums under the window.
  BESOVFIT_INLINE void accumulate(const Leaves& own, Index leaf) const {
    const V weight = own.weight;
    const LeafPass& pass = pass_;
    const float* const window = pass.stage->window.data();
    for (int i = 0; i < inner; ++i) {
      V column[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) column[o] = own.data[o * inner + i];
      Outer::backward(column);
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) {
        float* const at = pass.removed[o * inner + i] + leaf;
        store(at, load(at) + column[o] * (weight * window[o * inner + i]));
      }
    }
  }

  const LeafPass& pass_;
  const LaneNoise& noise_;
  const CommonNumbers common_;
  const float least_variance_ = float(pass_.constants->least_leaf_variance);
  const V to_mean_ = 1 / (float(size) * noise_.mean_variance);
  const Rule rule_;
  Leaves leaves_[capacity];
  alignas(V) float centred_[size][lane_count<float>];
  LeafPass::Table centred_table_;
};

template <class Outer, class Inner, template <int> class Rule>
void run(const LeafPass& pass) {
  using Block = LeafBlock<Outer, Inner, Rule>;
  const Index step = Index(pass.noises.size()) * lane_count<float>;
  for (std::size_t k = 0; k < pass.noises.size(); ++k) {
    Block block(pass, pass.noises[k]);
    for (const Range run : pass.leaves) {
      Index first = run.low + Index(k) * lane_count<float>;
      for (Index left = ceil_div(run.high - first, step); left > 0;
           left -= Block::capacity, first += Block::capacity * step)
        block.run(first, step, int(std::min<Index>(left, Block::capacity)));
    }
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
        return run<Outer, Inner, Network>;
      default:
        return imputation_kernel(leaf);
    }
  });
}

}  // namespace besovfit
