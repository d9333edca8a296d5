// Least squares where samples differ in precision: gaps, which have none, and sigma maps.
//
// A coarse sample is then a weighted mean, and has three kinds of layer: that mean, the cell's
// mean precision (1 for whole cells of unit noise), and for each axis the offset of the weighted
// centre from the cell's. The offset lets the parent's slope take out the bias of a partial cell.
#pragma once

#include "denoise/job.hpp"

namespace besovfit {

inline Index sample_layers(const Job& job, int level) {
  return job.weighted && level > 0 ? 2 + job.plan.axes() : 1;
}

// Makes each level's samples from those of the one before.
template <class T>
class Coarsener {
 public:
  // Fills `box` of level + 1. With `check`, reads the samples left over at the array's ends as
  // well, and throws NotFinite for infinity, or for NaN unless the job is weighted.
  void run(const Job& job, int level, const Window& samples, const Box& box, Patch<T>& coarse,
           bool check);

 private:
  Patch<T> fine_, sigma_, spare_;
};

template <class T>
class Weights {
 public:
  // Three layers on `box`: the values at their cells' centres, the trust in each (the share of
  // its difference from the prediction that is used), and the variance of that share.
  const Patch<T>& prepare(const Job& job, int level, const Box& box, const Window& samples,
                          const Window& coarse_samples, const Patch<T>& parent);

  // Puts back the gaps of level 0, unless they are to be filled. In an estimate, a sample is also
  // kept within reach of its own noise, which may be less than that of its leaf.
  void restore(const Job& job, const Box& box, const Window& samples, const Patch<T>& result,
               bool is_estimate);

 private:
  Patch<T> fine_, sigma_, prepared_, around_, gradient_, spare_;
};

// Replaces the values of the top level by their least-squares plane, and returns their mean, or
// NaN if nothing was observed.
template <class T>
double fit_plane(const Patch<T>& samples, Patch<T>& plane);

}  // namespace besovfit
