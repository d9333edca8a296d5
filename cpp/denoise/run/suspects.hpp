// A quick look for the samples that may be spikes. It misses none that spike_test.hpp would take.
#pragma once

#include "denoise/run/variance.hpp"

namespace besovfit {

template <class T>
class Suspects {
 public:
  // The samples that `find` reads for a box.
  static Box read_for(const Job& job, const Box& box);
  // Their positions in `box`, in row-major order. `factors` are on the variance of each sample of
  // the box, or null.
  const std::vector<Extents>& find(const Job& job, const Patch<T>& samples, const Box& box,
                                   const Patch<float>* factors);

 private:
  PerItem<T> scale_, datum_;
  LawRows<float> laws_;
  std::vector<Extents> found_;
};

}  // namespace besovfit
