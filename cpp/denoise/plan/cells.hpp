// Where the samples of one level lie along one axis. Lengths are in mean steps of level 0.
//
// A sample of a coarse level is the mean over a cell of sites. What a polynomial gives there is
// fixed by the cell's centre and its central moments, so the sites themselves are not kept.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/extents.hpp"
#include "simd/hints.hpp"

namespace besovfit {

// From the means of the powers of x over a cell to those of x + shift: the binomial theorem, one
// row of Pascal's triangle at a time.
template <int Terms, class Number>
BESOVFIT_INLINE void shift_moments(Number* means, Number shift) {
  BESOVFIT_UNROLL
  for (int row = 1; row < Terms; ++row) {
    BESOVFIT_UNROLL
    for (int j = Terms - 1; j >= row; --j) means[j] += shift * means[j - 1];
  }
}

class Cells {
 public:
  // Level 0, for polynomials of up to `terms` terms. The sites ascend from 0 in mean steps of 1.
  Cells(std::span<const double> sites, int terms);
  // A level of an even axis, for cubics.
  static Cells even(Index count, Index width);

  Cells coarsened(Index factor, Index skip) const;

  Index size() const { return Index(centres_.size()); }
  double centre(Index i) const { return centres_[i]; }
  // How far the centre is from where it would be on an even axis, in widths of a cell there.
  double displacement(Index i) const { return (centres_[i] - even_start_) / width_ - double(i); }
  // The mean square of the difference of two neighbouring steps over their sum. It is 0 on an even
  // axis, 1/3 for random sites, and at most 1.
  double unevenness() const;
  // Central ones, from the second on. On level 0 all are zero, and there are none.
  bool has_moments() const { return !moments_.empty(); }
  double moment(Index i, int power) const { return moments_[i * (terms_ - 2) + power - 2]; }

  struct Node {
    double site, weight;
  };
  // Gauss's rule for the mean over a cell, which is exact for cubics.
  std::array<Node, 2> nodes(Index i) const;

 private:
  Cells() = default;
  template <int Terms>
  void add_to(Cells& coarse, Index factor, Index skip) const;

  int terms_ = 0;
  double even_start_ = 0, width_ = 1;
  std::vector<double> centres_;
  std::vector<double> moments_;  // (cell, power from 2)
};

}  // namespace besovfit
