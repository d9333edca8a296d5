// One array, or a group of a batch's items, with all that is known of its noise.
#pragma once

#include <atomic>
#include <limits>

#include "denoise/plan.hpp"

namespace besovfit {

// The variance of a sample whose mean is x is unit^2 * max(1 + gain * (x - anchor) / unit, least),
// times the square of the sigma map over `unit` if there is one. No field is a square of the data,
// which might not fit. Without a gain the variance is unit^2, and if that is zero `least` is a
// standard deviation that is negligible next to the data.
struct NoiseLaw {
  double unit, anchor, gain, least;
  double flat[2];   // samples with exactly these values are zeroed or saturated, and stay; or NaN
  double usual[2];  // samples beyond these are fill values or wild readings, and stay

  // Samples beyond these are left out of the levels as gaps are, and put back last. Their share of
  // a cell's mean would swamp that of all others. Leaving out costs as much time as gaps do, so it
  // starts 10^4 spreads away, which hot pixels of 16 bits do not reach. Both limits are finite.
  template <class T>
  T tame(int which) const {
    const double reach = 50 * (usual[1] - usual[0]), most = std::numeric_limits<T>::max();
    return T(std::clamp(which ? usual[1] + reach : usual[0] - reach, -most, most));
  }
};

// What is done to the result last.
struct Finishing {
  bool fill = false;  // the gaps
  double scale = 1, low = -INFINITY, high = INFINITY;

  bool changes_values() const { return scale != 1 || low > -INFINITY || high < INFINITY; }
};

struct Job {
  const Plan& plan;
  std::vector<NoiseLaw> laws;  // one, or one for each item in the lanes
  const std::vector<LevelNoise>& level_noises;
  std::vector<double> references;  // a typical value of each item

  // With gaps or a sigma map, each level after the first has more layers: see weights.hpp.
  bool weighted = false;
  Window sigma_map{};  // of level 0; no data if there is none
  Finishing finishing{};
  bool noiseless = false;  // observed samples come back exactly
  // False only while the way up has seen no unusual sample, which spares the way down the look.
  mutable std::atomic<bool> has_unusual = false;

  // Whether a level may have flat or unusual samples, which come back as they are.
  bool keeps_samples(int level) const {
    const auto has_flat = [](const NoiseLaw& law) {
      return !std::isnan(law.flat[0]) || !std::isnan(law.flat[1]);
    };
    return level == 0 && !plan.ladder().differentiates() &&
           (has_unusual || std::any_of(laws.begin(), laws.end(), has_flat));
  }
  // What is taken off a prediction before it is rounded to single precision.
  double reference(Index item) const {
    return laws[item].gain != 0 ? laws[item].anchor : references[item];
  }
  bool in_lanes() const { return laws.size() > 1; }
  // The shape of a level, with the items.
  Extents shape(int level) const {
    const Extents& own = plan.ladder().shape(level);
    return in_lanes() ? own.inserted(own.rank(), Index(laws.size())) : own;
  }
  // The standard deviation of white noise on a level.
  double unit(int level, Index item) const {
    const int rung = std::min(level, plan.ladder().top() - 1);
    return laws[item].unit / std::sqrt(double(plan.ladder()[rung].widths.product()));
  }
};

// A number for each item, laid out like a row of samples.
template <class T>
class PerItem {
 public:
  template <class ValueOf>
  void assign(const Job& job, ValueOf&& value_of) {
    const Index items = Index(job.laws.size());
    step_ = job.in_lanes();
    values_.resize(round_up(items, 16));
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

// The samples of level 0 that come back as they are.
template <class T>
class KeptSamples {
 public:
  void assign(const Job& job) {
    using Limits = std::numeric_limits<T>;
    for (int which = 0; which < 2; ++which) {
      flat_[which].assign(job, [&](Index item) { return job.laws[item].flat[which]; });
      // Without noise every sample stays, even one so small that arithmetic would flush it. So does
      // one so large that it might overflow.
      usual_[which].assign(job, [&](Index item) -> double {
        const NoiseLaw& law = job.laws[item];
        if (job.noiseless || T(law.unit) < Limits::min()) return which ? -INFINITY : INFINITY;
        return std::clamp<double>(law.usual[which], Limits::lowest() / 2, Limits::max() / 2);
      });
    }
  }
  // A function of the position in a row and the samples there: whether they are not usual, or NaN.
  auto outside() const {
    return [low = usual_[0].row(), high = usual_[1].row()](Index x, Lanes<T> sample)
               BESOVFIT_INLINE_LAMBDA {
                 return ~((sample >= low.template at<Lanes<T>>(x)) &
                          (sample <= high.template at<Lanes<T>>(x)));
               };
  }
  // A function of the position in a row, the samples there, and their estimates.
  auto chooser() const {
    return [zeroed = flat_[0].row(), saturated = flat_[1].row(), is_outside = outside()](
               Index x, Lanes<T> sample, Lanes<T> estimate) BESOVFIT_INLINE_LAMBDA {
      const auto is_flat = (sample == zeroed.template at<Lanes<T>>(x)) |
                           (sample == saturated.template at<Lanes<T>>(x));
      return is_flat | is_outside(x, sample) ? sample : estimate;
    };
  }

 private:
  PerItem<T> flat_[2], usual_[2];
};

// Single precision in the noise's units. Larger values are all signal, and their squares fit.
template <class Wide>
BESOVFIT_INLINE Lanes<float> bounded(const Wide& scaled) {
  const Lanes<float> value = __builtin_convertvector(scaled, Lanes<float>);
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
