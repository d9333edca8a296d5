// One factor of a low-rank matrix, given the other, by least squares with a Gaussian prior.
#pragma once

#include "sharing/matrix.hpp"

namespace besovfit {

struct Fitted {
  Floats values;  // a row for each regression, and a column for each column of the basis
  // What the data alone leave of each value, as a standard deviation under white noise of level 1.
  // It is infinite where they say next to nothing.
  Floats deviations;
};

// `products` has the weighted data times the basis, as `values` is laid out. `priors` are the
// values' variances. `weights` has a row for each regression, or none if all are 1.
template <class Weights>
Fitted regress(const Floats& basis, const Floats& products, const FloatColumn& priors,
               const Weights& weights);

}  // namespace besovfit
