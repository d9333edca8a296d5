#include "fit/tier.hpp"

namespace besovfit {
namespace {

// In doubles. Four blocks of 2,048 stay near a first-level cache; a tile grows past that only
// to keep its rows long, and never past the limit unless a single level needs it.
constexpr Index small_tile = 2048, tile_limit = 1 << 18;
// Vectors in a row on a tile's coarsest level, below which loop overheads show.
constexpr Index shortest_row = 32;
// What a tier leaves to the next is at most this many times smaller than what it read.
constexpr Index reduction = 48;

}  // namespace

std::vector<Tier> plan_tiers(const DyadicTree& tree, Box box, int fine, int coarse) {
  std::vector<Tier> tiers;
  const int last = tree.axes() - 1;
  do {
    const Extents cells = box.size;
    const int most = fine - coarse;
    const auto size_after = [&](int levels) {
      return ancestors(box, levels).size.product() * Index(tree.level(fine - levels).terms.size());
    };
    const Index terms = Index(tree.level(fine).terms.size());
    const auto cube = [&](int levels) {
      Extents size = cells;
      for (int a = 0; a <= last; ++a) size[a] = std::min(cells[a], Index{1} << levels);
      return size;
    };
    int levels = size_after(0) <= 4 * small_tile ? most : std::min(most, 1);
    while (levels < most && size_after(levels) * reduction > size_after(0) &&
           cube(levels + 1).product() * terms * 8 <= tile_limit)
      ++levels;

    Extents tile = cube(levels);
    const Index side = Index{1} << levels, section = tile.product(0, last) * terms;
    const Index wanted = std::max(small_tile / section, shortest_row * side);
    const Index width = std::max(std::min(wanted, tile_limit / section), side);
    // Even shares of the row, in whole vectors on the coarsest level.
    const Index share = ceil_div(cells[last], std::max<Index>(1, cells[last] / width));
    tile[last] = std::min(cells[last], round_up(share, 8 * side));
    tiers.push_back({fine, fine - levels, Tiling(box, tile)});
    fine -= levels, box = ancestors(box, levels);
  } while (fine > coarse);
  return tiers;
}

std::vector<TileMemory> tile_memories(const DyadicTree& tree, int threads) {
  std::vector<TileMemory> memories;
  memories.reserve(threads);
  for (int t = 0; t < threads; ++t) memories.emplace_back(tree);
  return memories;
}

}  // namespace besovfit
