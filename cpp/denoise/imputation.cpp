#include "denoise/imputation.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

struct Numbers {
  float taper, steps;  // the prior variance of each term follows, with a mean of one
};

// Multiplies by the prior covariance, whose eigenvectors are the leaf's basis.
template <class Outer, class Inner>
void apply_prior(V* values, const PerTerm& spectrum) {
  constexpr int outer = Outer::size, inner = Inner::size;
  const auto down_columns = [&](auto transform) BESOVFIT_INLINE_LAMBDA {
    for (int i = 0; i < inner; ++i) {
      V v[outer];
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) v[o] = values[o * inner + i];
      transform(v);
      BESOVFIT_UNROLL
      for (int o = 0; o < outer; ++o) values[o * inner + i] = v[o];
    }
  };
  down_columns([](V* v) BESOVFIT_INLINE_LAMBDA { Outer::forward(v); });
  for (int o = 0; o < outer; ++o) {
    V v[inner];
    std::copy_n(values + o * inner, inner, v);
    Inner::forward(v);
    BESOVFIT_UNROLL
    for (int i = 0; i < inner; ++i) v[i] *= spectrum[o * inner + i];
    Inner::backward(v);
    std::copy_n(v, inner, values + o * inner);
  }
  down_columns([](V* v) BESOVFIT_INLINE_LAMBDA { Outer::backward(v); });
}

// With trusts W, prior K and noise N, conjugate gradients solve (W K W + N) a = W y. The fit is
// K W a. Every lane takes the same number of steps, so none depends on its neighbours.
template <class Outer, class Inner>
void impute(const LeafPass& pass) {
  constexpr int size = Outer::size * Inner::size;
  const auto numbers = load_as<Numbers>(pass.stage->numbers.data());
  const PerTerm& window = pass.stage->window;
  PerTerm spectrum;
  for (int j = 0; j < size; ++j)
    spectrum[j] =
        pass.stage->numbers[sizeof numbers / sizeof(float) + j] * pass.noise->inverse_norm[j];

  for (Index leaf = pass.leaves.low; leaf < pass.leaves.high; leaf += lane_count<float>) {
    const V observed = leaf_mean<size>(pass.trust, leaf), one = broadcast(1.f);
    const V weight = (observed + 0.02f) * (observed + 0.02f);
    store(pass.weight + leaf, weight);
    if (!(exceeds(one, observed) & exceeds(observed, V{}))) continue;

    V trust[size], noise[size], left[size], direction[size], smooth[size], fit[size], energy{};
    for (int j = 0; j < size; ++j) {
      trust[j] = load(pass.trust[j] + leaf), left[j] = load(pass.residual[j] + leaf);
      energy += left[j] * left[j];
    }
    // Everything is scaled to a prior variance of one.
    const V law = law_variance<size>(pass, pass.residual, leaf);
    const V signal = energy / (observed * float(size) + 1e-6f) + 1e-12f;
    V scale, norm{};
    for (int lane = 0; lane < lane_count<float>; ++lane) scale[lane] = std::sqrt(signal[lane]);
    const V to_noise = law * pass.noise->mean_variance / signal, to_unit = 1 / scale;
    for (int j = 0; j < size; ++j) {
      noise[j] = smaller(load(pass.variance[j] + leaf) * to_noise, broadcast(1e6f)) + 1e-5f;
      direction[j] = left[j] *= to_unit, fit[j] = V{};
      smooth[j] = trust[j] * direction[j];
      norm += left[j] * left[j];
    }
    for (int step = 1;; ++step) {
      apply_prior<Outer, Inner>(smooth, spectrum);
      V curvature[2] = {}, next[2] = {};
      const auto image = [&](int j) { return trust[j] * smooth[j] + noise[j] * direction[j]; };
      for (int j = 0; j < size; j += 2)
        for (int k = 0; k < 2; ++k) curvature[k] += direction[j + k] * image(j + k);
      const V length = norm / (curvature[0] + curvature[1] + 1e-20f);
      for (int j = 0; j < size; j += 2) {
        for (int k = 0; k < 2; ++k) {
          fit[j + k] += length * smooth[j + k], left[j + k] -= length * image(j + k);
          next[k] += left[j + k] * left[j + k];
        }
      }
      if (step == int(numbers.steps)) break;
      const V turn = (next[0] + next[1]) / (norm + 1e-20f);
      norm = next[0] + next[1];
      for (int j = 0; j < size; ++j) {
        direction[j] = left[j] + turn * direction[j];
        smooth[j] = trust[j] * direction[j];
      }
    }
    // A complete leaf changes nothing, as if its vector had been skipped.
    const V share = observed < one ? weight : 0;
    for (int j = 0; j < size; ++j) {
      float* const at = pass.removed[j] + leaf;
      store(at, load(at) + (load(pass.residual[j] + leaf) - fit[j] * scale) * (share * window[j]));
    }
  }
}

}  // namespace

// On level 0 gaps are typically scattered among fine detail, and cost matters. Above it they are
// coasts, where the difference from the parent is smooth. The numbers are the best round ones on
// generated scenes with both kinds of gap.
ShrinkStage imputation_stage(const Extents& leaf, int level) {
  const bool coarse = level > 0;
  const float decay = coarse ? 0.2f : 0.6f;
  const float floor = coarse ? 1e-4f : 0;
  ShrinkStage stage{
      RuleKind::imputation, {}, {1, coarse ? std::min(24.f, float(leaf.product() + 1)) : 3.f}, {}};
  const int trees = coarse && leaf.product() > 8 ? 4 : 2;
  for (int t = 0; t < trees; ++t) {
    Extents& shift = stage.shifts.emplace_back(leaf);
    for (int a = 0; a < leaf.rank(); ++a)
      shift[a] = t * (a % 2 ? 1 : trees - 1) % trees * leaf[a] / trees;
  }
  std::vector<float> prior;
  float sum = 0;
  for_each_index(leaf, [&](const Extents& term) {
    float degree = 0;
    for (int a = 0; a < leaf.rank(); ++a)
      degree += leaf[a] == 8 ? float(term[a]) : 6.f * float(term[a]) / float(leaf[a]);
    sum += prior.emplace_back(std::pow(decay, degree) + floor);
  });
  for (const float variance : prior) stage.numbers.push_back(variance * float(prior.size()) / sum);
  return stage;
}

LeafKernel imputation_kernel(const Extents& leaf) {
  return with_leaf_transforms(leaf, []<class Outer, class Inner>(Outer, Inner) -> LeafKernel {
    return impute<Outer, Inner>;
  });
}

}  // namespace besovfit
