// The engine as the binding sees it: `denoise` on a batch of arrays in memory, or on one block.
#pragma once

#include <atomic>

#include "base/finishing.hpp"
#include "base/parallel.hpp"
#include "denoise/plan/plan.hpp"
#include "noise/noise.hpp"

namespace besovfit {

// The most samples of a coarse level that is held whole even when the array is in chunks.
inline constexpr Index largest_whole_level = 1 << 21;

// What a run of levels starts from. Its windows have the layers of run/layers.hpp.
struct Sweep {
  int fine, coarse;
  Window samples;
  Window coarse_samples, coarse_result;
  bool warm = false;  // the worker has just coarsened the whole of it, and holds every level
};

// Each view has one axis of items, and then the plan's.
struct Batch {
  View samples, result;  // the same memory, or none in common
  Noise noise;
  std::vector<Magnitudes> magnitudes;
  double strength;  // multiplies the noise
  bool single_precision;
  Finishing finishing;
};

// Whether the kernels were compiled for a leaf of this shape.
bool has_kernels_for(const Extents& leaf);

// An item in which nothing was observed gives NaN.
void denoise(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished);

// One sweep on one block of an array that is too large for memory. Its windows hold what
// `Plan::reach`, `read_for_spikes` and `read_for_spots` name, and since global indices decide
// everything, blocks leave no seams.
struct BlockStep {
  enum class Kind { coarsen, finish, solve };  // as in Sweeper
  Kind kind;
  Sweep sweep;
  Window target;
  bool weighted;
  double datum;  // from `solve`, for `finish`
};

// The batch gives the noise of one item, with a profile that lies as the sweep's samples do.
// Returns the datum, which is NaN if nothing was observed.
double denoise_block(const Plan& plan, const Batch& batch, const BlockStep& step, Workers& workers);

}  // namespace besovfit
