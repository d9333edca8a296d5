// One array, or a group of a batch's items, with all that is known of its noise.
#pragma once

#include <atomic>
#include <limits>

#include "base/contraction.hpp"
#include "denoise/engine.hpp"
#include "denoise/rules/law.hpp"
#include "denoise/run/filter.hpp"
#include "denoise/run/layers.hpp"
#include "denoise/run/spike_list.hpp"
#include "denoise/run/spot_list.hpp"

namespace besovfit {

// The noise of one item in units of its typical size, so that no field is a square of the data,
// which might not fit. Before any field, a sample whose mean is x has the variance
// unit^2 * signal.at((x - anchor) / unit), or under a profile (sigma * profile)^2.
struct NoiseLaw {
  double unit, anchor, sigma, tails, rounding;
  SignalLaw<double> signal{1, 0, 1, 0};
  double flat[2];  // samples with exactly these values are zeroed or saturated, and stay; or NaN
  SampleRange range;

  // The field's typical factor goes into the unit.
  NoiseLaw(const Noise& noise, Index item, const Magnitudes& magnitudes, double strength,
           double typical_factor)
      : unit(magnitudes.noise),
        anchor(magnitudes.signal),
        sigma(noise.sigma.entry<double>(item)),
        tails(noise.tails.entry<double>(item)),
        rounding(noise.rounding.entry<double>(item) * strength),
        flat{noise.flat_value(item, 0), noise.flat_value(item, 1)},
        range(magnitudes.range) {
    const double gain = noise.gain.entry<double>(item), speckle = noise.speckle.entry<double>(item);
    const double scale = strength * typical_factor;
    if (unit > 0 && (gain != 0 || speckle != 0)) {
      const double least = (sigma / unit) * (sigma / unit);
      signal = {speckle != 0 ? least : 1, gain / unit * scale, least,
                (gain < 0 ? -speckle : speckle) * scale};
      // Speckle spans decades, whose small end single precision keeps only near its datum.
      if (speckle != 0) anchor = noise.offset.entry<double>(item);
    }
    unit *= scale, sigma *= scale;
  }
  bool has_speckle() const { return signal.speckle != 0; }
  bool has_flat() const { return !std::isnan(flat[0]) || !std::isnan(flat[1]); }
  bool is_local() const { return tails > 0 || rounding > 0; }
  bool follows_signal() const { return signal.gain != 0 || has_speckle(); }
  double deviation_at(double x) const {
    return follows_signal() ? unit * std::sqrt(signal.at((x - anchor) / unit)) : unit;
  }
};

struct Job {
  Job(const Plan& unweighted, bool weighted)
      : plan(weighted ? unweighted.weighted() : unweighted), weighted(weighted) {}

  const Plan& plan;
  // With gaps or a profile, each level after the first has more layers: see layers.hpp.
  const bool weighted;
  std::vector<NoiseLaw> laws{};  // one, or one for each item in the lanes
  std::vector<double>
      datums{};  // a typical value of each item, from which its samples are reckoned

  Index counted_items = 1;  // towards the progress; others only fill the lanes
  Window profile{};         // of level 0; no data if there is none
  Finishing finishing{};
  Patch<float> knots{};  // of the field, as `load_knots` gives them; no data if there is none
  std::vector<SampleLimits> limits{};  // for each law
  bool noiseless = false;              // observed samples come back exactly
  // Unless all noise is white: each item's correlation at each lag from 0, and what that makes of
  // each level. The items then fill whole vectors, or there is one.
  std::vector<View> correlations{};
  std::vector<LevelNoise> coloured{};  // (item, level)
  // False only while the way up has seen no unusual sample, which spares the way down the look.
  mutable std::atomic<bool> has_unusual = false;
  mutable SpikeList spikes{};  // as the way up found them
  mutable SpotList spots{};    // found before level 0 is finished

  Index items() const { return Index(laws.size()); }
  bool is_white() const { return correlations.empty(); }
  const LevelNoise& noise(int level, Index item) const {
    return is_white() ? plan.white_noises()[level]
                      : coloured[item * plan.ladder().copy_level() + level];
  }
  bool has_field() const { return knots.data; }
  bool has_speckle() const { return std::ranges::any_of(laws, &NoiseLaw::has_speckle); }
  bool follows_signal() const { return std::ranges::any_of(laws, &NoiseLaw::follows_signal); }
  // Whether the leaves need the layers of `local_layer`.
  bool has_local_variance() const {
    return has_field() || std::ranges::any_of(laws, &NoiseLaw::is_local);
  }
  bool is_uniform() const { return !follows_signal() && !has_local_variance(); }

