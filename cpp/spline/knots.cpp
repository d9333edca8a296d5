#include "spline/knots.hpp"

#include <cmath>

namespace besovfit::spline {
namespace {

// A spline bends only at knots. With cells that grow by this factor into a gap, it can follow a
// steep slope beside the gap and yet stay tame in it.
constexpr double growth = 4;

CellValues repeated(double x) {
  CellValues values;
  values.fill(x);
  return values;
}

}  // namespace

double Knots::edge(Index cell) const {
  if (cell > 0 && cell < cells_) return axis_.edge(cell << shift_);
  if (!axis_.is_periodic) return cell <= 0 ? axis_.low : axis_.high;
  const Index turns = floor_div(cell, cells_), own = cell - turns * cells_;
  return (own ? axis_.edge(own << shift_) : axis_.low) + double(turns) * axis_.period();
}

Index Knots::cell_of(double x) const {
  const double turns = axis_.is_periodic ? std::floor((x - axis_.low) / axis_.period()) : 0;
  return cell_over(axis_.cell_of(x - turns * axis_.period())) + Index(turns) * cells_;
}

// De Boor's recurrence raises the order step by step. Step r takes the argument x[r], and the last
// few steps differentiate instead.
CellValues Knots::recurrence(Index cell, int order, const CellValues& x, int derivative) const {
  CellValues values{double(derivative < order)}, before, after;
  for (int r = 1; r < order; ++r) before[r] = edge(cell + 1 - r), after[r] = edge(cell + r);
  for (int r = 1; r < order; ++r) {
    const bool differentiates = r >= order - derivative;
    double carried = 0;
    for (int i = 0; i < r; ++i) {
      const double low = before[r - i], high = after[i + 1], share = values[i] / (high - low);
      values[i] = carried + share * (differentiates ? -r : high - x[r]);
      carried = share * (differentiates ? r : x[r] - low);
    }
    values[r] = carried;
  }
  return values;
}

CellValues Knots::at(Index cell, double x, int derivative) const {
  return recurrence(cell, order(), repeated(x), derivative);
}

// A B-spline's primitive is a sum of the later B-splines of the next order.
CellValues Knots::shares_before(Index cell, double x) const {
  const CellValues higher = recurrence(cell, order() + 1, repeated(x), 0);
  CellValues shares{};
  for (int i = order() - 1; i >= 0; --i) shares[i] = shares[i + 1] + higher[i + 1];
  return shares;
}

// A coefficient is the blossom at the B-spline's inner knots.
Index Knots::in_terms_of(const Knots& finer, Index spline, CellValues& weights) const {
  const Index first = spline + 1 - order();
  const Index turns = axis_.is_periodic ? floor_div(first, finer.cells_) : 0;
  const Index own = std::max(first - turns * finer.cells_, Index(0));
  const Index cell = std::min(own / 2, cells_ - 1) + turns * cells_;
  CellValues inner;
  for (int r = 1; r < order(); ++r) inner[r] = finer.edge(first + r);
  weights = recurrence(cell, order(), inner, 0);
  return cell;
}

std::vector<double> graded(std::span<const double> sites) {
  const Index gaps = Index(sites.size()) - 1;
  const auto width = [&](Index i) {
    return i >= 0 && i < gaps ? sites[i + 1] - sites[i] : INFINITY;
  };
  std::vector<double> points;
  for (Index i = 0; i < gaps; ++i) {
    // From either end the points stop short of the middle, so that they leave a wide cell there.
    const double reach = width(i) * 0.4;
    points.push_back(sites[i]);
    for (double away = growth * width(i - 1); away < reach; away *= growth)
      points.push_back(sites[i] + away);
    const Index middle = Index(points.size());
    for (double away = growth * width(i + 1); away < reach; away *= growth)
      points.push_back(sites[i + 1] - away);
    std::reverse(points.begin() + middle, points.end());
  }
  points.push_back(sites.back());
  return points;
}

}  // namespace besovfit::spline
