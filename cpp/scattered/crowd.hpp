// Where sites are so many that noise hides what happens between neighbours, their true positions
// hardly matter. They are then averaged on a grid, which the engine of `denoise` takes at once.
#pragma once

#include <optional>

#include "scattered/layer.hpp"
#include "scattered/node.hpp"

namespace besovfit::scattered {

// Residuals at a box of a level's knots, in row-major order.
struct Grid {
  int level;
  Box knots;
  Buffer<double> values, sigmas;  // both NaN at a knot that no site is nearest to
  double typical_sigma = 0;       // of a knot in the median tile, had its sites been spread evenly

  Piece as_piece() const;
};

// Replaces the values by their estimate, with the gaps filled.
using Smoother = std::function<void(Grid&)>;

struct Crowd {
  int level;  // of the grid
  double cells_of_a_tile;
  Box knots;                // over the chosen tiles and their neighbours
  std::vector<Tile> tiles;  // all there that have sites

  // None if such a grid would be mostly empty, or would blur what the sites show.
  static std::optional<Crowd> over(const Sites& sites, const std::vector<Tile>& chosen,
                                   int tile_level, const NoiseLevel& noise);

  Grid averaged(const Sites& sites, const NoiseLevel& noise, Workers& workers) const;
  // Whether the grid leaves nothing to do in a tile, which is neither dense nor sparse for it.
  bool suits(const Tile& tile) const;
  // Whether there is a jump or a spike that the grid would blur by much more than the noise.
  bool has_leaps(const Sites& sites, const NoiseLevel& noise, Workers& workers) const;
};

}  // namespace besovfit::scattered
