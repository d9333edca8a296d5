#include "denoise/run/smoother.hpp"

#include <Eigen/Core>
#include <optional>

namespace besovfit {
namespace {

constexpr int terms = SmoothModel::terms, line = SmoothModel::line, curved = SmoothModel::curved,
              sizes = SmoothModel::sizes, lengths = SmoothModel::lengths,
              most_modes = SmoothModel::most_modes;
using Signal = Eigen::Array<double, Eigen::Dynamic, 1, 0, SmoothLevel::most_samples>;
template <int Rows>
using Column = Eigen::Matrix<double, Rows, 1>;

template <int Rows, std::size_t Size>
auto matrix(const std::array<double, Size>& table) {
  return Eigen::Matrix<double, Rows, Size / Rows>::Map(table.data());
}

auto by_sample(const std::vector<double>& table) {
  return Eigen::Matrix<double, Eigen::Dynamic, terms>::Map(table.data(),
                                                           Index(table.size()) / terms, terms);
}

// One item's samples in a layer.
template <class T>
auto of_item(const Patch<T>& patch, Index item, Index layer = 0) {
  using Strided = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>, 0, Eigen::InnerStride<>>;
  return Strided(patch.layer(layer) + item, patch.box.size[1],
                 Eigen::InnerStride<>(patch.stride[1]));
}

struct Posterior {
  Column<terms> coefficients;
  double chance;     // that the process is a smooth one
  double off_cubic;  // the mean square that a cubic leaves
};

// Of samples in units of their noise. Beforehand smooth and rough are equally likely, and so are
// all the processes of either sort. Nothing, if the chance is below `least_chance`.
std::optional<Posterior> posterior(const SmoothModel& model, const Signal& samples,
                                   double least_chance) {
  constexpr int rough_processes = SmoothModel::rough_processes, cubic = SmoothModel::cubic;
  Column<terms> parts = by_sample(model.basis).transpose().lazyProduct(samples.matrix());
  Column<curved + 1> squares;
  squares << parts.tail<curved>().cwiseAbs2(),
      (samples.matrix() - by_sample(model.basis).lazyProduct(parts)).squaredNorm();
  const Column<rough_processes> rough_scores =
      matrix<rough_processes>(model.rough_gains).lazyProduct(squares) -
      matrix<rough_processes>(model.rough_prices);
  Eigen::Matrix<double, most_modes, lengths> modes;
  Eigen::Matrix<double, sizes, lengths> scores;
  for (int k = 0; k < lengths; ++k) {
    const SmoothModel::Length& length = model.smooth[k];
    modes.col(k) = matrix<most_modes>(length.to_modes).lazyProduct(parts.tail<curved>());
    const Column<most_modes> of_modes = modes.col(k).cwiseAbs2();
    scores.col(k) =
        matrix<sizes>(length.gains).lazyProduct(of_modes) - matrix<sizes>(length.prices);
  }

  // The floor is far above the smallest doubles, with which a processor is slow.
  const double best = std::max(scores.maxCoeff(), rough_scores.maxCoeff());
  const auto likelihoods = [&](const auto& twice_logs) {
    return ((twice_logs.array() - best) / 2).max(-100.0).exp().matrix().eval();
  };
  const auto weights = likelihoods(scores);
  const double chance = weights.mean() / (weights.mean() + likelihoods(rough_scores).mean());
  if (!(chance > least_chance)) return {};

  Column<curved> mean = Column<curved>::Zero();
  for (int k = 0; k < lengths; ++k) {
    const SmoothModel::Length& length = model.smooth[k];
    const Column<most_modes> kept = matrix<sizes>(length.gains)
                                        .transpose()
                                        .lazyProduct(weights.col(k))
                                        .cwiseProduct(modes.col(k));
    mean += matrix<curved>(length.to_terms).lazyProduct(kept);
  }
  parts.tail<curved>() = mean / weights.sum();
  parts.head<line>() = (matrix<line>(model.to_line) * parts).eval();
  return Posterior{parts, chance,
                   squares.tail<terms + 1 - cubic>().sum() / (model.observed - cubic)};
}

// 1 up to half the limit, and 0 from the limit on.
double within(double value, double limit) { return std::clamp(2 - 2 * value / limit, 0.0, 1.0); }

template <class T>
void smooth_item(const Job& job, const SmoothedLevel<T>& level, Index item) {
  const SmoothLevel& plan = *job.plan.smooth_level();
  const Constants& constants = job.plan.constants();
  const Index n = level.estimate.box.size[1];
  // The terms are slow, so their noise is that of a leaf's mean.
  const LevelNoise& noise = job.level_noises[plan.level];
  Signal variances = Signal::Ones(n), precisions = Signal::Ones(n);
  if (level.variances) variances = of_item(*level.variances, item).template cast<double>();
  const double mean_variance = variances.mean();
  const double unit = job.unit(plan.level, item) *
                      std::sqrt(mean_variance * noise.inverse_norm[0] / noise.to_square[0]);
  if (!(unit > std::numeric_limits<T>::min())) return;

  std::optional<SmoothModel> weighted;
  if (job.weighted) {
    precisions = of_item(level.samples, item, sample_layer::precision).template cast<double>();
    if (double((precisions > 0).count()) < constants.fewest_smoothed) return;
    weighted.emplace(plan.values, std::span(precisions.data(), n));
  }
  const SmoothModel& model = weighted ? *weighted : plan.unweighted;
  auto result = of_item(level.estimate, item);
  const double datum = job.datums[item];
  const Signal samples =
      (of_item(level.samples, item).template cast<double>() - datum) * (1 / unit);
  const Signal estimate = (result.template cast<double>() - datum) * (1 / unit);
  const auto found = posterior(model, weighted ? Signal(samples * precisions.sqrt()) : samples,
                               constants.least_smooth_chance);
  if (!found) return;
  const auto& [coefficients, chance, off_cubic] = *found;

  // A peak that the leaves have kept may be too faint to sway the likelihood of the whole.
  const Signal change = by_sample(plan.values).lazyProduct(coefficients).array() - estimate;
  const double misfit =
      (change * (change - 2 * (samples - estimate)) * precisions / variances).sum() * mean_variance;
  const double share = (chance - constants.least_smooth_chance) *
                       within(misfit, constants.most_smooth_misfit) *
                       within(model.leverage, constants.most_smooth_leverage) *
                       (1 - within(off_cubic, constants.exact_cubic));
  if (!(share > 0)) return;
  result += (share * unit * change).template cast<T>();
  if (!level.derivative) return;
  auto derivative = of_item(*level.derivative, item);
  const Signal own = unit * by_sample(plan.derivatives).lazyProduct(coefficients).array();
  derivative += (share * (own - derivative.template cast<double>())).template cast<T>();
}

}  // namespace

template <class T>
void smooth_whole(const Job& job, const SmoothedLevel<T>& level) {
  const bool is_finest = job.plan.smooth_level()->level == 0;
  for (Index item = 0; item < Index(job.laws.size()) && !job.noiseless; ++item) {
    // These bind the estimate to single samples, and no finer level follows that would see to it.
    const NoiseLaw& law = job.laws[item];
    if (!is_finest || !(law.has_flat() || law.has_speckle())) smooth_item(job, level, item);
  }
}

template void smooth_whole(const Job&, const SmoothedLevel<float>&);
template void smooth_whole(const Job&, const SmoothedLevel<double>&);

}  // namespace besovfit
