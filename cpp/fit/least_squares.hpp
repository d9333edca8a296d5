// Step 1 of the paper's section 3 begins with least squares on every cell.
#pragma once

#include "fit/two_scale.hpp"

namespace besovfit {

// The least-squares polynomials (40) of cells of `level`, from those of their children.
void fit_parents(const Level& level, const Block& children, Block& parents, Scratch& scratch);

}  // namespace besovfit
