// Which tiles of a level have residuals that are more than noise.
#pragma once

#include "scattered/bins.hpp"
#include "scattered/stage.hpp"

namespace besovfit::scattered {

// Roughly, the chance that noise alone gives bins with means as large as these sites have.
double chance_of_noise(const Sites& sites, Range range, int bin_bits, const NoiseLevel& noise);

struct Screened {
  std::vector<Tile> chosen;
  double rarity;                 // the logarithm of the odds against a tile holding signal
  std::vector<Tile> unfinished;  // those that may show more on a finer level
};

// The tiles are in order, and `finished` more have been left behind.
Screened screen(const Sites& sites, const std::vector<Tile>& tiles, Index finished,
                const Stage& stage, const NoiseLevel& noise, Workers& workers);

}  // namespace besovfit::scattered
