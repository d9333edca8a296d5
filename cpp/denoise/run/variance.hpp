// Where the variance is not the typical one: with the signal, the field, tails and rounding.
#pragma once

#include "denoise/run/job.hpp"

namespace besovfit {

// The items' laws on one level, laid out like a row of samples.
template <class T>
class LawRows {
 public:
  void assign(const Job& job, int level) {
    for (int k = 0; k < law_numbers; ++k)
      rows_[k].assign(job, [&](Index item) { return job.law_numbers_on(level, item)[k]; });
  }
  template <class V>
  BESOVFIT_INLINE SignalLaw<V> at(Index x) const {
    return {rows_[0].row().template at<V>(x), rows_[1].row().template at<V>(x),
            rows_[2].row().template at<V>(x), rows_[3].row().template at<V>(x)};
  }

 private:
  PerItem<T> rows_[law_numbers];
};

// The square of an item's rounding step over a standard deviation, or zero without either.
double squared_step(const Job& job, Index item, double unit);

// The field's variance at each sample in a box of level 0.
void field_at_samples(const Job& job, const Box& box, Patch<float>& variances, Patch<float>& spare);

// For the leaves of a level that are centred on a box of its parent's cells.
class LocalVariance {
 public:
  // `slope` holds the parent's squared slope on that box, in units of its typical noise.
  void compute(const Job& job, int level, const Box& cells, const float* slope);
  // The layers of `local_layer`.
  const Patch<float>& layers() const { return layers_; }

 private:
  PerItem<float> tails_, sawtooth_, fading_;
  Patch<float> layers_, field_, spare_;
};

// The variance at each sample of a level, over the typical one.
template <class T>
class SampleVariances {
 public:
  // On a box within the level's estimate, given the layers of its leaves' LocalVariance.
  const Patch<T>& compute(const Job& job, int level, const Box& box, const Patch<T>& estimate,
                          const Patch<float>& local);

 private:
  PerItem<T> per_unit_, datum_;
  LawRows<T> laws_;
  Patch<T> variances_, part_, local_, spare_;
};

}  // namespace besovfit
