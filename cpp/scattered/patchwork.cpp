#include "scattered/patchwork.hpp"

#include "scattered/kriging.hpp"

namespace besovfit::scattered {
namespace {

constexpr double knots_of_a_bin = 2;
// A correction starts to count where the evidence for it passes the first two, and counts in full a
// ramp further. A price of 2 would be the odds themselves; the screen has done part of their work.
constexpr double least_evidence = 1, price_of_rarity = 1.5, evidence_ramp = 5;
// Where a tile's neighbour has no correction, its own counts in full until its weight is this.
constexpr double fading_weight = 0.4;

class Patchwork {
 public:
  Patchwork(const Sites& sites, const Stage& stage)
      : sites_(sites),
        stage_(stage),
        axes_(sites.axes()),
        tiles_(sites.placement().cells(stage.tile_level)),
        knots_(sites.placement().cells(stage.knot_level)),
        side_(Index(1) << (stage.knot_level - stage.tile_level)),
        margin_(stage.margin) {}

  // These tiles and their neighbours, in order.
  std::vector<Tile> widened(const std::vector<Tile>& tiles, Workers& workers) const {
    std::vector<Key> keys;
    for (const Tile& tile : tiles)
      for_each_in(around(cell_of(tile.key, axes_), 1, tiles_),
                  [&](const Extents& other) { keys.push_back(key_of(other)); });
    std::ranges::sort(keys);
    std::vector<Tile> all(std::unique(keys.begin(), keys.end()) - keys.begin());
    workers.for_each(std::ssize(all),
                     [&](Index i, int) { all[i] = sites_.tile(stage_.tile_level, keys[i]); });
    return all;
  }

  // With positions in knots.
  std::vector<Node> nodes_in(const Tile& tile, const NoiseLevel& noise) const {
    const int bits = stage_.resolves(sites_, tile.sites) ? 0 : stage_.bin_bits;
    return nodes_of(sites_, tile.sites, bits, noise, double(Index(1) << stage_.knot_level));
  }

  // Calls visit(its place, its cell) for each of `among` that is a tile or its neighbour.
  template <class Visit>
  void for_each_near(const Extents& tile, const std::vector<Tile>& among, Visit&& visit) const {
    for_each_in(around(tile, 1, tiles_), [&](const Extents& other) {
      if (const Index i = find(among, key_of(other)); i >= 0) visit(i, other);
    });
  }

  // The B-splines that are not zero on a tile.
  Box splines_on(const Extents& tile) const {
    Box box = Box::whole(knots_);
    for (int a = 0; a < axes_; ++a)
      box.set(a, {tile[a] * side_, std::min((tile[a] + 1) * side_, knots_[a]) + spline_order - 1});
    return box;
  }

  // The tile's correction from the nearest nodes, with a margin. It is empty if they are noise.
  Piece correction(const Extents& tile, std::vector<Node> nodes, Kriging& kriging) const {
    Box box = Box::whole(knots_);
    Place middle{}, corner{};
    Extents shape(axes_);
    for (int a = 0; a < axes_; ++a) {
      const Index low = tile[a] * side_, high = std::min(low + side_, knots_[a]);
      const double length = sites_.placement().side(a) * double(Index(1) << stage_.knot_level);
      middle[a] = (double(low) + std::min(double(high), length)) / 2;
      box.set(a, {low ? low - margin_ + 2 : 0, high == knots_[a] ? high + 3 : high + margin_ + 1});
      corner[a] = double(box.begin[a] - 2) - middle[a], shape[a] = box.size[a] + 2;
    }
    for (Node& node : nodes)
      for (int a = 0; a < axes_; ++a) node.position[a] -= middle[a];
    const auto distance = [](const Node& node) { return squared_distance(node.position, {}); };
    if (Index(nodes.size()) > stage_.most_nodes) {
      std::ranges::stable_sort(nodes, {}, distance);
      nodes.resize(stage_.most_nodes);
    }
    const double radius = std::sqrt(distance(std::ranges::max(nodes, {}, distance)));
    const double evidence =
        kriging.choose(nodes, {axes_, std::max(spacing_of(nodes), knots_of_a_bin), radius,
                               stage_.rounds, stage_.may_focus});
    const double share = std::min(
        (evidence - price_of_rarity * stage_.rarity - least_evidence) / evidence_ramp, 1.0);
    if (!(share > 0)) return {box, {}};
    Piece piece = Piece::from_values(box, kriging.on_grid(corner, shape));
    for (double& coefficient : piece.coefficients) coefficient *= share;
    return piece;
  }

