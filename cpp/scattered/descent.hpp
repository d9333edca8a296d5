// The fit to scattered sites, from the whole box down.
//
// One Gaussian process takes what is smooth everywhere. Then each level halves the tiles, looks for
// those whose residuals are more than noise, and corrects them with a process of their own. So the
// depth follows the function, and ends where the sites are too few to show more.
#pragma once

#include "scattered/crowd.hpp"
#include "scattered/terms.hpp"

namespace besovfit::scattered {

// It uses up the residuals. `smooth` is called for each crowd, and must keep its result, which
// is not among the terms.
Terms descend(Sites& sites, const NoiseLevel& noise, const Smoother& smooth, Workers& workers);

}  // namespace besovfit::scattered