  // Whether a level may have flat or unusual samples, which may come back as they are, or speckle,
  // which limits how far they move.
  bool keeps_samples(int level) const {
    return level == 0 && !plan.ladder().differentiates() &&
           (has_unusual || has_speckle() || std::ranges::any_of(laws, &NoiseLaw::has_flat));
  }
  bool seeks_spots(int level) const {
    return level == 0 && plan.spot_rule().is_sought() && !noiseless;
  }
  // What is taken off a prediction before it is rounded to single precision.
  double datum(Index item) const {
    return laws[item].follows_signal() ? laws[item].anchor : datums[item];
  }
  bool in_lanes() const { return laws.size() > 1; }
  Index item_at(const Extents& position) const { return in_lanes() ? position.back() : 0; }
  // The shape of a level, with the items.
  Extents shape(int level) const {
    const Extents& item = plan.ladder().shape(level);
    return in_lanes() ? item.inserted(item.rank(), items()) : item;
  }
  // The standard deviation of white noise on a level.
  double unit(int level, Index item) const {
    const int rung = std::min(level, plan.ladder().copy_level() - 1);
    return laws[item].unit / std::sqrt(double(plan.ladder()[rung].widths.product()));
  }
  // The typical standard deviation of the coefficients of a level's parent.
  double parent_deviation(int level, Index item) const {
    const int parent = std::min(level + 1, plan.ladder().copy_level() - 1);
    return unit(level + 1, item) * double(std::sqrt(noise(parent, item).mean_variance));
  }
  // Of term(correlation) times along(axis, lag) for each axis, with the lags either way.
  template <class Term, class Along>
  double sum_over_lags(Index item, Term term, Along along) const {
    if (is_white()) return term(1.0);
    const View& correlation = correlations[item];
    std::vector<double> values, factors;
    values.reserve(correlation.shape.product()), factors.reserve(correlation.shape.back());
    for_each_index(correlation.shape, [&](const Extents& lag) {
      values.push_back(term(correlation.at<double>(lag)));
    });
    for (int a = correlation.rank() - 1; a >= 0; --a) {
      factors.assign(1, along(a, 0));
      for (Index lag = 1; lag < correlation.shape[a]; ++lag) factors.push_back(2 * along(a, lag));
      values = last_axis_to_front(values, factors, 1);
    }
    return values[0];
  }
  // The numbers of an item's SignalLaw, for a signal in that unit.
  std::array<double, law_numbers> law_numbers_on(int level, Index item) const {
    const SignalLaw<double>& law = laws[item].signal;
    const double share = laws[item].unit > 0 ? unit(level, item) / laws[item].unit : 0;
    return {law.base, law.gain * share, law.least, law.speckle * share};
  }
};

// A number for each item, laid out like a row of samples.
template <class T>
class PerItem {
 public:
  template <class ValueOf>
  void assign(const Job& job, ValueOf&& value_of) {
    const Index items = job.items();
    step_ = job.in_lanes();
    values_.resize(round_up(items, lane_count<float>));
    for (Index i = 0; i < Index(values_.size()); ++i)
      values_[i] = i < items ? T(value_of(i)) : values_[items - 1];
  }
  // One over a standard deviation, with zero for none, under which nothing is removed.
  template <class ValueOf>
  void assign_inverse(const Job& job, ValueOf&& value_of) {
    assign(job, [&](Index i) {
      const double value = value_of(i);
      return value > std::numeric_limits<T>::min() ? 1 / value : 0;
    });
  }
  // A copy for inner loops to keep in registers.
  struct Row {
    const T* values;
    Index step;
    template <class V = WideLanes<T>>
    BESOVFIT_INLINE V at(Index x) const {
      return load_as<V>(values + x * step);
    }
  };
  Row row() const { return {values_.data(), step_}; }

 private:
  std::vector<T> values_;
  Index step_ = 0;
};

// Calls visit(offset, x) for each vector of a layer, where x counts along a row.
template <class T, class Visit>
BESOVFIT_INLINE void for_each_vector(const Patch<T>& patch, Visit&& visit) {
  const Index pitch = patch.stride[patch.box.rank() - 2],
              size = patch.box.size[0] * patch.stride[0];
  for (Index row = 0; row < size; row += pitch)
    for (Index x = 0; x < pitch; x += lane_count<T>) visit(row + x, x);
}

// Single precision in the noise's units. Larger values are all signal, and their squares fit.
template <class Wide>
BESOVFIT_INLINE Lanes<float> bounded(const Wide& scaled) {
  const Lanes<float> value = converted<Lanes<float>>(scaled);
  return smaller(larger(value, broadcast(-1e12f)), broadcast(1e12f));
}

inline Extents ascending_axes(int count) {
  Extents axes(count);
  for (int a = 0; a < count; ++a) axes[a] = a;
  return axes;
}

// The order in which a prediction is computed: the last axis, which is dearest, while the others
// are still coarse.
inline Extents prediction_axes(int count) {
  return ascending_axes(count - 1).inserted(0, count - 1);
}

}  // namespace besovfit
