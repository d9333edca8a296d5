// The variances of the differences (62) under white noise of unit variance.
#pragma once

#include "fit/analysis.hpp"
#include "fit/block.hpp"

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
    BESOVFIT_INLINE Lanes<double> inverse(Index x) const {
      if (x + lane_count<double> <= regular_) return alternating_;
      const Lanes<double> cell = lane_numbers<double>() + double(x - regular_);
      const Lanes<double> edge = cell == 0 ? broadcast(inverses_[2]) : broadcast(inverses_[3]);
      return cell < 0 ? alternating_ : cell < double(length_ - regular_) ? edge : 0;
    }

   private:
    friend class DifferenceNoise;
    const double* inverses_;
    Lanes<double> alternating_;
    Index regular_, length_;
  };

  // Tells apart the rows that differ in their variances.
  Index kind_of_row(const Box& box, const Extents& position) const;
  BESOVFIT_INLINE Row row(const Box& box, Index kind, Index term) const {
    Row row;
    row.inverses_ = &inverses_[exact_ ? (kind * terms_ + term) * 4 : 0];
    row.alternating_ = broadcast(row.inverses_[0]);
    Lanes<double> odd = broadcast(row.inverses_[1]);
    interleave(row.alternating_, odd);
    row.length_ = box.size.back();
    row.regular_ = std::min(row.length_, first_irregular_.back() - box.begin.back());
    return row;
  }

 private:
  bool exact_;
  Index terms_;
  Extents first_irregular_;  // the first child of a ragged last parent
  Extents kinds_;            // along each axis but the last
  std::vector<double> inverses_;
};

std::vector<DifferenceNoise> difference_noises(const DyadicTree& tree, int levels,
                                               Variance variance);

}  // namespace besovfit
