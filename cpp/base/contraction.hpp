// A separable linear map of a small row-major array, one axis at a time.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "base/extents.hpp"

namespace besovfit {

// Maps the last axis by a matrix with `count` rows, and makes it the first. After a turn for each
// axis they are back in order.
inline std::vector<double> last_axis_to_front(const std::vector<double>& values,
                                              std::span<const double> matrix, Index count) {
  const std::size_t length = matrix.size() / count;
  std::vector<double> result;
  result.reserve(values.size() / length * count);
  for (auto row = matrix.begin(); row < matrix.end(); row += length)
    for (auto line = values.begin(); line < values.end(); line += length)
      result.push_back(std::inner_product(line, line + length, row, 0.0));
  return result;
}

}  // namespace besovfit
