#include "scattered/terms.hpp"

namespace besovfit::scattered {
namespace {

using spline::Basis;

Basis finest_basis(const Placement& placement) {
  std::vector<spline::Axis> axes;
  for (const Index cells : placement.cells(depth_of(placement.axes())))
    axes.push_back({spline_order, cells, 0, double(cells), false, {}});
  return Basis(axes);
}

// Of the cubic that four even B-splines make on their cell: the function of three arguments that is
// linear in each, and the cubic where they are equal. At a B-spline's inner knots it is that one's
// coefficient.
double blossom(const std::array<double, spline_order>& c, double x, double y, double z) {
  return (c[0] + 4 * c[1] + c[2] + (c[2] - c[0]) * (x + y + z) +
          (c[0] - 2 * c[1] + c[2]) * (x * y + y * z + z * x) +
          (c[3] - c[0] + 3 * (c[1] - c[2])) * x * y * z) /
         6;
}

}  // namespace

Terms::Terms(const Placement& placement) : placement_(placement), basis_(finest_basis(placement)) {}

void Terms::add(int level, const Extents& spline, double coefficient) {
  keys.push_back(basis_.first_key(level) + spline.dot(basis_.splines(level).strides()));
  coefficients.push_back(coefficient), depth = std::max(depth, level);
}

void Terms::add_constant(double value) {
  for_each_index(basis_.splines(0), [&](const Extents& spline) { add(0, spline, value); });
}

// Only the B-splines of the first and the last cell differ. The box may end within the first.
void Terms::clamp(Piece& piece, int level) const {
  const Extents cells = placement_.cells(level), strides = piece.box.size.strides();
  for (int a = 0; a < placement_.axes(); ++a) {
    const double length = placement_.side(a) * double(Index(1) << level);
    const bool has_first = piece.box.begin[a] == 0,
               has_last = piece.box.end(a) == cells[a] + spline_order - 1;
    if (!has_first && !has_last) continue;
    for_each_index(piece.box.size.with(a, 1), [&](const Extents& start) {
      const auto at = [&](Index spline) -> double& {
        return piece.coefficients[start.dot(strides) + (spline - piece.box.begin[a]) * strides[a]];
      };
      const auto on_cell = [&](Index c) {
        return std::array{at(c), at(c + 1), at(c + 2), at(c + 3)};
      };
      const Index first = piece.box.begin[a], last = piece.box.end(a) - spline_order;
      const auto low = on_cell(first), high = on_cell(last);
      const auto clamped = [&](const auto& even, Index cell, Index spline) {
        const auto knot = [&](Index k) {
          return std::clamp(double(k), 0.0, length) - double(cell);
        };
        return blossom(even, knot(spline - 2), knot(spline - 1), knot(spline));
      };
      for (Index k = 0; k < 2; ++k) {
        if (has_first) at(k) = clamped(low, 0, k);
        if (has_last) at(last + 2 + k) = clamped(high, last, last + 2 + k);
      }
    });
  }
}

void Terms::add(const Layer& layer) {
  const Extents splines = basis_.splines(layer.level), key_strides = splines.strides();
  for (Piece piece : layer.pieces) {
    clamp(piece, layer.level);
    Extents own = piece.box.size;  // the rest are the next tile's
    for (int a = 0; a < own.rank(); ++a)
      if (piece.box.end(a) < splines[a]) own[a] -= spline_order - 1;
    const std::int64_t first = basis_.first_key(layer.level) + piece.box.begin.dot(key_strides);
    const Extents strides = piece.box.size.strides();
    for_each_row(own, [&](const Extents& row) {
      const double* const values = piece.coefficients.data() + row.dot(strides);
      const std::int64_t key = first + row.dot(key_strides);
      for (Index i = 0; i < own.back(); ++i)
        if (values[i] != 0) keys.push_back(key + i), coefficients.push_back(values[i]);
    });
    depth = std::max(depth, layer.level);
  }
}

std::pair<Extents, double> Terms::largest_at(int level, const Place& place) const {
  Extents index(placement_.axes());
  double height = 1;
  for (int a = 0; a < placement_.axes(); ++a) {
    const auto knots = basis_.knots(level, a);
    const double x = place[a] * double(Index(1) << basis_.depth());
    const Index cell = knots.cell_of(x);
    const auto values = knots.at(cell, x);
    const auto largest = std::max_element(values.begin(), values.begin() + spline_order);
    index[a] = cell + (largest - values.begin()), height *= *largest;
  }
  return {index, height};
}

Box Terms::cells_under_bump(int level, const Place& place) const {
  Box cells{largest_at(level, place).first, Extents(placement_.axes(), spline_order)};
  for (int a = 0; a < placement_.axes(); ++a) cells.begin[a] -= spline_order - 1;
  return cells.overlap(Box::whole(placement_.cells(level)));
}

void Terms::add_bump(int level, const Place& place, double value) {
  const auto [spline, height] = largest_at(level, place);
  add(level, spline, value / height);
}

}  // namespace besovfit::scattered
