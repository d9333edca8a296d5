#include "denoise/plan/plan.hpp"

#include <stdexcept>

#include "base/contraction.hpp"
#include "basis/leaf_basis.hpp"

namespace besovfit {
namespace {

// Mirroring repeats noise: some coefficients get up to twice the variance, and others none.
float mirrored_variance(Index n, Index start, const DegreeMatrix& values, Index side) {
  DegreeMatrix folded = DegreeMatrix::Zero();
  const Index first = mirrored({start, start + side}, n).low;
  for (int x = 0; x < side; ++x) folded.row(mirrored(start + x, n) - first) += values.row(x);
  const auto variances = folded.colwise().squaredNorm().eval();
  return float(variances.squaredNorm() / variances.sum());
}

// As (lag, degree): each polynomial of a leaf times itself moved either way by that lag of level 0.
// There it is a staircase with steps of `width`, so this is linear between whole steps.
Eigen::MatrixXd overlaps(Index side, Index width, Index lags) {
  const DegreeMatrix values = leaf_values(side);
  DegreeMatrix at_steps = DegreeMatrix::Zero();
  for (Index steps = 0; steps < side; ++steps)
    for (Index x = 0; x + steps < side; ++x)
      at_steps.row(steps) += values.row(x).cwiseProduct(values.row(x + steps));
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(lags, max_order);
  for (Index lag = 0; lag < std::min(lags, side * width); ++lag) {
    const Index steps = lag / width;
    const double t = double(lag % width) / double(width), both_ways = lag ? 2 : 1;
    result.row(lag) = both_ways * (1 - t) * at_steps.row(steps);
    if (steps + 1 < side) result.row(lag) += both_ways * t * at_steps.row(steps + 1);
  }
  return result;
}

// All but what depends on the noise's colour. `size` is the level's number of samples.
LevelNoise colourless(const Extents& leaf, Index size, const Constants& constants) {
  LevelNoise noise{};
  for (Index j = 0; j < leaf.product(); ++j) {
    const Extents term = leaf.unravel(j);
    double norm = 1;
    for (int a = 0; a < leaf.rank(); ++a) norm *= leaf_inverse_norm(int(leaf[a]), int(term[a]));
    noise.inverse_norm[j] = float(norm);
  }
  noise.log_size = std::log(double(size));
  noise.log_size +=
      constants.large_log_size_boost * std::max(noise.log_size - constants.large_log_size, 0.0);
  noise.universal =
      float(std::max(constants.universal_slope * noise.log_size - constants.universal_offset, 0.0));
  return noise;
}

// On average over the axes.
double unevenness(const Rung& rung) {
  double sum = 0, axes = 0;
  for (int a = 0; a < rung.shape.rank(); ++a)
    sum += rung.cells[a] ? rung.cells[a]->unevenness() : 0, axes += rung.shape[a] > 1;
  return sum / std::max(axes, 1.0);
}

// The finest level of a signal that is small enough.
std::optional<SmoothLevel> smooth_level_of(const Ladder& ladder) {
  if (!ladder.geometry().smooths_whole) return {};
  const double period = ladder.geometry().period;
  const Index least = SmoothLevel::least_samples * (period ? 2 : 1);
  int level = 0;
  while (ladder.shape(level)[1] >= least * ladder.geometry().factors[1]) ++level;
  const Rung& rung = ladder[level];
  return SmoothLevel(level,
                     rung.cells[1] ? *rung.cells[1] : Cells::even(rung.shape[1], rung.widths[1]),
                     ladder.differentiates() ? int(ladder.derivative()[1]) : 0, period,
                     period / double(rung.widths[1]));
}

}  // namespace

Plan::Plan(const Ladder& ladder, const Constants& constants, const Stages& stages,
           const Stages& small_stages, bool removes_outliers, bool imputes)
    : ladder_(ladder),
      constants_(constants),
      spike_rule_(ladder.shape(0), constants, removes_outliers, ladder.differentiates()),
      spot_rule_(ladder.shape(0), ladder.geometry().leaf, constants, ladder.differentiates()),
      smooth_level_(smooth_level_of(ladder)),
      given_stages_{stages, small_stages},
      overhangs_(ladder.copy_level()) {
  for (int level = 0; level < ladder.copy_level(); ++level) {
    const bool is_small = level > 0 && ladder.shape(level).product() < Index(constants.small_level);
    Stages here = is_small || ladder[level].is_last() ? small_stages : stages;
    if (here.empty() || here[0].kind != RuleKind::firm)
      throw std::invalid_argument("stages must begin with the firm rule, which needs no pilot");
    const double factor = 1 + constants.uneven_slope_allowance * unevenness(ladder[level]);
    for (ShrinkStage& stage : here) stage.common.slope_allowance *= float(factor);
    if (imputes)  // alike on all levels from 2 on
      here.insert(here.begin(),
                  level > 2 ? stages_[2][0] : imputation_stage(leaf(), level, constants));
    stages_.push_back(std::move(here));
  }
  for (int level = 0; level < ladder.copy_level(); ++level) {
    white_noises_.push_back(colourless(leaf(), ladder.shape(level).product(), constants));
    set_variances(white_noises_.back(), std::vector<double>(leaf().product(), 1));
  }
  for (int a = 0; a < axes(); ++a) {
    const Index side = leaf()[a];
    const DegreeMatrix values = leaf_values(side);
    for (int level = 0; level < ladder_.copy_level(); ++level) {
      // The mirrored array has period 2n. A long axis stands in as one of two leaves.
      const Index n = std::min(ladder_.shape(level)[a], 2 * side);
      for (Index start = 0; start < 2 * n; ++start)
        overhangs_[level][a].push_back(mirrored_variance(n, start, values, side));
    }
  }
}

const Plan& Plan::weighted() const {
  std::call_once(weighted_made_, [&] {
    weighted_ = std::make_unique<Plan>(ladder_, constants_, given_stages_[0], given_stages_[1],
                                       spike_rule_.largest_cluster > 0, true);
  });
  return *weighted_;
}

float Plan::overhang(int level, int axis, Index start) const {
  const Index n = ladder_.shape(level)[axis], side = leaf()[axis];
  const std::vector<float>& table = overhangs_[level][axis];
  if (n <= 2 * side) return table[modulo(start, 2 * n)];
  if (start >= 0 && start + side <= n) return 1;
  const Index past = modulo(start, n) - n;  // from the next mirror
  return past > -side ? table[2 * side + past] : 1;
}

Box Plan::level_samples(int level, Box box) const {
  for (int a = 0; a < axes(); ++a)
    box.set(a, mirrored({box.begin[a] - halo(level, a), box.end(a) + halo(level, a)},
                        ladder_.shape(level)[a]));
  return box;
}

Box Plan::leaf_centres(int level, Box box) const {
  const Rung& rung = ladder_[level];
  for (int a = 0; a < axes(); ++a) {
    const Index side = leaf()[a];
    const auto cell = [&](Index start) {
      return floor_div(start + side / 2 - rung.skips[a], rung.factors[a]);
    };
    box.set(a, mirrored({cell(box.begin[a] - halo(level, a)),
                         cell(box.end(a) + halo(level, a) - side) + 1},
                        rung.coarse_shape[a]));
  }
  return box;
}

Box Plan::parent(int level, const Box& box) const {
  const Rung& rung = ladder_[level];
  const Box samples = level_samples(level, box);
  const Box blurred = besovfit::reach(rung.blur, leaf_centres(level, box));
  Box result = besovfit::reach(rung.roughness, blurred).hull(besovfit::reach(rung.slope, blurred));
  result = result.hull(besovfit::reach(rung.prediction, samples));
  for (int a = 0; a < axes(); ++a)
    if (rung.factors[a] == 1)
      result = result.hull(result.with(a, rung.gradient[a][a].reach(samples[a])));
  return result;
}

Box Plan::estimated(int level, const Box& box) const {
  if (smooths(level)) return box.with(1, {0, ladder_.shape(level)[1]});
  return besovfit::reach(ladder_[level].derivative, box).hull(box);
}

std::pair<Box, Box> Plan::reach(int level, int coarse, const Box& box) const {
  const Box wanted = estimated(level, box);
  const Box here = level_samples(level, wanted), above = parent(level, wanted);
  if (level + 1 == coarse) return {here, above};
  const auto [samples, top] = reach(level + 1, coarse, above);
  return {here.hull(ladder_[level].covered_by(samples)), top};
}

Box Plan::with_spike_margin(int level, Box box) const {
  const Index margin = level == 0 ? spike_rule_.margin() : 0;
  for (const int a : spike_rule_.axes)
    box.set(a, {std::max<Index>(box.begin[a] - margin, 0),
                std::min(box.end(a) + margin, ladder_.shape(level)[a])});
  return box;
}

std::pair<Box, Box> Plan::read_for_spots(const Box& box) const {
  const Box centres = spot_rule_.centres(box), screened = spot_rule_.screened(centres);
  return {screened.hull(read_for_spikes(0, spot_rule_.windows(centres))),
          ladder_.predicting(screened, ladder_.next_stored(0))};
}

void Plan::set_variances(LevelNoise& noise, std::span<const double> variances) const {
  const double caution = ladder_.differentiates() ? constants_.derivative_caution : 1;
  double sum = 0, squares = 0;
  for (std::size_t j = 0; j < variances.size(); ++j) {
    const double variance = std::max(variances[j], constants_.least_term_variance) * caution;
    noise.to_square[j] = float(noise.inverse_norm[j] / variance);
    sum += variance, squares += variance * variance;
  }
  const double ratio = noise.log_size * squares / (sum * sum);  // over the degrees of freedom
  noise.mean_variance = float(sum / double(variances.size()));
  noise.quiet_energy = float(1 + constants_.quiet_tail * (std::sqrt(ratio) + ratio));
  noise.quiet_scale = float(1 / std::sqrt(ratio + constants_.least_quiet_ratio));
}

// A term's variance is the sum over lags of the noise's correlation times its basis function's.
std::vector<LevelNoise> Plan::coloured_noises(std::span<const View> correlations) const {
  const Extents& lags = correlations[0].shape;
  std::vector<std::array<Eigen::MatrixXd, max_axes>> along(ladder_.copy_level());
  for (int level = 0; level < ladder_.copy_level(); ++level)
    for (int a = 0; a < axes(); ++a)
      along[level][a] = overlaps(leaf()[a], ladder_[level].widths[a], lags[a]).leftCols(leaf()[a]);
  std::vector<LevelNoise> noises;
  noises.reserve(correlations.size() * along.size());
  std::vector<double> given, values;
  for (const View& correlation : correlations) {
    given.clear();
    for_each_index(lags, [&](const Extents& lag) { given.push_back(correlation.at<double>(lag)); });
    for (int level = 0; level < ladder_.copy_level(); ++level) {
      values = given;
      for (int a = axes() - 1; a >= 0; --a) {
        const Eigen::MatrixXd& table = along[level][a];
        values = last_axis_to_front(values, {table.data(), std::size_t(table.size())}, leaf()[a]);
      }
      set_variances(noises.emplace_back(white_noises_[level]), values);
    }
  }
  return noises;
}

}  // namespace besovfit
