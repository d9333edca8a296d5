// The sum (68) of the kept differences, on the sample grid.
#pragma once

#include "base/parallel.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

// The noise level `sigma` tells how much rounding is of no account.
void synthesise(const DyadicTree& tree, const Coefficients& kept, double sigma, const View& samples,
                Workers& workers);

}  // namespace besovfit
