#include "spline/function.hpp"

#include "simd/dispatch.hpp"

namespace besovfit::spline {
namespace {

// In the templates below, an order or a rank of 0 is one that is known only at run time.

// Sums the coefficients of one cell against the B-splines' values along the axes from `Axis` on.
template <int Order, int Rank, int Axis>
BESOVFIT_INLINE double contracted(const double* coefficients, const Index* strides,
                                  const CellValues* factors, const Basis& basis) {
  const int order = Order ? Order : basis.axis(Axis).order, rank = Rank ? Rank : basis.rank();
  double sum = 0;
  if constexpr (Axis + 1 < (Rank ? Rank : max_axes)) {
    if (Axis + 1 < rank) {
      for (int j = 0; j < order; ++j, coefficients += strides[Axis])
        sum += factors[Axis][j] *
               contracted<Order, Rank, Axis + 1>(coefficients, strides, factors, basis);
      return sum;
    }
  }
  for (int j = 0; j < order; ++j) sum += factors[Axis][j] * coefficients[j];
  return sum;
}

}  // namespace

SplineFunction::Line::Line(const Knots& knots) : knots_(knots) {
  if (!knots.axis().is_even()) return;
  const Index order = knots.order();
  regular_ = {order + 1, std::max(knots.cells() - order, order + 1)};
  for (Index c = 0; c < knots.cells(); c = c + 1 == regular_.low ? regular_.high : c + 1) {
    const double width = knots.edge(c + 1) - knots.edge(c);
    Cell& cell = cells_.emplace_back(Cell{knots.edge(c) + width / 2, 1 / width, {}});
    double scale = 1;
    for (int power = 0; power < order; scale *= width / ++power) {
      const CellValues derivatives = knots.at(c, cell.middle, power);
      for (int j = 0; j < order; ++j) cell.terms[power][j] = scale * derivatives[j];
    }
  }
}

template <int Order>
BESOVFIT_INLINE void SplineFunction::Line::at(Index c, double x, int derivative,
                                              double* values) const {
  const int order = Order ? Order : knots_.order();
  if (cells_.empty()) return void(std::copy_n(knots_.at(c, x, derivative).begin(), order, values));
  const Index moved = c < regular_.high ? std::max(c + 1 - regular_.low, Index(0)) : 0;
  const Cell& cell = cells_[c - (c < regular_.high ? moved : regular_.high - regular_.low)];
  const double t = (x - cell.middle - double(moved << knots_.shift())) * cell.per_width;
  constexpr int width = Order == 4 ? 4 : max_order;
  double sums[width] = {};
  if (derivative == 0) {
    for (int power = order - 1; power >= 0; --power)
      for (int j = 0; j < width; ++j) sums[j] = sums[j] * t + cell.terms[power][j];
  } else {
    for (int power = order - 1; power >= derivative; --power) {
      double factor = 1;
      for (int m = 0; m < derivative; ++m) factor *= (power - m) * cell.per_width;
      for (int j = 0; j < width; ++j) sums[j] = sums[j] * t + factor * cell.terms[power][j];
    }
  }
  std::copy_n(sums, width, values);
}

SplineFunction::SplineFunction(const Basis& basis, const Coefficients& kept, Workers& workers)
    : basis_(basis), blocks_(basis, kept, workers) {
  for (int level = blocks_.coarsest(); level <= blocks_.finest(); ++level)
    for (int a = 0; a < basis.rank(); ++a) lines_.emplace_back(basis.knots(level, a));
}

template <int Order, int Rank>
void SplineFunction::evaluate_as(const Point* points, Index count, const Extents& derivative,
                                 double* values) const {
  const int rank = Rank ? Rank : basis_.rank();
  constexpr int most_axes = Rank ? Rank : max_axes;
  struct Place {
    const double* coefficients;
    Index strides[most_axes];
    CellValues factors[most_axes];
  } places[points_at_once];
  Extents finest(rank);
  for (Index i = 0; i < count; ++i) {
    double x[most_axes];
    for (int a = 0; a < rank; ++a) {
      const Axis& axis = basis_.axis(a);
      x[a] = points[i][a] - (axis.is_periodic && points[i][a] >= axis.high ? axis.period() : 0);
      finest[a] = axis.cell_of(x[a]);
    }
    const Blocks::Block& block = blocks_.over(finest);
    const Line* const lines = &lines_[(block.level - blocks_.coarsest()) * rank];
    Place& place = places[i];
    place.coefficients = block.coefficients;
    Index stride = 1;
    for (int a = rank - 1; a >= 0; stride *= block.splines.size[a--]) {
      const Index cell = lines[a].knots().cell_over(finest[a]);
      place.coefficients += (cell - block.splines.begin[a]) * (place.strides[a] = stride);
      lines[a].at<Order>(cell, x[a], int(derivative[a]), place.factors[a].data());
    }
    for (int j = 0; j < (Rank > 1 ? Order : 1); ++j)
      prefetch(place.coefficients + j * place.strides[0]);
  }
  for (Index i = 0; i < count; ++i)
    values[i] = contracted<Order, Rank, 0>(places[i].coefficients, places[i].strides,
                                           places[i].factors, basis_);
}

void SplineFunction::evaluate(const Point* points, Index count, const Extents& derivative,
                              double* values) const {
  const int rank = basis_.rank();
  int order = basis_.axis(0).order;
  for (int a = 1; a < rank; ++a) order = basis_.axis(a).order == order ? order : 0;
  auto evaluate = &SplineFunction::evaluate_as<0, 0>;
  if (order == 6 && rank == 1) evaluate = &SplineFunction::evaluate_as<6, 1>;
  if (order == 4)
    dispatch<1, 2, 3>(rank, [&](auto axes) { evaluate = &SplineFunction::evaluate_as<4, axes>; });
  (this->*evaluate)(points, count, derivative, values);
}

}  // namespace besovfit::spline
