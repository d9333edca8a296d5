// The ladder's stencils along an axis whose sites are uneven.
//
// Each takes its windows from the stencil of an even axis, and has weights of its own for every
// output, which are exact on polynomials in the true positions. They are kernels, in
// denoise/rules/uneven.cpp.
#pragma once

#include <memory>

#include "denoise/plan/cells.hpp"
#include "denoise/plan/stencil.hpp"

namespace besovfit {

using SharedCells = std::shared_ptr<const Cells>;

struct LocalFit {
  int order;  // terms of the polynomial
  int derivative = 0;
  double scale = 1;    // on the result
  bool tapers = true;  // whether cells count for less towards the ends of the window
};

// From the means over the cells `from`: the mean over each cell `to` of the derivative of the
// polynomial that matches them best.
Stencil local_fits(const Stencil& even, SharedCells from, SharedCells to, const LocalFit& fit);

// What no polynomial with one term fewer than the window has cells can give. It has as much noise
// as the even stencil's difference.
Stencil divided_differences(const Stencil& even, SharedCells cells);

}  // namespace besovfit
