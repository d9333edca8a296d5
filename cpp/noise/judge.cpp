#include "noise/judge.hpp"

#include <Eigen/Core>
#include <stdexcept>

#include "base/contraction.hpp"
#include "base/thread_memory.hpp"
#include "noise/evidence.hpp"

namespace besovfit {
namespace {

// The network's outputs: a vote for each of the white levels, then these, then one for each band.
enum Output {
  white = Evidence::white_count,
  colour,
  evenness,
  law,
  field,
  presence,
  tails,
  rounding,
  bands
};

// Both arrays have a row for each of `count` items.
void through_network(const std::vector<Layer>& layers, Index count,
                     const std::vector<float>& inputs, std::vector<float>& values) {
  auto& before = of_this_thread<std::vector<float>>([] {});
  for (std::size_t k = 0; k < layers.size(); ++k) {
    std::swap(before, values);
    values.resize(count * layers[k].pitch());
    layers[k].multiply((k ? before : inputs).data(), k ? layers[k - 1].pitch() : layers[k].inputs(),
                       count, k + 1 < layers.size() ? 0 : -INFINITY, values.data());
  }
}

float voted_level(const float* out, const Evidence& evidence) {
  using Votes = Eigen::Array<float, 16, 1>;  // whole vectors, in which exp is quick
  Votes votes = Votes::Zero();
  votes.head<white>() =
      Eigen::Array<float, white, 1>::Map(out) - *std::max_element(out, out + white);
  votes = votes.exp();
  return std::inner_product(&votes[0], &votes[white], evidence.white_levels.begin(), 0.f) /
         votes.head<white>().sum();
}

// In bits, below the level that the votes give.
constexpr double no_level = -6, doubtful_level = -4.5;

// The training's share begins at -1. The first tenth changes no result, but would give the noise a
// structure to no purpose, and cost a batch its vector lanes.
double share(double output) { return ramp(output, -0.8, 1); }

// The most likely mixture for these variances, by multiplicative steps, which keep it positive.
// `spread` is how far the start lies from white noise.
Eigen::VectorXf mixture_for(const Judge& judge, const Eigen::ArrayXf& variances,
                            const Eigen::ArrayXf& weights, float spread) {
  constexpr int steps = 80;
  // The engine takes no term to have less of the variance than this.
  const Eigen::ArrayXf wanted = variances + 1e-4f * variances.mean();
  const Index bands = wanted.size(), products = judge.to_bands.inputs(),
              pitch = judge.to_products.pitch();
  Eigen::VectorXf mixture = Eigen::VectorXf::Constant(products, spread / float(products));
  mixture[0] = 1;
  Eigen::ArrayXf fitted(judge.to_bands.pitch()), excess(2 * bands), sums(2 * pitch);
  for (int step = 0; step < steps; ++step) {
    judge.to_bands.multiply(mixture.data(), 0, 1, 0, fitted.data());
    for (Index b = 0; b < bands; ++b) {
      const float inverse = 1 / fitted[b];
      excess[b] = weights[b] * inverse,
      excess[bands + b] = weights[b] * inverse * (wanted[b] * inverse);
    }
    judge.to_products.multiply(excess.data(), bands, 2, 0, sums.data());
    mixture.array() *= sums.segment(pitch, products) / sums.head(products);
  }
  return mixture;
}

// From the mean of the networks' outputs, and of the levels that they vote for.
Judgement judgement_of(const Judge& judge, const Evidence& evidence, const float* out, float voted,
                       double colour_odds) {
  const Bands& leaf = Bands::of(evidence.axes);
  const Index band_count = leaf.levels * leaf.count;
  const float coloured = float(share(out[colour] + colour_odds));
  // Colour that shows, but is denied on other evidence, is signal. White noise lies below it.
  const float denied = std::max(float(share(out[colour])) - coloured, 0.f);
  const float lowest = std::min(std::ranges::min(evidence.white_levels), voted + out[white]);
  const float white_level = std::lerp(voted + out[white], lowest, denied);
  // A level far below all that was measured only says that the network cannot tell.
  const double present = share(out[presence] + std::max(colour_odds, 0.0)) *
                         std::max<double>(ramp(out[white], no_level, doubtful_level), coloured);
  Judgement judgement{.variance = std::exp2(white_level) * present * present,
                      .colour_share = coloured,
                      .law_share = share(out[law]),
                      .field_share = share(out[field]),
                      .rounding_share = share(out[rounding]),
                      .tails = std::max(out[tails], 0.f) * out[tails],
                      .mixture = {}};
  if (coloured == 0 || present == 0) return judgement;

  // Below the lowest band that was measured, the spectrum is taken to be level.
  Eigen::ArrayXf variances = Eigen::ArrayXf::Zero(band_count + 1), weights = variances;
  const float even = float(share(out[evenness]));
  for (int level = 0, at = 0; level < evidence.levels; ++level) {
    for (int b = 0; b < leaf.count; ++b, ++at) {
      const float floor = std::lerp(evidence.varying[level][b], evidence.even[level][b], even);
      variances[at] = std::exp2(coloured * (floor + out[bands + at] - white_level));
      weights[at] = 1;
    }
    variances[band_count] = variances[at - leaf.count], weights[band_count] = 1;
  }
  const Eigen::VectorXf mixture =
      mixture_for(judge, variances, weights, coloured * variances.mean());
  judgement.variance *= mixture.sum();
  for (const float part : mixture) judgement.mixture.push_back(part / double(mixture.sum()));
  return judgement;
}

}  // namespace

std::vector<Judgement> judged(const Judge& judge, std::span<const Evidence> evidence,
                              std::span<const double> colour_odds) {
  const Index count = Index(evidence.size());
  if (count == 0) return {};
  const Bands& leaf = Bands::of(evidence[0].axes);
  const Index band_count = leaf.levels * leaf.count;
  auto& [inputs, own, out] = of_this_thread<std::array<std::vector<float>, 3>>([] {});
  inputs.clear();
  for (const Evidence& each : evidence)
    inputs.insert(inputs.end(), each.inputs.begin(), each.inputs.end());
  const Layer &first = judge.networks.at(0).front(), &last = judge.networks[0].back();
  if (first.inputs() * count != Index(inputs.size()) || last.outputs() != bands + band_count ||
      judge.to_bands.outputs() != band_count + 1)
    throw std::invalid_argument("the noise's network does not suit the evidence");

  // Each network's votes are counted by themselves. The mean of their logarithms would elect a
  // level that none of them favours, if only all find it possible.
  const float share = 1 / float(judge.networks.size());
  std::vector<float> voted(count);
  out.assign(count * last.pitch(), 0);
  for (const std::vector<Layer>& network : judge.networks) {
    through_network(network, count, inputs, own);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += share * own[i];
    for (Index k = 0; k < count; ++k)
      voted[k] += share * voted_level(&own[k * last.pitch()], evidence[k]);
  }
  std::vector<Judgement> judgements;
  judgements.reserve(count);
  for (Index k = 0; k < count; ++k)
    judgements.push_back(
        judgement_of(judge, evidence[k], &out[k * last.pitch()], voted[k], colour_odds[k]));
  return judgements;
}

std::vector<double> correlation_of(const Judge& judge, std::vector<double> mixture, int axes) {
  for (int a = 0; a < axes; ++a) mixture = last_axis_to_front(mixture, judge.atoms, judge.lags);
  const double at_zero = mixture[0];
  for (double& value : mixture) value = std::clamp(value / at_zero, -1.0, 1.0);
  return mixture;
}

}  // namespace besovfit
