#include "scattered/screen.hpp"
#include <cmath>

namespace besovfit::scattered {
namespace {

// With no more than this many times the sites that it could resolve, a tile is judged site by site
// too, and is finished if they are quiet.
constexpr Index few_sites = 4;
// Rates of false discovery. They are high, since kriging judges each chosen tile again.
constexpr double false_share = 0.4, false_share_of_chosen = 0.6;
// Beside a tile whose chance is this share of the limit, another is chosen at this chance.
constexpr double strong_share = 0.03, neighbour_chance = 0.3;

// Squares of values over their standard deviations.
struct Scores {
  double count = 0, sum = 0, largest = 0;

  void add(double square) { ++count, sum += square, largest = std::max(largest, square); }

  // The chance that noise gives such a sum or such a largest square, roughly, from the normal
  // tail at the root of the likelihood ratio.
  double chance() const {
    const auto tail = [](double square) {
      return std::exp(-square / 2) / (1 + 0.75 * std::sqrt(square) + 0.05 * square);
    };
    const double of_sum = sum > count ? tail(sum - count - count * std::log(sum / count)) : 1;
    return largest > 6 ? std::min(of_sum, 2 * count * tail(largest)) : of_sum;
  }
};

Scores of_sites(const Sites& sites, Range range, const NoiseLevel& noise) {
  Scores scores;
  for (Index i = range.low; i < range.high; ++i)
    scores.add(noise.score(sites.weight(i) * sites.residuals()[i], sites.weight(i)));
  return scores;
}

// The share of the tiles that stand out, by Benjamini and Hochberg's rule.
double share_with_signal(const std::vector<double>& chances, double all) {
  for (double share = 1;;) {
    const auto stands_out = [&](double chance) { return chance < false_share * share; };
    const double found = (double(std::ranges::count_if(chances, stands_out)) + 1) / all;
    if (found > 0.9 * share) return std::min(found, share);
    share = found;
  }
}

}  // namespace

double chance_of_noise(const Sites& sites, Range range, int bin_bits, const NoiseLevel& noise) {
  Scores scores;
  sites.for_each_run(range, bin_bits, [&](Range bin) {
    scores.add(noise.score(total_residual(sites, bin), total_weight(sites, bin)));
  });
  return scores.chance();
}

Screened screen(const Sites& sites, const std::vector<Tile>& tiles, Index finished,
                const Stage& stage, const NoiseLevel& noise, Workers& workers) {
  const Index count = std::ssize(tiles);
  std::vector<double> chances(count), finer_chances(count);
  workers.for_each(count, [&](Index t, int) {
    const Range range = tiles[t].sites;
    if (stage.resolves(sites, range)) {
      // The two tests are far from independent, so the least chance is not doubled.
      chances[t] = 1.5 * std::min(chance_of_noise(sites, range, 0, noise),
                                  chance_of_noise(sites, range, stage.bin_bits, noise));
      finer_chances[t] = 1;
      return;
    }
    chances[t] = chance_of_noise(sites, range, stage.bin_bits, noise);
    if (size(range) <= few_sites * stage.most_sites)
      finer_chances[t] = of_sites(sites, range, noise).chance();
  });
  const double share = share_with_signal(chances, double(count + finished));
  const double limit = false_share_of_chosen * share;
  const Extents cells = sites.placement().cells(stage.tile_level);
  std::vector<char> is_chosen(count);
  for (Index t = 0; t < count; ++t) {
    if (chances[t] < limit) is_chosen[t] = true;
    if (chances[t] >= limit * strong_share) continue;
    for_each_in(around(cell_of(tiles[t].key, sites.axes()), 1, cells), [&](const Extents& cell) {
      const Index i = find(tiles, key_of(cell));
      if (i >= 0 && chances[i] < neighbour_chance) is_chosen[i] = true;
    });
  }
  Screened found{{}, -std::log(share), {}};
  for (Index t = 0; t < count; ++t) {
    if (is_chosen[t]) found.chosen.push_back(tiles[t]);
    if (finer_chances[t] < limit) found.unfinished.push_back(tiles[t]);
  }
  return found;
}

}  // namespace besovfit::scattered
