// Lets a Gaussian process stand in for the leaves, as far as a whole signal is smooth.
//
// Leaves see eight samples at a time, so on a smooth signal they waste most of what the rest says,
// above all at its ends.
#pragma once

#include "denoise/run/job.hpp"
#include "denoise/run/processes.hpp"

namespace besovfit {

// All patches hold the whole of the plan's smooth level.
template <class T>
struct SmoothedLevel {
  const Patch<T>& samples;    // for a weighted job, with their precisions
  const Patch<T>* variances;  // over the typical one, or none
  const Patch<T>& estimate;
  const Patch<T>* derivative;  // or none
};

template <class T>
class Smoother {
 public:
  // Moves the estimate, and its derivative, of each item towards the process's.
  void run(const Job& job, const SmoothedLevel<T>& level);

 private:
  using V = Lanes<double>;
  using Signals = V[SmoothLevel::most_samples];  // of a vector of items

  void smooth(const Job& job, const SmoothedLevel<T>& level, Index first);
  void add_line(const SmoothLevel& plan, V* coefficients);

  Processes processes_;
  Signals precisions_, variances_, samples_, estimate_, curve_;
};

}  // namespace besovfit
