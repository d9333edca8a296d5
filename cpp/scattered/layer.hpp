// A correction to the fit: cubic B-splines with even knots at the cells of one level.
#pragma once

#include "scattered/sites.hpp"

namespace besovfit::scattered {

// Along an axis, the B-spline with index i is centred on knot i - 1. So those that are not zero
// on the cell c have the indices c to c + 3.
inline constexpr int spline_order = 4;

// The coefficients of a box of B-splines, in row-major order.
struct Piece {
  Box box;
  std::vector<double> coefficients;

  // From the values at the B-splines' centres, and at one more knot on every side. It is exact for
  // cubics.
  static Piece from_values(const Box& box, std::vector<double> values);
};

// Each tile has a piece with all the B-splines that are not zero on it, so neighbours share some.
struct Layer {
  int level;  // of the knots
  std::vector<Tile> tiles;
  std::vector<Piece> pieces;  // one for each tile, or one for all
};

// Takes the layer's values from the residuals.
void subtract(const Layer& layer, Sites& sites, Workers& workers);

}  // namespace besovfit::scattered
