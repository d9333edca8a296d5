#include "denoise/run/smoother.hpp"

namespace besovfit {
namespace {

using V = Lanes<double>;
constexpr int width = lane_count<double>, terms = SmoothLevel::terms, line = SmoothLevel::line;

// The samples in a layer of a vector of items. A lone item fills every lane.
template <class T>
void read(const Job& job, const Patch<T>& patch, Index layer, Index first, V* signals) {
  const T* const corner = patch.layer(layer) + first;
  for (Index i = 0; i < patch.box.size[1]; ++i) {
    const T* const at = corner + i * patch.stride[1];
    for (int lane = 0; lane < width; ++lane)
      signals[i][lane] = at[std::min<Index>(lane, job.items() - 1 - first)];
  }
}

// Adds share * change(sample) to the items whose share is above zero.
template <class T, class Change>
void add(const Job& job, const Patch<T>& patch, Index first, V share, Change change) {
  const Index count = std::min<Index>(width, job.items() - first);
  for (Index i = 0; i < patch.box.size[1]; ++i) {
    const V more = share > 0 ? share * change(i) : 0;
    T* const at = patch.layer() + first + i * patch.stride[1];
    for (Index lane = 0; lane < count; ++lane) at[lane] += T(more[lane]);
  }
}

// At one sample, from a table of `SmoothLevel`.
BESOVFIT_INLINE V combined(const std::vector<double>& table, Index i, const V* coefficients) {
  V sums[2] = {};
  BESOVFIT_UNROLL
  for (int k = 0; k < terms; ++k) sums[k % 2] += table[i * terms + k] * coefficients[k];
  return sums[0] + sums[1];
}

// 1 up to half the limit, and 0 from the limit on.
V within(V value, double limit) {
  return smaller(larger(2 - 2 * value / limit, V{}), broadcast(1.0));
}

}  // namespace

// Completes the coefficients by least squares on what the curved ones leave, and draws the curve.
template <class T>
void Smoother<T>::add_line(const SmoothLevel& plan, V* coefficients) {
  const Index n = Index(plan.shares.size());
  const auto slope_term = [&](Index i) { return plan.values[i * terms + 1]; };
  V total{}, of_term{}, of_rest{}, square{}, product{};
  for (Index i = 0; i < n; ++i) {
    curve_[i] = combined(plan.values, i, coefficients);
    const V rest = samples_[i] - curve_[i], term = precisions_[i] * slope_term(i);
    total += precisions_[i], of_term += term, of_rest += precisions_[i] * rest;
    square += term * slope_term(i), product += term * rest;
  }
  const V centre = of_term / total, spread = square - centre * of_term;
  coefficients[1] = spread > 0 ? (product - centre * of_rest) / spread : 0;
  coefficients[0] = of_rest / total - centre * coefficients[1];
  for (Index i = 0; i < n; ++i) curve_[i] += coefficients[0] + coefficients[1] * slope_term(i);
}

template <class T>
void Smoother<T>::smooth(const Job& job, const SmoothedLevel<T>& level, Index first) {
  const SmoothLevel& plan = *job.plan.smooth_level();
  const Constants& constants = job.plan.constants();
  const Index n = level.estimate.box.size[1];
  V mean_variance = broadcast(1.0);
  if (level.variances) {
    read(job, *level.variances, 0, first, variances_);
    mean_variance = std::accumulate(variances_, variances_ + n, V{}) / double(n);
  }
  V unit, datum;
  for (int lane = 0; lane < width; ++lane) {
    const Index item = std::min(first + lane, job.items() - 1);
    // The terms are slow, so their noise is that of a leaf's mean.
    const LevelNoise& noise = job.noise(plan.level, item);
    unit[lane] = job.unit(plan.level, item) *
                 std::sqrt(mean_variance[lane] * noise.inverse_norm[0] / noise.to_square[0]);
    datum[lane] = job.datums[item];
    // These bind the estimate to single samples, and no finer level follows that would see to it.
    if (plan.level == 0 && (job.laws[item].has_flat() || job.laws[item].has_speckle()))
      unit[lane] = 0;
  }
  const V least_unit = broadcast<double>(std::numeric_limits<T>::min());
  if (!exceeds(unit, least_unit)) return;

  if (job.weighted) {
    read(job, level.samples, sample_layer::precision, first, precisions_);
    for (Index i = 0; i < n; ++i) precisions_[i] *= plan.shares[i];
    processes_.observe(plan, precisions_);
  }
  read(job, level.samples, sample_layer::value, first, samples_);
  read(job, level.estimate, 0, first, estimate_);
  const V per_unit = unit > least_unit ? 1 / unit : 0;
  for (Index i = 0; i < n; ++i)
    samples_[i] = (samples_[i] - datum) * per_unit,
    estimate_[i] = (estimate_[i] - datum) * per_unit;
  Processes::Posterior posterior;
  if (!processes_.infer(samples_, constants.least_smooth_chance, posterior)) return;
  V coefficients[terms] = {};
  std::ranges::copy(posterior.coefficients, coefficients + line);
  add_line(plan, coefficients);

  // A peak that the leaves have kept may be too faint to sway the likelihood of the whole.
  V misfit{};
  for (Index i = 0; i < n; ++i) {
    const V change = curve_[i] -= estimate_[i];
    const V weight = level.variances ? precisions_[i] / variances_[i] : precisions_[i];
    misfit += change * (change - 2 * (samples_[i] - estimate_[i])) * weight;
  }
  V share = (posterior.chance - constants.least_smooth_chance) *
            within(misfit * mean_variance, constants.most_smooth_misfit) *
            within(processes_.leverage(), constants.most_smooth_leverage) *
            (1 - within(posterior.off_cubic, constants.exact_cubic));
  const double fewest = job.weighted || plan.is_periodic ? constants.fewest_smoothed : 0;
  share = (unit > least_unit) & (processes_.observed() >= fewest) ? share : 0;
  add(job, level.estimate, first, share, [&](Index i) { return unit * curve_[i]; });
  if (!level.derivative) return;
  read(job, *level.derivative, 0, first, estimate_);
  add(job, *level.derivative, first, share,
      [&](Index i) { return unit * combined(plan.derivatives, i, coefficients) - estimate_[i]; });
}

template <class T>
void Smoother<T>::run(const Job& job, const SmoothedLevel<T>& level) {
  const SmoothLevel& plan = *job.plan.smooth_level();
  if (job.noiseless) return;
  if (!job.weighted) {
    std::ranges::transform(plan.shares, precisions_, broadcast<double>);
    processes_.observe(plan, precisions_);
  }
  for (Index first = 0; first < job.items(); first += width) smooth(job, level, first);
}

template class Smoother<float>;
template class Smoother<double>;

}  // namespace besovfit
