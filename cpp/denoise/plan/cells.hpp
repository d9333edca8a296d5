// Where the samples of one level lie along one axis. Lengths are in mean steps of level 0.
//
// A sample of a coarse level is the mean over a cell of sites. What a polynomial gives there is
// fixed by the cell's centre and its central moments, so the sites themselves are not kept.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/extents.hpp"

namespace besovfit {

// A derivative of the highest order takes a polynomial of one degree more.
inline constexpr int most_powers = max_order + 1;
using Powers = std::array<double, most_powers>;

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
  // The means over a cell of the powers of (x - origin) * scale, up to `terms` of them.
  Powers powers(Index i, double origin, double scale, int terms) const;

  struct Node {
    double site, weight;
  };
  // Gauss's rule for the mean over a cell, which is exact for cubics.
  std::array<Node, 2> nodes(Index i) const;

 private:
  Cells() = default;
  double moment(Index i, int power) const { return moments_[i * (terms_ - 2) + power - 2]; }

  int terms_ = 0;
  double even_start_ = 0, width_ = 1;
  std::vector<double> centres_;
  std::vector<double> moments_;  // (cell, power from 2); empty on level 0, where all are zero
};

}  // namespace besovfit
