// The fitted part of the estimate: how much of the floor that the evidence shows is noise.
//
// training/noise_judge.py is the same computation, and fits its numbers to the error that results.
#pragma once

#include <span>

#include "noise/layer.hpp"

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
  std::vector<std::vector<Layer>> networks;  // with rectifiers; their outputs are averaged
  // Every correlation is a positive mixture of products of these, as (lag, atom). Atom 0 is white.
  std::vector<double> atoms;
  Index lags;
  // The variance that each product has in each band of each level, and last in a wide mean.
  Layer to_bands, to_products;  // that matrix, and its transpose
};

// Each share is exactly 0 or 1 where the network is sure, and moves smoothly between.
struct Judgement {
  double variance = 0;  // at a typical leaf, over the evidence's reference
  double colour_share = 0, law_share = 0, field_share = 0, rounding_share = 0;
  double tails = 0;
  std::vector<double> mixture;  // of the products of atoms, with a sum of 1; empty if it is white
};

// Of several items' evidence at once, which shares the reading of the networks. `colour_odds` are
// the log odds for each, on other evidence, that there is correlated noise; they may be infinite.
// Throws std::invalid_argument if the judge's numbers do not suit the evidence.
std::vector<Judgement> judged(const Judge& judge, std::span<const Evidence> evidence,
                              std::span<const double> colour_odds);

// The correlation of a mixture at all lags along its axes, in row-major order.
std::vector<double> correlation_of(const Judge& judge, std::vector<double> mixture, int axes);

}  // namespace besovfit
