// How the tiles of one level are looked at and corrected.
#pragma once

#include "scattered/sites.hpp"

namespace besovfit::scattered {

struct Stage {
  int tile_level, knot_level;
  Index margin;       // in knots: how far a tile's correction reaches into its neighbours
  int bin_bits;       // sites whose keys differ in no more bits are averaged
  Index most_sites;   // of a tile that is taken site by site
  Index most_nodes;   // of a tile's neighbourhood
  int rounds;         // of the search for a stretched kernel
  bool may_focus;     // on a part of the neighbourhood, whose rest is then left to other tiles
  double rarity = 0;  // the logarithm of the odds against a tile holding signal

  // Whether a tile has so few sites, and so far apart, that finer knots would gain nothing.
  bool resolves(const Sites& sites, Range tile) const {
    if (sites.has_more_runs(tile, 0, most_sites)) return false;
    Index places = 0, cells = 0;
    sites.for_each_run(tile, 0, [&](Range) { ++places; });
    sites.for_each_run(tile, sites.bits_below(knot_level), [&](Range) { ++cells; });
    return 3 * cells >= 2 * places;
  }
};

}  // namespace besovfit::scattered
