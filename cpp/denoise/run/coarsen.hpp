// The way up: each level's samples from those of the one before.
#pragma once

#include "denoise/run/weights.hpp"

namespace besovfit {

template <class T>
class Coarsener {
 public:
  // Fills `box` of level + 1. With `check`, throws NotFinite for infinity, and unless the job is
  // weighted for NaN and wild samples too.
  void run(const Job& job, int level, const Window& samples, const Box& box, Patch<T>& coarse,
           bool check);

 private:
  void look_over(const Job& job, const Box& box);
  void to_sums(const Ladder& ladder, int level, const Box& region);
  void adopt_leftovers(const Rung& rung, Patch<T>& coarse);

  KeptSamples<T> kept_;
  Interval<T> tame_;
  Precisions<T> precisions_;
  Patch<T> fine_, spare_;
  Buffer<T> offsets_;  // along a row
};

}  // namespace besovfit
