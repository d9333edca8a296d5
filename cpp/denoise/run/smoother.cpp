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

// A matrix of `Rows`, column by column, times a vector. In this order the sums fill the lanes.
template <int Rows, class Table, class Vector>
Column<Rows> times(const Table& table, const Vector& vector) {
  Column<Rows> sum = Column<Rows>::Zero();
  for (Index k = 0; k < vector.size(); ++k) sum += Column<Rows>::Map(&table[k * Rows]) * vector[k];
  return sum;
}

// From a table of `SmoothLevel`.
Signal combined(const std::vector<double>& table, const Column<terms>& coefficients) {
  const Index n = Index(table.size()) / terms;
  return Eigen::Matrix<double, Eigen::Dynamic, terms>::Map(table.data(), n, terms)
      .lazyProduct(coefficients);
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
  Column<terms> parts = times<terms>(model.basis, samples);
  Column<curved + 1> squares;
  squares << parts.tail<curved>().cwiseAbs2(),
      std::max(samples.square().sum() - parts.squaredNorm(), 0.0);
  const Column<rough_processes> rough_scores = times<rough_processes>(model.rough_gains, squares) -
                                               matrix<rough_processes>(model.rough_prices);
  Eigen::Matrix<double, most_modes, lengths> modes;
  Eigen::Matrix<double, sizes, lengths> scores;
  for (int k = 0; k < lengths; ++k) {
    const SmoothModel::Length& length = model.smooth[k];
    modes.col(k) = times<most_modes>(length.to_modes, parts.tail<curved>());
    scores.col(k) =
        times<sizes>(length.gains, modes.col(k).cwiseAbs2().eval()) - matrix<sizes>(length.prices);
  }

  if (scores.maxCoeff() - rough_scores.maxCoeff() < 2 * std::log(least_chance / rough_processes))
    return {};  // which spares most signals the rest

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
    const Column<most_modes> gains =
        matrix<sizes>(length.gains).transpose().lazyProduct(weights.col(k));
    mean += times<curved>(length.to_terms, gains.cwiseProduct(modes.col(k)).eval());
  }
  parts.tail<curved>() = mean / weights.sum();
  parts.head<line>() = (matrix<line>(model.to_line) * parts).eval();
  return Posterior{parts, chance,
                   squares.tail<terms + 1 - cubic>().sum() / (model.observed - cubic)};
}

// Making one costs as much as all the rest of a short signal, and the items of a batch often have
// the same gaps. So a thread keeps its last.
const SmoothModel& weighted_model(const SmoothLevel& plan, const Signal& precisions) {
  thread_local std::vector<double> of_values, of_precisions;
  thread_local std::optional<SmoothModel> model;
  if (!model || of_values != plan.values ||
      !std::ranges::equal(of_precisions, std::span(precisions.data(), precisions.size()))) {
    model.reset();
    of_values = plan.values, of_precisions.assign(precisions.begin(), precisions.end());
    model.emplace(of_values, of_precisions, plan.is_periodic);
  }
  return *model;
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
  Signal variances = Signal::Ones(n), precisions = Signal::Map(plan.shares.data(), n);
  if (level.variances) variances = of_item(*level.variances, item).template cast<double>();
  const double mean_variance = variances.mean();
  const double unit = job.unit(plan.level, item) *
                      std::sqrt(mean_variance * noise.inverse_norm[0] / noise.to_square[0]);
  if (!(unit > std::numeric_limits<T>::min())) return;

  if (job.weighted)
    precisions *= of_item(level.samples, item, sample_layer::precision).template cast<double>();
  const bool counts_all = !job.weighted && !plan.is_periodic;
  if (!counts_all && double((precisions > 0).count()) < constants.fewest_smoothed) return;
  const SmoothModel& model = job.weighted ? weighted_model(plan, precisions) : plan.unweighted;
  auto result = of_item(level.estimate, item);
  const double datum = job.datums[item];
  const Signal samples =
      (of_item(level.samples, item).template cast<double>() - datum) * (1 / unit);
  const Signal estimate = (result.template cast<double>() - datum) * (1 / unit);
  const auto found = posterior(model, counts_all ? samples : Signal(samples * precisions.sqrt()),
                               constants.least_smooth_chance);
  if (!found) return;
  const auto& [coefficients, chance, off_cubic] = *found;

  // A peak that the leaves have kept may be too faint to sway the likelihood of the whole.
  const Signal change = combined(plan.values, coefficients) - estimate;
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
  const Signal own = unit * combined(plan.derivatives, coefficients);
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
