#include "fit/tier.hpp"

namespace besovfit {
namespace {

// In doubles. Four blocks of 2,048 stay near a first-level cache; a tile grows past that only
// to keep its rows long, and never past the limit unless a single level needs it.
constexpr Index small_tile = 2048, tile_limit = 1 << 18;
// Cells in a row on a tile's coarsest level, below which loop overheads show.
constexpr Index shortest_row = 32;
// What a tier leaves to the next is at most this many times smaller than what it read.
constexpr Index reduction = 48;
// Rows are whole vectors of this many doubles on every instruction set.
constexpr Index widest_vector = 8;

// The cells of `box` that lie under one cell `levels` levels up.
Extents cube(const Box& box, int levels) {
  Extents size = box.size;
  for (int a = 0; a < size.rank(); ++a) size[a] = std::min(size[a], Index{1} << levels);
  return size;
}

// How many levels a tier climbs from `box` of level `fine`, of `most` that are left.
int tier_height(const DyadicTree& tree, const Box& box, int fine, int most) {
  const auto size_after = [&](int levels) {
    return ancestors(box, levels).size.product() * tree.level(fine - levels).term_count();
  };
  const auto least_tile = [&](int levels) {
    return cube(box, levels).product() * tree.level(fine).term_count() * widest_vector;
  };
  int levels = size_after(0) <= 4 * small_tile ? most : std::min(most, 1);
  while (levels < most && size_after(levels) * reduction > size_after(0) &&
         least_tile(levels + 1) <= tile_limit)
    ++levels;
  return levels;
}

// A row of cubes along the last axis, for numbers of which so many are as large as a double.
Extents tile_shape(const Box& box, int levels, Index terms, Index per_double) {
  Extents tile = cube(box, levels);
  const Index side = Index{1} << levels, section = tile.product(0, box.rank() - 1) * terms;
  const Index wanted = per_double * std::max(small_tile / section, shortest_row * side);
  const Index width = std::max(std::min(wanted, tile_limit / section), side);
  // Even shares of the row, in whole vectors on the coarsest level.
  const Index row = box.size.back(), share = ceil_div(row, std::max<Index>(1, row / width));
  tile.back() = std::min(row, round_up(share, per_double * widest_vector * side));
  return tile;
}

}  // namespace

std::vector<Tier> plan_tiers(const DyadicTree& tree, Box box, int fine, int coarse,
                             Scalar samples) {
  std::vector<Tier> tiers;
  do {
    const int levels = tier_height(tree, box, fine, fine - coarse);
    const Extents tile = tile_shape(box, levels, tree.level(fine).term_count(),
                                    tiers.empty() && samples == Scalar::f32 ? 2 : 1);
    tiers.push_back({fine, fine - levels, Tiling(box, tile)});
    fine -= levels, box = ancestors(box, levels);
  } while (fine > coarse);
  return tiers;
}

}  // namespace besovfit
