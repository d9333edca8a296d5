// The sum (68) of the kept differences, on the sample grid.
#pragma once

#include "base/parallel.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

void synthesise(const DyadicTree& tree, const Coefficients& kept, const View& samples,
                Workers& workers);

}  // namespace besovfit
