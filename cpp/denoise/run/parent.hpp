// What the parent level says about each leaf: how rough it is there, how steep, and how noisy.
#pragma once

#include "denoise/rules/leaf_pass.hpp"
#include "denoise/run/phases.hpp"
#include "denoise/run/variance.hpp"

namespace besovfit {

template <class T>
class ParentFacts {
 public:
  // For the leaves that cover `box` from `origin`, given the next level's estimate.
  void compute(const Job& job, int level, const Box& box, const Extents& origin,
               const Extents& leaves, const Patch<T>& parent);

  // For a plane of leaves, of which the first begins at `start`.
  ParentRows at(const Extents& start) const;
  // The layers of `local_layer` on the parent's cells, if the job has a local variance.
  const Patch<float>& local_variance() const { return local_.layers(); }

 private:
  void measure(const Job& job, int level, const Box& centres, const Patch<T>& parent);
  Index cell(int axis, Index start) const;

  const Rung* rung_ = nullptr;
  Extents leaf_, first_cell_;
  Range planes_{};
  PerItem<T> scale_;
  Patch<T> difference_;
  Patch<float> squares_, blurred_, spare_;
  LocalVariance local_;
  Index layers_ = 0;  // of each plane in the memory
  Phases phases_;
  Buffer<float> memory_;
};

}  // namespace besovfit
