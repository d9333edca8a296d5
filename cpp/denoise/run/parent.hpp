// What the parent level says about each leaf: how rough it is there, and how steep.
#pragma once

#include "denoise/run/job.hpp"
#include "denoise/run/phases.hpp"

namespace besovfit {

template <class T>
class ParentFacts {
 public:
  // For the leaves that cover `box` from `origin`, given the next level's estimate.
  void compute(const Job& job, int level, const Box& box, const Extents& origin,
               const Extents& leaves, const Patch<T>& parent);

  // The roughness and the slope of a plane of leaves, of which the first begins at `start`.
  std::pair<const float*, const float*> at(const Extents& start) const;

 private:
  void measure(const Job& job, int level, const Box& centres, const Patch<T>& parent);
  Index cell(int axis, Index start) const;

  const Rung* rung_ = nullptr;
  Extents leaf_, first_cell_;
  Range planes_{};
  PerItem<T> scale_;
  Patch<T> difference_;
  Patch<float> squares_, blurred_, spare_;
  Phases phases_;
  Buffer<float> memory_;
};

}  // namespace besovfit
