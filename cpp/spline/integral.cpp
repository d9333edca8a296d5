#include "spline/integral.hpp"

#include "base/compensated_sum.hpp"

namespace besovfit::spline {
namespace {

// How much of each B-spline of one level and axis lies before a limit.
class Primitive {
 public:
  Primitive(const Knots& knots, double limit)
      : cell_(knots.cell_of(limit)),
        order_(knots.order()),
        period_(knots.axis().is_periodic ? knots.splines() : 0),
        shares_(knots.shares_before(cell_, limit)) {}

  // In whole B-splines. Periodic ones are counted from the one with this index.
  double operator()(Index spline) const {
    const Index place = spline - cell_;
    if (!period_) return place < 0 ? 1 : place < order_ ? shares_[place] : 0;
    double count = double(-floor_div(place, period_));
    for (Index i = modulo(place, period_); i < order_; i += period_) count += shares_[i];
    return count;
  }

 private:
  Index cell_, order_, period_;
  CellValues shares_;
};

}  // namespace

double spline_integral(const Basis& basis, const Coefficients& kept, const Point& low,
                       const Point& high) {
  CompensatedSum sum;
  for (int level = basis.finest_level(kept); level >= 0; --level) {
    std::vector<Primitive> before, after;
    for (int a = 0; a < basis.rank(); ++a) {
      before.emplace_back(basis.knots(level, a), low[a]);
      after.emplace_back(basis.knots(level, a), high[a]);
    }
    basis.for_each(kept, level, [&](const Extents& index, double value) {
      for (int a = 0; a < basis.rank(); ++a) {
        const Knots knots = basis.knots(level, a);
        const Index j = index[a];
        const double whole =
            (knots.edge(j + 1) - knots.edge(j + 1 - knots.order())) / knots.order();
        value *= whole * (after[a](j) - before[a](j));
      }
      sum += value;
    });
  }
  return sum.value();
}

}  // namespace besovfit::spline
