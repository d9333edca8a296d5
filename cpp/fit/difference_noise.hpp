// The variances of the differences (62) under white noise of unit variance.
#pragma once

#include "fit/analysis.hpp"
#include "simd/pack.hpp"

namespace besovfit {

// A difference is a unit vector less its projection on the parent's polynomials, so its variance
// is 1 less the squares in its row of the two-scale matrix. That depends only on whether, along
// each axis, the cell is a first or second child and its parent the last.
class DifferenceNoise {
 public:
  DifferenceNoise(const DyadicTree& tree, int level, Variance variance);

  // The variances of one term along one row of a block.
  class Row {
   public:
    // For the cells from x on, where x is even. A difference that is always zero, or past the
    // end of the row, has an inverse of zero.
    BESOVFIT_INLINE Pack inverse(Index x) const {
      if (x + pack_size <= regular_) return alternating_;
      const Pack cell = pack_positions() + double(x - regular_);  // from the first irregular one
      const Pack edge =
          select_above(cell, 0, Pack::Constant(inverses_[3]), Pack::Constant(inverses_[2]));
      const Pack inside = select_above(cell, -1, edge, alternating_);
      return select_above(cell, double(length_ - regular_ - 1), Pack::Zero(), inside);
    }

   private:
    friend class DifferenceNoise;
    const double* inverses_;
    Pack alternating_;
    Index regular_, length_;
  };

  // Tells apart the rows that differ in their variances.
  Index kind_of_row(const Box& box, const Extents& position) const;
  BESOVFIT_INLINE Row row(const Box& box, Index kind, Index term) const {
    Row row;
    row.inverses_ = &inverses_[exact_ ? (kind * terms_ + term) * kinds_of_cell : 0];
    row.alternating_ = Pack::Constant(row.inverses_[0]);
    Pack odd = Pack::Constant(row.inverses_[1]);
    interleave_packs(row.alternating_, odd);
    row.length_ = box.size.back();
    row.regular_ = std::min(row.length_, first_irregular_.back() - box.begin.back());
    return row;
  }

 private:
  // Along one axis: a first or a second child, and then the same of a ragged last parent.
  static constexpr int kinds_of_cell = 4;

  void add_inverses(const Level& above, const Extents& kind, const Term& term, int order);

  bool exact_;
  Index terms_;
  Extents first_irregular_;       // the first child of a ragged last parent
  Extents kinds_;                 // along each axis but the last
  std::vector<double> inverses_;  // [kind of row][term][kind of cell along the row]
};

std::vector<DifferenceNoise> difference_noises(const DyadicTree& tree, int levels,
                                               Variance variance);

}  // namespace besovfit
