// The fitted part of the estimate: how much of the floor that the evidence shows is noise.
//
// training/noise_judge.py is the same computation, and fits its numbers to the error that results.
#pragma once

#include <vector>

#include "base/extents.hpp"

namespace besovfit {

struct Evidence;

// What an item is.
struct Role {
  // The noise of a mixture of channels, or of a part of complex data, does not follow its value.
  bool is_mixture = false;
  // From 0 to 1: how surely it is a camera's brightness, or one of its differences of colour, which
  // have little fine detail.
  float brightness = 0, chroma = 0;
};

// For leaves with one number of axes.
struct Judge {
  // Networks with rectifiers, whose outputs are averaged. A layer has a row of outputs for each
  // input, and then the bias.
  using Layers = std::vector<std::vector<float>>;
  std::vector<Layers> networks;
  // Every correlation is a positive mixture of products of these, as (lag, atom). Atom 0 is white.
  std::vector<double> atoms;
  Index lags;
  // The variance that each product has in each band of each level, and last in a wide mean.
  std::vector<float> spectra;  // (product, band)
};

// Each share is exactly 0 or 1 where the network is sure, and moves smoothly between.
struct Judgement {
  double variance = 0;  // at a typical leaf, over the evidence's reference
  double colour_share = 0, law_share = 0, field_share = 0, rounding_share = 0;
  double tails = 0;
  std::vector<double> mixture;  // of the products of atoms, with a sum of 1; empty if it is white
};

// `colour_odds` are the log odds, on other evidence, that there is correlated noise; they may be
// infinite. Throws std::invalid_argument if the judge's numbers do not suit the evidence.
Judgement judged(const Judge& judge, const Evidence& evidence, int axes, double colour_odds);

// The correlation of a mixture at all lags along its axes, in row-major order.
std::vector<double> correlation_of(const Judge& judge, std::vector<double> mixture, int axes);

}  // namespace besovfit
