#include "scattered/crowd.hpp"
#include <atomic>
#include <cmath>
#include <numbers>
#include <span>

#include "scattered/bins.hpp"

namespace besovfit::scattered {
namespace {

// Kriging has about a tenth less error, and for fewer sites than this it takes under a second.
constexpr Index fewest_sites = 1 << 17;
constexpr double most_sites_in_a_cell = 2;     // in the median chosen tile
constexpr double most_cells_for_a_site = 8;    // over the whole grid
constexpr double fewest_cells_of_a_tile = 64;  // with fewer, kriging is nearly done
// Beyond this the positions matter: on a photograph the grid has 1.1 times the error of kriging at
// 1.7, and 1.4 times at 4.4.
constexpr double most_roughness = 2;
constexpr Index judged_pairs = 4096, knots_of_a_task = 1 << 14;
// A jump counts for no more than this, so that a few do not decide.
constexpr double largest_square = 25;

// A grid would move the sites beside a larger leap by more than their noise allows.
constexpr double largest_blurred_square = 100;

// Of the difference from a site to the next. For noise alone it is one on average.
double square_of_step(const Sites& sites, Index i, const NoiseLevel& noise) {
  const double change = sites.residuals()[i + 1] - sites.residuals()[i];
  return change * change / (noise.variance(sites.weight(i)) + noise.variance(sites.weight(i + 1)));
}

double roughness(const Sites& sites, const std::vector<Tile>& tiles, const NoiseLevel& noise) {
  double sum = 0, count = 0;
  for (const Tile& tile : tiles) {
    const Index step = ceil_div(size(tile.sites) * std::ssize(tiles), judged_pairs);
    for (Index i = tile.sites.low; i + 1 < tile.sites.high; i += step, ++count)
      sum += std::min(square_of_step(sites, i, noise), largest_square);
  }
  return sum / count;
}

// From values at the knots to coefficients. The inverse of (1, 4, 1) / 6 is one recursive filter
// with this pole, run forwards and then backwards. Each leaves a constant as it is.
void interpolate_along(int axis, Piece& piece) {
  constexpr double pole = std::numbers::sqrt3 - 2;
  const Extents& shape = piece.box.size;
  const Index inner = shape.product(axis + 1, shape.rank()), slab = inner * shape[axis];
  for (Index outer = 0; outer < shape.product(0, axis); ++outer) {
    double* const x = piece.coefficients.data() + outer * slab;
    for (Index i = inner; i < slab; ++i) x[i] = (1 - pole) * x[i] + pole * x[i - inner];
    for (Index i = slab - inner - 1; i >= 0; --i) x[i] = (1 - pole) * x[i] + pole * x[i + inner];
  }
}

}  // namespace

std::optional<Crowd> Crowd::over(const Sites& sites, const std::vector<Tile>& chosen,
                                 int tile_level, const NoiseLevel& noise) {
  const int axes = sites.axes();
  const Extents all = sites.placement().cells(tile_level);
  Box box = around(cell_of(chosen[0].key, axes), 1, all);
  std::vector<Index> counts;
  for (const Tile& tile : chosen) {
    box = box.hull(around(cell_of(tile.key, axes), 1, all));
    counts.push_back(size(tile.sites));
  }
  std::ranges::sort(counts);
  Crowd crowd{tile_level, 1, box, {}};
  while (double(counts[counts.size() / 2]) > most_sites_in_a_cell * crowd.cells_of_a_tile) {
    if (++crowd.level > depth_of(axes)) return {};
    crowd.cells_of_a_tile = double(sites.placement().cells(crowd.level).product() / all.product());
  }
  const double cells = double(box.size.product()) * crowd.cells_of_a_tile;
  const bool is_flat = std::ranges::max(sites.placement().halvings) > crowd.level;
  if (is_flat || crowd.cells_of_a_tile < fewest_cells_of_a_tile ||
      cells > most_cells_for_a_site * double(sites.count()))
    return {};

  Index covered = 0;
  for_each_in(box, [&](const Extents& cell) {
    const Tile tile = sites.tile(tile_level, key_of(cell));
    if (size(tile.sites)) crowd.tiles.push_back(tile), covered += size(tile.sites);
  });
  if (covered < fewest_sites || cells > most_cells_for_a_site * double(covered)) return {};
  if (!(roughness(sites, crowd.tiles, noise) < most_roughness)) return {};
  std::ranges::sort(crowd.tiles, {}, &Tile::key);
  for (int a = 0; a < axes; ++a) {
    const Index side = sites.placement().cells(crowd.level)[a] / all[a];
    crowd.knots.set(a, {box.begin[a] * side, box.end(a) * side + 1});
  }
  return crowd;
}

Grid Crowd::averaged(const Sites& sites, const NoiseLevel& noise, Workers& workers) const {
  const Index count = knots.size.product();
  Grid grid{level, knots, Buffer<double>(count), Buffer<double>(count)};
  double *const sums = grid.values.data(), *const weights = grid.sigmas.data();
  const Extents strides = knots.size.strides();
  const Index first = knots.begin.dot(strides);
  const double scale = double(Index(1) << level);
  const auto add = [&](Range range, auto axes) {
    for (Index i = range.low; i < range.high; ++i) {
      Index knot = -first;
      for (int a = 0; a < axes; ++a)
        knot += Index(sites.positions(a)[i] * scale + 0.5) * strides[a];
      sums[knot] += sites.weight(i) * sites.residuals()[i], weights[knot] += sites.weight(i);
    }
  };
  // Neighbours share the knots between them, so tiles take turns by their place in their parent.
  const Key turns = Key(1) << sites.axes();
  for (Key turn = 0; turn < turns; ++turn) {
    workers.for_each(std::ssize(tiles), [&](Index t, int) {
      if (tiles[t].key % turns == turn)
        dispatch<1, 2, 3>(sites.axes(), [&](auto axes) { add(tiles[t].sites, axes); });
    });
  }
  workers.for_each(ceil_div(count, knots_of_a_task), [&, noise](Index task, int) {
    const Index end = std::min((task + 1) * knots_of_a_task, count);
    for (Index i = task * knots_of_a_task; i < end; ++i) {
      const double weight = weights[i] > 0 ? weights[i] : NAN;
      sums[i] /= weight, weights[i] = std::sqrt(noise.variance(weight));
    }
  });
  std::vector<double> totals;
  for (const Tile& tile : tiles) totals.push_back(total_weight(sites, tile.sites));
  std::ranges::sort(totals);
  grid.typical_sigma = std::sqrt(noise.variance(totals[totals.size() / 2] / cells_of_a_tile));
  return grid;
}

bool Crowd::suits(const Tile& tile) const {
  const double in_a_cell = double(size(tile.sites)) / cells_of_a_tile;
  return in_a_cell < 2 * most_sites_in_a_cell && in_a_cell * 2 * most_cells_for_a_site > 1;
}

bool Crowd::has_leaps(const Sites& sites, const NoiseLevel& noise, Workers& workers) const {
  std::atomic<bool> found = false;
  workers.for_each(std::ssize(tiles), [&](Index t, int) {
    for (Index i = tiles[t].sites.low; i + 1 < tiles[t].sites.high && !found; ++i)
      if (square_of_step(sites, i, noise) > largest_blurred_square) found = true;
  });
  return found;
}

// The spline through the values, which go on level past the ends.
Piece Grid::as_piece() const {
  Piece piece{knots, {}};
  const int last = knots.rank() - 1;
  for (int a = 0; a <= last; ++a) piece.box.size[a] += 2;
  const Extents strides = knots.size.strides();
  piece.coefficients.reserve(piece.box.size.product());
  for_each_row(piece.box.size, [&](Extents knot) {
    for (int a = 0; a < last; ++a) knot[a] = std::clamp<Index>(knot[a] - 1, 0, knots.size[a] - 1);
    const std::span row(values.data() + knot.dot(strides), knots.size[last]);
    piece.coefficients.push_back(row.front());
    piece.coefficients.insert(piece.coefficients.end(), row.begin(), row.end());
    piece.coefficients.push_back(row.back());
  });
  for (int a = 0; a <= last; ++a) interpolate_along(a, piece);
  return piece;
}

}  // namespace besovfit::scattered
