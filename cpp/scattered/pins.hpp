// The last step: no site is left much further from the fit than its noise allows.
//
// The patchwork follows a site only as closely as its knots can. Where that is not close enough,
// as without noise, the site gets one B-spline that reaches no other.
#pragma once

#include "scattered/bins.hpp"
#include "scattered/terms.hpp"

namespace besovfit::scattered {

void pin(const Sites& sites, const std::vector<Tile>& tiles, const NoiseLevel& noise, Terms& terms,
         Workers& workers);

}  // namespace besovfit::scattered
