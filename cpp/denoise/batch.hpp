// `denoise` on an array in memory, or on each of a batch of them.
#pragma once

#include <atomic>

#include "base/parallel.hpp"
#include "denoise/job.hpp"

namespace besovfit {

// Each view has one axis of items, and then the plan's.
struct Batch {
  View samples, result;  // the same memory, or none in common
  View sigma_map;        // no data if there is none
  View correlations;     // at each lag from 0; no data if all noise is white
  const NoiseLaw* laws;
  bool single_precision;
  Finishing finishing;
};

// Returns the number of items in which nothing was observed; their results are NaN.
Index denoise(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished);

}  // namespace besovfit
