// The noise among neighbouring sites, for a blind estimate.
#pragma once

#include "scattered/sites.hpp"

namespace besovfit::scattered {

// For some groups of neighbours, spread evenly over the sites: the variance at weight one that is
// most likely beside a smooth process.
std::vector<double> local_variances(const Sites& sites, Index groups, Index size, Workers& workers);

}  // namespace besovfit::scattered
