// What an estimate keeps of a basis, whose functions have keys.
#pragma once

#include <cstdint>

#include "base/extents.hpp"

namespace besovfit {

// Kept coefficients, by increasing key, in arrays that somebody else owns.
struct Coefficients {
  const std::int64_t* keys;
  const double* values;
  Index size;

  // The position of the first key that is at least `key`.
  Index find(std::int64_t key) const { return std::lower_bound(keys, keys + size, key) - keys; }
  Coefficients between(std::int64_t low, std::int64_t high) const {
    const Index first = find(low);
    return {keys + first, values + first, find(high) - first};
  }
};

}  // namespace besovfit
