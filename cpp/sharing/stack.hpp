// Local low rank along a shared axis, as the binding sees it. docs/stacks.md has the method.
//
// A *stack* has the axes (channel, item, positions...), and is cut into overlapping *patches*. The
// *members* of a patch are its items, of each channel and each real part. A *layer* is the members
// of one channel and part, which have one noise. If the channels are the shared axis, there is one
// item.
#pragma once

#include "denoise/engine.hpp"

namespace besovfit {

// A plan, and for each of its axes the one of ours that it runs along, or -1 for none.
struct PlanOnAxes {
  const Plan* plan;
  Extents axes;
};

// What is done to a stack, whatever its samples.
struct StackPlan {
  Extents shape, patch;
  // Along each axis. Only neighbours overlap, and of channels and items the later patch counts.
  std::vector<std::vector<Index>> starts;
  PlanOnAxes maps, courses, remainder;  // on the positions, the items, and both
  Index stretch;                        // the items that the last takes at once
  bool removes_outliers;
};

// The arrays lie over one box of the stack, which has every patch that meets the result's.
struct StackBlock {
  Extents origin;
  std::vector<View> samples;  // for each real part
  std::vector<View> fills;    // likewise, or none: for gaps that low rank cannot fill
  std::vector<std::vector<Magnitudes>> magnitudes;  // likewise, for each channel
  Noise noise;                                      // of each channel; but one ...
  View lags;     // ... correlation for all, with no data if that is white,
  double tails;  // and one kurtosis
  double strength;
};

// The results lie over `box`, in floating point, and have no memory in common with the block. Gaps
// stay NaN unless the block has fills. No sample may be infinite.
void denoise_stack(const StackPlan& plan, const StackBlock& block, const std::vector<View>& results,
                   const Box& box, Workers& workers, std::atomic<Index>& finished);

}  // namespace besovfit
