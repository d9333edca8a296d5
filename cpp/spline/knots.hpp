// Nested knots along one axis, and the B-splines on them.
//
// All lengths are in steps: the mean distance between samples.
#pragma once

#include <span>
#include <vector>

#include "base/points.hpp"

namespace besovfit::spline {

// A number for each B-spline of one cell. Integrals take those of the next order.
using CellValues = std::array<double, max_order + 1>;

// The finest cells of an axis, which tile [low, high].
struct Axis {
  int order;  // the degree, plus one
  Index cells;
  double low, high;
  bool is_periodic;
  // The edges between cells. If there are none they lie at the integers, or for an odd order half
  // a step before them: there interpolation at the integers is stable.
  std::span<const double> breaks;

  bool is_even() const { return breaks.empty(); }
  double period() const { return high - low; }
  // For 0 < i < cells.
  double edge(Index i) const { return is_even() ? double(i) - 0.5 * (order % 2) : breaks[i - 1]; }
  // On a periodic axis the sites' indices run on past the ends.
  double position(const Positions& sites, Index i) const {
    if (i >= 0 && i < sites.count) return sites[i];
    return sites[modulo(i, sites.count)] + double(floor_div(i, sites.count)) * period();
  }
  // The nearest cell, whether or not the axis is periodic.
  Index cell_of(double x) const {
    if (is_even()) return std::clamp(Index(x + 0.5 * (order % 2)), Index(0), cells - 1);
    return std::upper_bound(breaks.begin(), breaks.end(), x) - breaks.begin();
  }
};

// One level of an axis, whose cells join 2^shift of the finest. The last has from a half to one and
// a half times that many, so the knots are nested for any number of cells.
//
// Cell c bears the B-splines c to c + order - 1. The ends are clamped; on a periodic axis the
// indices run on past them, and B-splines j and j + cells are the same.
class Knots {
 public:
  Knots(const Axis& axis, int shift)
      : axis_(axis),
        shift_(shift),
        cells_(std::max((axis.cells + (Index(1) << shift) / 2) >> shift, Index(1))) {}

  const Axis& axis() const { return axis_; }
  int order() const { return axis_.order; }
  int shift() const { return shift_; }
  Index cells() const { return cells_; }
  Index splines() const { return axis_.is_periodic ? cells_ : cells_ + order() - 1; }

  // Where a cell begins.
  double edge(Index cell) const;
  Index cell_over(Index finest_cell) const { return std::min(finest_cell >> shift_, cells_ - 1); }
  Index cell_of(double x) const;

  // A derivative of the cell's B-splines.
  CellValues at(Index cell, double x, int derivative = 0) const;
  // The share of each one's integral that lies before x.
  CellValues shares_before(Index cell, double x) const;
  // The coefficient of one B-spline of the next level in each of those of a cell, which it returns.
  Index in_terms_of(const Knots& finer, Index spline, CellValues& weights) const;

 private:
  CellValues recurrence(Index cell, int order, const CellValues& x, int derivative) const;

  Axis axis_;
  int shift_;
  Index cells_;
};

// Ascending points from the first site to the last, among them every site, whose distances change
// by a bounded factor from one to the next.
std::vector<double> graded(std::span<const double> sites);

}  // namespace besovfit::spline
