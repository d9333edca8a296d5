// `denoise` on an array in memory, or on each of a batch of them.
#pragma once

#include <atomic>

#include "base/parallel.hpp"
#include "denoise/run/tile.hpp"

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

// An item in which nothing was observed gives NaN.
void denoise(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished);

// One sweep on one block of an array that is too large for memory. Its windows hold what
// `Plan::reach` names, and since global indices decide everything, blocks leave no seams.
struct BlockStep {
  enum class Kind { coarsen, finish, solve };  // as in Sweeper
  Kind kind;
  Sweep sweep;
  Box box;
  Window target;
  bool weighted;
  double reference;  // from `solve`, for `finish`
};

// The batch gives the noise of one item, with a sigma map that lies as the sweep's samples do.
// Returns the reference, which is NaN if nothing was observed.
double denoise_block(const Plan& plan, const Batch& batch, const BlockStep& step, Workers& workers);

}  // namespace besovfit
