// The ends of a column of numbers, which show its range and its outliers.
#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit::scattered {

struct Extremes {
  std::vector<double> values;  // the lowest and the highest distinct ones, ascending
  Index gaps = 0;              // how many are NaN
};

// Up to `count` at each end.
Extremes extremes(const View& column, Index count, Workers& workers);

}  // namespace besovfit::scattered
