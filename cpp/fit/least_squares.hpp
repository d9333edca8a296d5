// Step 1 of the paper's section 3 begins with least squares on every cell.
#pragma once

#include "fit/two_scale.hpp"

namespace besovfit {

// The least-squares polynomials (40) of cells of `level`, from those of their children.
template <class T>
void fit_parents(const Level& level, const Patch<T>& children, Patch<T>& parents,
                 Scratch<T>& scratch);

}  // namespace besovfit
