#include "noise/judge.hpp"

#include <Eigen/Core>
#include <stdexcept>

#include "base/contraction.hpp"
#include "noise/evidence.hpp"

namespace besovfit {
namespace {

using Matrix = Eigen::Map<const Eigen::MatrixXf>;
constexpr int widest_layer = 256;
using Vector = Eigen::Matrix<float, Eigen::Dynamic, 1, 0, widest_layer>;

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

Vector through_layer(const std::vector<float>& layer, const float* values, Index count) {
  const Index outputs = Index(layer.size()) / (count + 1);
  if (outputs > widest_layer || outputs * (count + 1) != Index(layer.size()))
    throw std::invalid_argument("a layer of the noise's network does not suit its inputs");
  const Matrix matrix(layer.data(), outputs, count + 1);
  Vector result = matrix.col(count);
  result.noalias() += matrix.leftCols(count) * Eigen::Map<const Eigen::VectorXf>(values, count);
  return result;
}

Vector through_network(const Judge::Layers& layers, const std::vector<float>& inputs) {
  Vector values = through_layer(layers.at(0), inputs.data(), Index(inputs.size()));
  for (std::size_t k = 1; k < layers.size(); ++k) {
    const Vector rectified = values.cwiseMax(0);
    values = through_layer(layers[k], rectified.data(), rectified.size());
  }
  return values;
}

float voted_level(const Vector& out, const Evidence& evidence) {
  using Votes = Eigen::Array<float, Evidence::white_count, 1>;
  const Votes votes = (out.head<white>().array() - out.head<white>().maxCoeff()).exp();
  return (votes * Votes(evidence.white_levels.data())).sum() / votes.sum();
}

// In bits, below the level that the votes give.
constexpr double no_level = -6, doubtful_level = -4.5;

// The training's share begins at -1. The first tenth changes no result, but would give the noise a
// structure to no purpose, and cost a batch its vector lanes.
double share(double output) { return ramp(output, -0.8, 1); }

// The most likely mixture for these variances, by multiplicative steps, which keep it positive.
// `spread` is how far the start lies from white noise.
Eigen::VectorXf mixture_for(const Matrix& spectra, const Eigen::ArrayXf& variances,
                            const Eigen::ArrayXf& weights, float spread) {
  constexpr int steps = 80;
  // The engine takes no term to have less of the variance than this.
  const Eigen::ArrayXf wanted = variances + 1e-4f * variances.mean();
  Eigen::VectorXf mixture =
      Eigen::VectorXf::Constant(spectra.cols(), spread / float(spectra.cols()));
  mixture[0] = 1;
  Eigen::VectorXf fitted(wanted.size()), excess = fitted, up = mixture, down = mixture;
  for (int step = 0; step < steps; ++step) {
    fitted.noalias() = spectra * mixture;
    excess = weights / fitted.array();
    down.noalias() = spectra.transpose() * excess;
    excess.array() *= wanted / fitted.array();
    up.noalias() = spectra.transpose() * excess;
    mixture.array() *= up.array() / down.array();
  }
  return mixture;
}

}  // namespace

Judgement judged(const Judge& judge, const Evidence& evidence, int axes, double colour_odds) {
  const Bands& leaf = Bands::of(axes);
  const Index band_count = leaf.levels * leaf.count;
  constexpr auto unsuited = "the noise's network does not suit the leaves' bands";
  if (judge.networks.empty() || judge.spectra.size() % (band_count + 1))
    throw std::invalid_argument(unsuited);
  // Each network's votes are counted by themselves. The mean of their logarithms would elect a
  // level that none of them favours, if only all find it possible.
  Vector out = Vector::Zero(bands + band_count);
  float voted = 0;
  for (const Judge::Layers& network : judge.networks) {
    const Vector own = through_network(network, evidence.inputs);
    if (own.size() != out.size()) throw std::invalid_argument(unsuited);
    out += own, voted += voted_level(own, evidence);
  }
  out /= float(judge.networks.size()), voted /= float(judge.networks.size());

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
  const Matrix spectra(judge.spectra.data(), band_count + 1,
                       Index(judge.spectra.size()) / (band_count + 1));
  const Eigen::VectorXf mixture =
      mixture_for(spectra, variances, weights, coloured * variances.mean());
  judgement.variance *= mixture.sum();
  for (const float part : mixture) judgement.mixture.push_back(part / double(mixture.sum()));
  return judgement;
}

std::vector<double> correlation_of(const Judge& judge, std::vector<double> mixture, int axes) {
  for (int a = 0; a < axes; ++a) mixture = last_axis_to_front(mixture, judge.atoms, judge.lags);
  const double at_zero = mixture[0];
  for (double& value : mixture) value = std::clamp(value / at_zero, -1.0, 1.0);
  return mixture;
}

}  // namespace besovfit
