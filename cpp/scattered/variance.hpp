// The noise among neighbouring sites, for a blind estimate.
#pragma once

#include "scattered/sites.hpp"

namespace besovfit::scattered {

// Two estimates of the variance at weight one.
struct LocalVariance {
  double likeliest = 0;  // beside a smooth process. A jump makes it too high
  double of_pairs = 0;   // from the smaller steps to nearest neighbours. A slope makes it too high
};

// For some groups of up to `size` neighbours, spread evenly over the order of the sites.
std::vector<LocalVariance> local_variances(const Sites& sites, Index groups, Index size,
                                           Workers& workers);

}  // namespace besovfit::scattered
