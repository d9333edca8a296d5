// Least squares where samples differ in precision: gaps, which have none, and profiles.
//
// A coarse sample is then a weighted mean, and has three kinds of layer: that mean, the cell's
// mean precision (1 for whole cells of unit noise), and for each axis the offset of the weighted
// centre from the cell's. The offset lets the parent's slope take out the bias of a partial cell.
#pragma once

#include "denoise/run/kept.hpp"

namespace besovfit {

inline Index sample_layers(const Job& job, int level) {
  return job.weighted && level > 0 ? sample_layer::count(job.plan.axes()) : 1;
}

template <class T>
class Precisions {
 public:
  // Loads a box with the layers of a coarse level. Level 0 has no offsets, and with `offsets` gets
  // zeros for them. Its wild samples count as gaps, and with `check` infinity throws NotFinite.
  void load(const Job& job, int level, const Window& samples, const Box& box, bool offsets,
            Patch<T>& patch, bool check = false);
  // Under a profile, the standard deviation of each sample in a box of level 0.
  void load_sigma(const Job& job, const Box& box);
  const Patch<T>& sigma() const { return sigma_; }

 private:
  void weigh(const Job& job, Patch<T>& patch);

  Interval<T> tame_;
  PerItem<T> factor_;
  Patch<T> sigma_;
};

template <class T>
class Weights {
 public:
  // How many planes of a box are best prepared together.
  static Index slab_depth(const Job& job, int level, const Box& box);
  // The layers of `prepared_layer` on `box`.
  const Patch<T>& prepare(const Job& job, int level, const Box& box, const Window& samples,
                          const Window& coarse_samples, const Patch<T>& parent);

  // What that was made from, with the layers of `sample_layer`. The values are at the cells'
  // centres.
  const Patch<T>& centred() const { return fine_; }

  // These mend `box` of a result of level 0 from its samples. An estimate gets back its gaps,
  // unless they are to be filled, and the samples that stay. Each other sample is kept within reach
  // of its own noise, which may be less than that of its leaf.
  void restore_estimate(const Job& job, const Box& box, const Window& samples,
                        const Patch<T>& estimate);
  void restore_wild(const Job& job, const Box& box, const Window& samples,
                    const Patch<T>& estimate);
  void restore_gaps(const Box& box, const Window& samples, const Patch<T>& result);

 private:
  void centre(const Job& job, int level, const Patch<T>& parent);
  template <class Mend>
  void restore(const Box& box, const Window& samples, const Patch<T>& result, Mend&& mend);
  void prepare_to_restore(const Job& job, const Box& box);
  auto are_noise(const Job& job, Index at, Index x, Lanes<T> data) const;

  KeptSamples<T> kept_;
  Precisions<T> precisions_;
  Interval<T> tame_;
  PerItem<T> noise_, middle_, datum_;
  Patch<T> fine_, prepared_, predicted_, gradient_, copy_, spare_;
  Patch<T> around_;  // the precision of each sample's cell on the next level
};

}  // namespace besovfit
