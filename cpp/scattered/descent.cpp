#include "scattered/descent.hpp"

#include <utility>

#include "scattered/patchwork.hpp"
#include "scattered/pins.hpp"
#include "scattered/screen.hpp"

namespace besovfit::scattered {
namespace {

// By the number of axes. A process costs the cube of its nodes; on the functions of
// bench/scattered.py half as many in the root lose 6%, and a third more in a tile gain under 1%.
struct Sizes {
  int root_knot_level;
  Index root_nodes;
  int bin_levels;  // below a tile's. The knots are one level finer still
  Index nodes, margin;
};
constexpr Sizes sizes_by_axes[most_axes] = {
    {9, 128, 3, 24, 6}, {6, 256, 2, 64, 3}, {5, 256, 1, 72, 2}};

constexpr int first_knot_level = 4;  // coarser tiles would only repeat the root
// The root is repeated on its residuals while that divides their squares by this much and leaves
// more than noise, since a mean of sites is not the value at their centre.
constexpr double worthwhile_gain = 4, quiet_chance = 0.1;
constexpr int most_roots = 4;
// More tiles than this on one level take longer than the engine would.
constexpr Index most_tiles_without_a_crowd = 64;

class Descent {
 public:
  Descent(Sites& sites, const NoiseLevel& noise, Workers& workers)
      : terms(sites.placement()),
        sites_(sites),
        noise_(noise),
        workers_(workers),
        sizes_(sizes_by_axes[sites.axes() - 1]),
        whole_{0, {0, sites.count()}} {}

  void fit_root() {
    const int level = sizes_.root_knot_level;
    Stage stage{.tile_level = 0,
                .knot_level = level,
                .margin = 1,
                .bin_bits = sites_.bits_below(0),
                .most_sites = sizes_.root_nodes,
                .most_nodes = sizes_.root_nodes,
                .rounds = 3,
                .may_focus = false};
    while (stage.bin_bits > sites_.bits_below(level) &&
           !sites_.has_more_runs(whole_.sites, stage.bin_bits - 1, stage.most_nodes))
      --stage.bin_bits;
    take_median(stage.bin_bits);
    double left = energy();
    for (int root = 0; root < most_roots; ++root) {
      correct({whole_}, stage);
      const double before = std::exchange(left, energy());
      if (before <= worthwhile_gain * left) return;
      if (chance_of_noise(sites_, whole_.sites, stage.bin_bits, noise_) > quiet_chance) return;
    }
  }

  void fit_tiles(const Smoother& smooth) {
    std::vector<Tile> tiles{whole_};
    Index finished = 0;
    const int first = std::max(first_knot_level - sizes_.bin_levels - 1, 0),
              last = depth_of(sites_.axes()) - sizes_.bin_levels - 1;
    for (int level = first; level <= last && !tiles.empty(); ++level) {
      tiles = split(tiles, level);
      Stage stage = stage_of(level);
      Screened found = screen(sites_, tiles, finished, stage, noise_, workers_);
      stage.rarity = found.rarity;
      std::optional<Crowd> crowd;
      if (std::ssize(found.chosen) > most_tiles_without_a_crowd)
        crowd = Crowd::over(sites_, found.chosen, level, noise_);
      std::vector<Tile> next =
          united(found.unfinished, crowd ? crowd->tiles : correct(found.chosen, stage));
      if (crowd) {
        next = without(next, hand_over(*crowd, smooth));
      } else {
        std::erase_if(next, [&](const Tile& tile) {
          return !size(tile.sites) || stage.resolves(sites_, tile.sites);
        });
      }
      finished += std::max<Index>(std::ssize(tiles) - std::ssize(next), 0);
      tiles = std::move(next);
    }
  }

  void pin_the_rest() { pin(sites_, split({whole_}, 8 / sites_.axes()), noise_, terms, workers_); }

  Terms terms;

 private:
  Stage stage_of(int level) const {
    const Index bins = Index(1) << sites_.axes() * sizes_.bin_levels;
    return {.tile_level = level,
            .knot_level = level + sizes_.bin_levels + 1,
            .margin = sizes_.margin,
            .bin_bits = sites_.bits_below(level + sizes_.bin_levels),
            .most_sites = bins + bins / 2,
            .most_nodes = sizes_.nodes,
            .rounds = 1,
            .may_focus = true};
  }

  std::vector<Tile> split(const std::vector<Tile>& parents, int level) const {
    const int bits = sites_.bits_below(level);
    std::vector<Tile> tiles;
    for (const Tile& parent : parents)
      sites_.for_each_run(parent.sites, bits, [&](Range run) {
        tiles.push_back({sites_.keys()[run.low] >> bits, run});
      });
    return tiles;
  }

  static std::vector<Tile> united(const std::vector<Tile>& a, const std::vector<Tile>& b) {
    std::vector<Tile> tiles;
    std::ranges::set_union(a, b, std::back_inserter(tiles), {}, &Tile::key, &Tile::key);
    return tiles;
  }

  static std::vector<Tile> without(const std::vector<Tile>& a, const std::vector<Tile>& b) {
    std::vector<Tile> tiles;
    std::ranges::set_difference(a, b, std::back_inserter(tiles), {}, &Tile::key, &Tile::key);
    return tiles;
  }

  double energy() const {
    return weighted_sum(sites_, whole_.sites,
                        [&](auto at) { return at(sites_.residuals()) * at(sites_.residuals()); });
  }

  // What the fit returns to, far from any site. Each bin counts once, however dense it is.
  void take_median(int bits) {
    std::vector<double> means;
    sites_.for_each_run(whole_.sites, bits, [&](Range bin) {
      means.push_back(total_residual(sites_, bin) / total_weight(sites_, bin));
    });
    std::ranges::sort(means);
    const double median = (means[means.size() / 2] + means[(means.size() - 1) / 2]) / 2;
    for (double& residual : std::span(sites_.residuals(), sites_.count())) residual -= median;
    terms.add_constant(median);
  }

  // Gives the tiles whose residuals may have changed.
  std::vector<Tile> correct(const std::vector<Tile>& tiles, const Stage& stage) {
    Layer layer = krige(sites_, tiles, stage, noise_, workers_);
    subtract(layer, sites_, workers_);
    terms.add(layer);
    return std::move(layer.tiles);
  }

  // Gives the tiles that the grid has finished.
  std::vector<Tile> hand_over(const Crowd& crowd, const Smoother& smooth) {
    Grid grid = crowd.averaged(sites_, noise_, workers_);
    smooth(grid);
    std::vector<Tile> finished, others;
    for (const Tile& tile : crowd.tiles) (crowd.suits(tile) ? finished : others).push_back(tile);
    if (crowd.has_leaps(sites_, noise_, workers_)) {
      others = crowd.tiles;  // since the pins will need their residuals
    } else {
      for (const Tile& tile : finished)
        std::fill_n(sites_.residuals() + tile.sites.low, size(tile.sites), 0.0);
    }
    if (!others.empty()) subtract({grid.level, others, {grid.as_piece()}}, sites_, workers_);
    return finished;
  }

  Sites& sites_;
  const NoiseLevel& noise_;
  Workers& workers_;
  const Sizes& sizes_;
  const Tile whole_;
};

}  // namespace

Terms descend(Sites& sites, const NoiseLevel& noise, const Smoother& smooth, Workers& workers) {
  Descent descent(sites, noise, workers);
  descent.fit_root();
  descent.fit_tiles(smooth);
  descent.pin_the_rest();
  return std::move(descent.terms);
}

}  // namespace besovfit::scattered
