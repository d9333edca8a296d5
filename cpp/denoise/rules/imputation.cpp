// The first stage of a weighted job: least squares on what each leaf observed.
//
// A leaf's difference from its parent is fitted to the observed samples, with a penalty that
// grows with the degree. Where they say little, the fit falls back on the parent. The later stages
// read it in place of the missing samples, and so meet no edge at a gap.
#include "denoise/rules/leaf_pass.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// Added to a divisor that is zero once a lane is solved.
constexpr float tiny = 1e-20f;

// With trusts W, prior K and noise N, a solves (W K W + N) a = W y, and the fit is K W a.
template <int Size>
struct System {
  V trust[Size], noise[Size];
  V left[Size];  // W y, which a solver may overwrite
  V fit[Size];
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

// A few steps of conjugate gradients. Every lane takes as many, so none depends on its neighbours.
template <class Outer, class Inner, int Size>
void solve_roughly(System<Size>& system, const PerTerm& spectrum, int steps) {
  auto& [trust, noise, left, fit] = system;
  V direction[Size], smooth[Size], norm{};
  for (int j = 0; j < Size; ++j) {
    direction[j] = left[j], fit[j] = V{};
    smooth[j] = trust[j] * direction[j];
    norm += left[j] * left[j];
  }
  for (int step = 1;; ++step) {
    apply_prior<Outer, Inner>(smooth, spectrum);
    V curvature[2] = {}, next[2] = {};
    const auto image = [&](int j) {
      return system.trust[j] * smooth[j] + system.noise[j] * direction[j];
    };
    for (int j = 0; j < Size; j += 2)
      for (int k = 0; k < 2; ++k) curvature[k] += direction[j + k] * image(j + k);
    const V length = norm / (curvature[0] + curvature[1] + tiny);
    for (int j = 0; j < Size; j += 2) {
      for (int k = 0; k < 2; ++k) {
        fit[j + k] += length * smooth[j + k], left[j + k] -= length * image(j + k);
        next[k] += left[j + k] * left[j + k];
      }
    }
    if (step == steps) return;
    const V turn = (next[0] + next[1]) / (norm + tiny);
    norm = next[0] + next[1];
    for (int j = 0; j < Size; ++j) {
      direction[j] = left[j] + turn * direction[j];
      smooth[j] = trust[j] * direction[j];
    }
  }
}

// By the factorisation L D L^T. Under a steep prior conjugate gradients need dozens of steps, and
// those magnify the data's rounding until it moves the result by a good part of the noise.
template <int Size>
void solve_exactly(System<Size>& system, const float* prior) {
  constexpr int block = 8;  // rows that are made together, from one reading of those above
  auto& [trust, noise, left, fit] = system;
  V lower[Size * (Size - 1) / 2], inverse[Size];  // L below its diagonal, and 1 / D
  const auto row = [&](int i) { return lower + i * (i - 1) / 2; };
  for (int first = 0; first < Size; first += block) {
    V scaled[Size][block];  // these rows of L D, by column
    for (int j = 0; j < first + block; ++j) {
      V sums[block];
      BESOVFIT_UNROLL
      for (int b = 0; b < block; ++b)
        sums[b] = trust[first + b] * trust[j] * prior[j * Size + first + b];
      for (int k = 0; k < j; ++k) {
        BESOVFIT_UNROLL
        for (int b = 0; b < block; ++b) sums[b] -= scaled[k][b] * row(j)[k];
      }
      std::copy_n(sums, block, scaled[j]);
      // A pivot is at least the noise, but for rounding.
      if (j >= first) inverse[j] = 1 / (larger(scaled[j][j - first], V{}) + noise[j]);
      for (int b = std::max(j + 1 - first, 0); b < block; ++b)
        row(first + b)[j] = scaled[j][b] * inverse[j];
    }
  }
  for (int i = 0; i < Size; ++i) {
    V sum = left[i];
    for (int k = 0; k < i; ++k) sum -= row(i)[k] * left[k];
    left[i] = sum;
  }
  for (int i = 0; i < Size; ++i) left[i] *= inverse[i], fit[i] = V{};
  for (int i = Size - 1; i >= 0; --i) {
    const V solved = left[i], trusted = trust[i] * solved;
    for (int k = 0; k < i; ++k) left[k] -= row(i)[k] * solved;
    for (int j = 0; j < Size; ++j) fit[j] += prior[i * Size + j] * trusted;
  }
}

template <class Outer, class Inner>
void impute(const LeafPass& pass) {
  constexpr int size = Outer::size * Inner::size;
  const ImputationNumbers& numbers = std::get<ImputationNumbers>(pass.stage->numbers);
  const int steps = numbers.solver_steps;
  const float* const prior = numbers.prior.data();
  const Constants& constants = *pass.constants;
  const float offset = float(constants.imputing_weight_offset),
              least_observed = float(constants.least_observed),
              least_signal = float(constants.least_prior_variance),
              least_noise = float(constants.least_imputing_noise);
  const V most_noise = broadcast(float(constants.most_imputing_noise));
  const PerTerm& window = pass.stage->window;
  PerTerm spectrum;
  for (int j = 0; steps && j < size; ++j) spectrum[j] = prior[j] * pass.noises[0].inverse_norm[j];

  const auto fit = [&](Index leaf) {
    const V observed = leaf_mean<size>(pass.trust, leaf), one = broadcast(1.f);
    const V weight = (observed + offset) * (observed + offset);
    store(pass.weight + leaf, weight);
    if (!(exceeds(one, observed) & exceeds(observed, V{}))) return;

    System<size> system;
    V energy{};
    for (int j = 0; j < size; ++j) {
      system.trust[j] = load(pass.trust[j] + leaf), system.left[j] = load(pass.residual[j] + leaf);
      energy += system.left[j] * system.left[j];
    }
    // Everything is scaled to a prior variance of one.
    const LaneNoise& noise = pass.noises[leaf / lane_count<float> % Index(pass.noises.size())];
    const V law = leaf_variance<size>(pass, pass.residual, leaf);
    const V signal = energy / (observed * float(size) + least_observed) + least_signal;
    const V scale = square_root(signal);
    const V to_noise = law * noise.mean_variance / signal, to_unit = 1 / scale;
    for (int j = 0; j < size; ++j) {
      system.noise[j] = smaller(load(pass.variance[j] + leaf) * to_noise, most_noise) + least_noise;
      system.left[j] *= to_unit;
    }
    steps ? solve_roughly<Outer, Inner>(system, spectrum, steps) : solve_exactly(system, prior);
    // A complete leaf changes nothing, as if its vector had been skipped.
    const V share = observed < one ? weight : 0;
    for (int j = 0; j < size; ++j) {
      float* const at = pass.removed[j] + leaf;
      const V misfit = load(pass.residual[j] + leaf) - system.fit[j] * scale;
      store(at, load(at) + misfit * (share * window[j]));
    }
  };
  for (const Range run : pass.leaves)
    for (Index leaf = run.low; leaf < run.high; leaf += lane_count<float>) fit(leaf);
}

}  // namespace

LeafKernel imputation_kernel(const Extents& leaf) {
  return with_leaf_transforms(leaf, []<class Outer, class Inner>(Outer, Inner) -> LeafKernel {
    return impute<Outer, Inner>;
  });
}

}  // namespace besovfit
