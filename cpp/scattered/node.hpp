// What kriging takes: values at places, with their noise.
#pragma once

#include "scattered/cells.hpp"

namespace besovfit::scattered {

// A site, or the mean of several at their centre.
struct Node {
  Place position;
  double value, variance;
};

// In the units of the residuals.
struct NoiseLevel {
  double sigma;      // of a site of weight one
  double tolerance;  // a miss that does not matter, however many sites show it

  double variance(double weight) const { return sigma * sigma / weight + tolerance * tolerance; }
  // The square of a weighted mean over its variance.
  double score(double total, double weight) const {
    return total * total / (weight * (sigma * sigma + weight * tolerance * tolerance));
  }
};

}  // namespace besovfit::scattered
