// The range that an array's samples usually lie in, as opposed to fill values and wild readings.
#pragma once

#include "noise/strips.hpp"

namespace besovfit {

// A sample is unusual if it is this many times further from the usual ones than they spread.
inline constexpr double unusual_distance = 100;

// The least and the largest usual sample, given those of all.
template <class T>
std::pair<T, T> usual_extremes(const Strips<T>& strips, T low, T high);

}  // namespace besovfit
