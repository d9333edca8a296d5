// Samples that were taken at one site: their mean before the engine, and themselves after it.
#pragma once

#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

// Along the last axis, the samples from starts[k] up to starts[k + 1] share site k; `starts` is
// dense. Their mean leaves out gaps, and any sample more than `reach` of their `deviations` from
// their median. With `weighs` each counts by its precision. `spreads` gets the standard deviation
// of the mean.
void merge_repeats(const View& values, const View& deviations, const View& starts, double reach,
                   bool weighs, const View& means, const View& spreads, Workers& workers);

// The estimate, but the sample itself where that has no noise or is more than `reach` of its
// deviations away. The arrays broadcast as in passes.hpp.
void keep_far_samples(const View& estimate, const View& values, const View& deviations,
                      double reach, const View& result, Workers& workers);

}  // namespace besovfit
