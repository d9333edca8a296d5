// Least squares on what was observed, for arrays with NaN in them.
//
// From the root down, each cell corrects its parent's polynomial by least squares on its observed
// samples, in the terms that they determine and where the correction stands clear of the noise.
// A gap takes the value of its leaf's polynomial. Least squares on the completed leaf is then least
// squares on its observed samples, and the rest of the algorithm needs no change.
#pragma once

#include "base/parallel.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

// `cells` holds a box of level `fine`: samples, whose finest cells are on level `leaf`, or the
// sums of a coarser level, which is then `leaf` too. The box is taken up to level `coarse`.
struct GappedCells {
  Window cells;
  int fine, leaf, coarse;
};

struct Filling {
  View above;  // the polynomials of level `coarse`, as (term, cell); no data if that is the root
  double sigma;
  bool exact_leaves;  // leaves must be least squares, as in the paper, even on few samples
};

// A cell's sums over its observed samples are those of Q Q^T, and then of Q y. This writes them for
// level `coarse`, as (sum, cell).
void sum_observed(const DyadicTree& tree, const GappedCells& gapped, const View& sums,
                  Workers& workers);
Extents shape_of_sums(const DyadicTree& tree, const GappedCells& gapped);

// `filled` gets the completed samples or, from sums, the polynomials of level `fine`.
void fill_gaps(const DyadicTree& tree, const GappedCells& gapped, const Filling& filling,
               const View& filled, Workers& workers);

}  // namespace besovfit