  // A tile's weight on a B-spline, along one axis. Those of two neighbours add up to one.
  double window(const Extents& tile, int axis, Index spline) const {
    const Index from_low = spline - 1 - tile[axis] * side_;
    const auto rise = [&](Index inside) {
      const double t = std::clamp(0.5 + 0.5 * double(inside) / double(margin_), 0.0, 1.0);
      return t * t * (3 - 2 * t);
    };
    return (tile[axis] > 0 ? rise(from_low) : 1) *
           (tile[axis] + 1 < tiles_[axis] ? rise(side_ - from_low) : 1);
  }

  void add(const Extents& tile, const Piece& from, Piece& to, std::vector<double>& weights) const {
    const Box shared = from.box.overlap(to.box);
    const int last = axes_ - 1;
    const Extents from_strides = from.box.size.strides(), to_strides = to.box.size.strides();
    std::vector<double> along(shared.size[last]);
    for (Index i = 0; i < shared.size[last]; ++i)
      along[i] = window(tile, last, shared.begin[last] + i);
    for_each_in(
        shared.with(last, {shared.begin[last], shared.begin[last] + 1}), [&](const Extents& row) {
          double across = 1;
          for (int a = 0; a < last; ++a) across *= window(tile, a, row[a]);
          const Index source = row.dot(from_strides) - from.box.begin.dot(from_strides),
                      target = row.dot(to_strides) - to.box.begin.dot(to_strides);
          for (Index i = 0; i < shared.size[last]; ++i) {
            to.coefficients[target + i] += across * along[i] * from.coefficients[source + i];
            weights[target + i] += across * along[i];
          }
        });
  }

 private:
  const Sites& sites_;
  const Stage& stage_;
  int axes_;
  Extents tiles_, knots_;  // cells along each axis
  Index side_, margin_;    // in knots
};

}  // namespace

Layer krige(const Sites& sites, const std::vector<Tile>& tiles, const Stage& stage,
            const NoiseLevel& noise, Workers& workers) {
  const Patchwork patchwork(sites, stage);
  const int axes = sites.axes();
  const std::vector<Tile> near = patchwork.widened(tiles, workers);
  std::vector<std::vector<Node>> nodes(near.size());
  workers.for_each(Index(near.size()),
                   [&](Index i, int) { nodes[i] = patchwork.nodes_in(near[i], noise); });

  std::vector<Piece> corrections(tiles.size());
  std::vector<Kriging> krigings(workers.threads());
  workers.for_each(Index(tiles.size()), [&](Index t, int thread) {
    const Extents tile = cell_of(tiles[t].key, axes);
    std::vector<Node> around;
    patchwork.for_each_near(tile, near, [&](Index i, const Extents&) {
      around.insert(around.end(), nodes[i].begin(), nodes[i].end());
    });
    corrections[t] = patchwork.correction(tile, std::move(around), krigings[thread]);
  });

  std::vector<Tile> kept;
  for (std::size_t t = 0; t < tiles.size(); ++t)
    if (!corrections[t].coefficients.empty()) kept.push_back(tiles[t]);
  std::erase_if(corrections, [](const Piece& piece) { return piece.coefficients.empty(); });
  Layer layer{stage.knot_level, patchwork.widened(kept, workers), {}};
  layer.pieces.resize(layer.tiles.size());
  workers.for_each(Index(layer.tiles.size()), [&](Index t, int) {
    const Extents tile = cell_of(layer.tiles[t].key, axes);
    const Box box = patchwork.splines_on(tile);
    std::vector<double> weights(box.size.product());
    Piece& piece = layer.pieces[t] = {box, weights};
    patchwork.for_each_near(tile, kept, [&](Index i, const Extents& other) {
      patchwork.add(other, corrections[i], piece, weights);
    });
    for (std::size_t i = 0; i < weights.size(); ++i)
      piece.coefficients[i] /= std::max(weights[i], fading_weight);
  });
  return layer;
}

}  // namespace besovfit::scattered
