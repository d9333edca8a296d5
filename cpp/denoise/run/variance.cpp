#include "denoise/run/variance.hpp"

#include "passes/field.hpp"

namespace besovfit {
namespace {

// The field's mean variance over `side` samples of a level round each sample of level `centres`.
void average_field(const Job& job, int level, const Extents& sides, int centres, const Box& box,
                   Patch<float>& variances, Patch<float>& spare) {
  const Ladder& ladder = job.plan.ladder();
  std::array<Spans, max_axes> spans;
  for (int a = 0; a < ladder.axes(); ++a) {
    Index start = 0, step = 1;
    for (int k = 0; k < centres; step *= ladder[k++].factors[a]) start += ladder[k].skips[a] * step;
    spans[a] = {ladder.shape(0)[a], double(start) + double(step) / 2, double(step),
                double(sides[a] * ladder[level].widths[a])};
  }
  average_knots(job.knots, std::span(spans).first(ladder.axes()), box, variances, spare);
}

// The kurtosis of a mean falls as one over the number of its samples.
double tails_factor(const Job& job, int level, double tails) {
  const Constants& constants = job.plan.constants();
  const Ladder& ladder = job.plan.ladder();
  const double kurtosis =
      tails / double(ladder[level].widths.product() * job.plan.leaf().product());
  const double caution =
      ladder.differentiates() ? constants.derivative_tails_caution : constants.tails_caution;
  return 1 + caution * kurtosis / (kurtosis + constants.half_caution_kurtosis);
}

}  // namespace

double squared_step(const Job& job, Index item, double unit) {
  constexpr double largest = 1e12;  // as in `bounded`
  return unit > 0 ? std::pow(std::min(job.laws[item].rounding / unit, largest), 2) : 0;
}

void field_at_samples(const Job& job, const Box& box, Patch<float>& variances,
                      Patch<float>& spare) {
  average_field(job, 0, Extents(job.plan.axes()), 0, box, variances, spare);
}

void LocalVariance::compute(const Job& job, int level, const Box& cells, const float* slope) {
  using V = Lanes<float>;
  const Constants& constants = job.plan.constants();
  const bool has_field = job.has_field();
  if (has_field) average_field(job, level, job.plan.leaf(), level + 1, cells, field_, spare_);
  tails_.assign(job, [&](Index item) { return tails_factor(job, level, job.laws[item].tails); });
  sawtooth_.assign(job, [&](Index item) {
    return constants.rounding_variance * squared_step(job, item, job.unit(level, item));
  });
  fading_.assign_inverse(job, [&](Index item) {
    return squared_step(job, item, job.parent_deviation(level, item)) / constants.rounding_fade;
  });

  layers_.reshape(cells, local_layer::count);
  for_each_run(cells.size, layers_.stride, layers_.stride, [&](Index row, Index) {
    for (Index x = 0; x < cells.size.back(); x += lane_count<float>) {
      const V tails = tails_.row().at(x);
      store(layers_.layer(local_layer::factor) + row + x,
            has_field ? tails * larger(load(field_.layer() + row + x), V{}) : tails);
      store(layers_.layer(local_layer::added) + row + x,
            sawtooth_.row().at(x) / (1 + fading_.row().at(x) * load(slope + row + x)));
    }
  });
}

template <class T>
const Patch<T>& SampleVariances<T>::compute(const Job& job, int level, const Box& box,
                                            const Patch<T>& estimate, const Patch<float>& local) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const bool follows_signal = job.follows_signal(), is_local = job.has_local_variance();
  if (follows_signal) {
    laws_.assign(job, level);
    per_unit_.assign_inverse(job, [&](Index item) { return job.unit(level, item); });
    datum_.assign(job, [&](Index item) { return job.datum(item); });
  }
  if (is_local) {
    part_.load(local.window(), reach(rung.nearest, box));
    apply(rung.nearest, prediction_axes(job.plan.axes()), part_, box, local_, spare_);
  }
  variances_.reshape(box);
  const T* const corner = estimate.layer() + estimate.offset(box.begin);
  for_each_run(box.size, estimate.stride, variances_.stride, [&](Index in, Index row) {
    for (Index x = 0; x < box.size.back(); x += lane_count<T>) {
      V variance = broadcast(T(1));
      if (follows_signal) {
        const V signal = load(corner + in + x) - datum_.row().template at<V>(x);
        variance = laws_.template at<V>(x).at(signal * per_unit_.row().template at<V>(x));
      }
      if (is_local)
        variance = variance * load(local_.layer(local_layer::factor) + row + x) +
                   load(local_.layer(local_layer::added) + row + x);
      store(variances_.layer() + row + x, variance);
    }
  });
  return variances_;
}

template class SampleVariances<float>;
template class SampleVariances<double>;

}  // namespace besovfit
