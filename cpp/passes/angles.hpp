// Directions and phases. An angle's *lifts* are the numbers that differ from it by whole turns.
//
// `turn` is a full turn in the angles' units. Arrays broadcast as in passes.hpp.
#pragma once

#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

// Of the angles counted from `zero`, in single precision.
void unit_vectors(const View& angles, const View& zero, double turn, const View& cosines,
                  const View& sines, Workers& workers);

// The direction of a mean of such vectors plus `own_share` of the sample's own, if it has one, in
// units of which `turn` is a full turn. Without a mean it is zero.
void local_directions(const View& cosines, const View& sines, const View& mean_cosines,
                      const View& mean_sines, double own_share, double turn, const View& result,
                      Workers& workers);

// Along the last axis, each angle's lift that is nearest to the one before. Gaps are passed over.
void unwrap(const View& angles, double turn, const View& result, Workers& workers);

// Each angle's lift that is nearest to `near`.
void lift(const View& angles, const View& near, double turn, const View& result, Workers& workers);

// `inside` where a lift of the angle is within a quarter of a turn of `centre`, and else `outside`.
void choose_by_side(const View& angles, const View& centre, const View& inside, const View& outside,
                    double turn, const View& result, Workers& workers);

// The angles, moved as their lifts were smoothed, and brought within the turn that begins at
// `start` unless that is NaN. An angle whose lift did not move keeps every bit.
void lower(const View& angles, const View& lifts, const View& smoothed, double start, double turn,
           const View& result, Workers& workers);

}  // namespace besovfit
