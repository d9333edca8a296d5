#include "scattered/pins.hpp"

namespace besovfit::scattered {
namespace {

constexpr double farthest_miss = 6;  // in standard deviations, as under a sigma map in the engine

bool is_far(double miss, double variance) {
  return miss * miss > farthest_miss * farthest_miss * variance;
}

struct Pin {
  int level;
  Node node;
};

// Whether a box of at most four cells a side holds no other sites, judged by the cells that are
// four times as large.
bool is_alone(const Sites& sites, Range own, Box cells, int level) {
  for (int a = 0; a < cells.rank(); ++a)
    cells.set(a, {cells.begin[a] / 4, ceil_div(cells.end(a), 4)});
  Index count = 0;
  for_each_in(cells, [&](const Extents& cell) {
    count += size(sites.tile(level - 2, key_of(cell)).sites);
  });
  return count == size(own);
}

// The first level on which the sites before and after these are in other cells.
int level_apart(const Sites& sites, Range own) {
  const Key* const keys = sites.keys();
  Key nearest = Key(1) << sites.bits_below(0);
  if (own.low > 0) nearest = keys[own.low - 1] ^ keys[own.low];
  if (own.high < sites.count()) nearest = std::min(nearest, keys[own.high] ^ keys[own.low]);
  return depth_of(sites.axes()) - (int(std::bit_width(nearest)) - 1) / sites.axes();
}

}  // namespace

void pin(const Sites& sites, const std::vector<Tile>& tiles, const NoiseLevel& noise, Terms& terms,
         Workers& workers) {
  std::vector<std::vector<Pin>> pins(tiles.size());
  workers.for_each(std::ssize(tiles), [&](Index t, int) {
    const auto [low, high] = tiles[t].sites;
    Index loose = 0;
    for (Index i = low; i < high; ++i)
      loose += is_far(sites.residuals()[i], noise.variance(sites.weight(i)));
    if (!loose) return;
    sites.for_each_run(tiles[t].sites, 0, [&](Range own) {
      const Node node = node_of(sites, own, noise, 1);
      if (!is_far(node.value, node.variance)) return;
      for (int level = level_apart(sites, own) + 2; level <= depth_of(sites.axes()); ++level)
        if (is_alone(sites, own, terms.cells_under_bump(level, node.position), level))
          return pins[t].push_back({level, node});
    });
  });
  for (const auto& of_tile : pins)
    for (const auto& [level, node] : of_tile) terms.add_bump(level, node.position, node.value);
}

}  // namespace besovfit::scattered
