// The range that an array's samples usually lie in, as opposed to fill values and wild readings.
#pragma once

#include "base/sample_range.hpp"
#include "noise/sheet.hpp"

namespace besovfit {

// Also counts the samples that are observed.
template <class T>
SampleRange sample_range(const Sheet<T>& sheet, double& observed);

}  // namespace besovfit
