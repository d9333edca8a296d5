// `denoise` on an array in memory, or on each of a batch of them.
#pragma once

#include <atomic>

#include "base/parallel.hpp"
#include "base/sample_range.hpp"
#include "denoise/plan/plan.hpp"

namespace besovfit {

// The most samples of a coarse level that is held whole even when the array is in chunks.
inline constexpr Index largest_whole_level = 1 << 21;

// Under a sigma map, no sample is moved by more than this many of its standard deviations.
inline constexpr double farthest_move = 6;

// The variance of a sample whose mean is x is unit^2 * max(1 + gain * (x - anchor) / unit, least),
// times the square of the sigma map over `unit` if there is one. No field is a square of the data,
// which might not fit. Without a gain the variance is unit^2, and if that is zero `least` is a
// standard deviation that is negligible next to the data.
struct NoiseLaw {
  double unit, anchor, gain, least;
  double flat[2];  // samples with exactly these values are zeroed or saturated, and stay; or NaN
  SampleRange range;
};

// What is done to the result last.
struct Finishing {
  bool fill = false;  // the gaps
  double scale = 1, low = -INFINITY, high = INFINITY;

  bool changes_values() const { return scale != 1 || low > -INFINITY || high < INFINITY; }
};

// What a run of levels starts from. A result has the estimate as its first layer, and the
// derivative, if one is wanted, as its second. The result of level 0 is only the last of them.
struct Sweep {
  int fine, coarse;
  Window samples;
  Window coarse_samples, coarse_result;
  bool warm = false;  // the worker has just coarsened the whole of it, and holds every level
};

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
