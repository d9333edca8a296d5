// The samples of level 0 that come back as they are. sample_range.hpp defines the words.
#pragma once

#include "denoise/run/job.hpp"

namespace besovfit {

// A least and a largest value for each item.
template <class T>
class Interval {
 public:
  using V = Lanes<T>;

  // end_of(item, 0 or 1) is made finite, so that infinity is always outside.
  template <class EndOf>
  void assign(const Job& job, double largest, EndOf&& end_of) {
    for (int end = 0; end < 2; ++end)
      ends_[end].assign(job,
                        [&](Index i) { return std::clamp(end_of(i, end), -largest, largest); });
  }
  void assign_tame(const Job& job) {
    assign(job, std::numeric_limits<T>::max(),
           [&](Index item, int end) { return job.limits[item].tame[end]; });
  }
  // A function of the position in a row and the samples there: whether they are outside, or NaN.
  auto outside() const {
    return [low = ends_[0].row(), high = ends_[1].row()](Index x, V sample) BESOVFIT_INLINE_LAMBDA {
      return ~((sample >= low.template at<V>(x)) & (sample <= high.template at<V>(x)));
    };
  }

 private:
  PerItem<T> ends_[2];
};

template <class T>
class KeptSamples {
 public:
  using V = Lanes<T>;

  void assign(const Job& job) {
    // Without noise no sample may move, even one so small that arithmetic would flush it. Nor may
    // one so large that it might overflow.
    const auto unless_noiseless = [&](Index item, int end, double limit) -> double {
      if (!job.noiseless && T(job.laws[item].unit) >= std::numeric_limits<T>::min()) return limit;
      return end ? -INFINITY : INFINITY;
    };
    const double largest = std::numeric_limits<T>::max() / 2;
    usual_.assign(job, largest, [&](Index item, int end) {
      return unless_noiseless(item, end, job.limits[item].usual[end]);
    });
    movable_.assign(job, largest, [&](Index item, int end) {
      return unless_noiseless(item, end, job.limits[item].tame[end]);
    });
    for (int end = 0; end < 2; ++end) {
      flat_[end].assign(job, [&](Index item) {
        const double fill = job.laws[item].range.fill[end], *usual = job.limits[item].usual;
        return fill < usual[0] || fill > usual[1] ? fill : job.laws[item].flat[end];
      });
    }
    for (int end = 0; end < 2; ++end) {
      quiet_end_[end].assign(job, [&](Index item) {
        const NoiseLaw& law = job.laws[item];
        if (end) return law.signal.speckle < 0 ? law.range.high : INFINITY;
        return law.signal.speckle > 0 ? law.range.low : -INFINITY;
      });
    }
    has_speckle_ = job.has_speckle();
    slight_.assign(job, [&](Index item) { return slight_move * job.laws[item].unit; });
  }
  // Only flat samples can stay inside this.
  const Interval<T>& usual() const { return usual_; }

  // Both are functions of the position in a row, the samples there, and their estimates. With
  // speckle, an estimate does not pass both its sample and the quiet end of the usual ones.
  auto limiter() const {
    return [low = quiet_end_[0].row(), high = quiet_end_[1].row()](Index x, V sample, V estimate)
               BESOVFIT_INLINE_LAMBDA {
                 return smaller(larger(sample, high.template at<V>(x)),
                                larger(smaller(sample, low.template at<V>(x)), estimate));
               };
  }
  auto chooser() const {
    return [has_speckle = has_speckle_, limit = limiter(), lowest = flat_[0].row(),
            highest = flat_[1].row(), slight = slight_.row(), is_unusual = usual_.outside(),
            is_fixed = movable_.outside()](Index x, V sample, V estimate) BESOVFIT_INLINE_LAMBDA {
      const auto is_flat =
          (sample == lowest.template at<V>(x)) | (sample == highest.template at<V>(x));
      if (!has_speckle && !any_of(is_flat | is_unusual(x, sample))) [[likely]]
        return estimate;
      const auto barely_moves =
          larger(sample - estimate, estimate - sample) < slight.template at<V>(x);
      return is_flat | is_fixed(x, sample) | (is_unusual(x, sample) & barely_moves)
                 ? sample
                 : limit(x, sample, estimate);
    };
  }

 private:
  // In standard deviations. A lone fill value moves by less. Where the sample is signal after all,
  // not moving it leaves under half a percent of the noise's variance.
  static constexpr double slight_move = 0.25;

  bool has_speckle_ = false;
  Interval<T> usual_, movable_;
  PerItem<T> flat_[2], quiet_end_[2], slight_;
};

}  // namespace besovfit
