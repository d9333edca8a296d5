// The differences between the samples of a few lines, at each short distance.
//
// White noise adds its variance to half of their mean square at every distance. A cycle adds
// nothing at its period, and plateaus add to few of them. Unlike a spectrum, they need no gap to be
// filled.
#pragma once

#include "noise/rows.hpp"
#include "noise/selection.hpp"

namespace besovfit {

// Levels are logarithms of half a mean square, counted from a reference. All is zero without pairs.
struct Variogram {
  // The differences at one distance.
  struct Spread {
    float mean = 0, typical = 0;   // the logarithm of their mean, and their mean logarithm
    float cluster = 0, share = 0;  // the level of those that cluster lowest, and how many do
    float pairs = 0;
  };

  Spread near, far;
  float least = 0, usual = 0;  // over all the distances
};

template <class T>
class Differences {
 public:
  // Along the excerpt's lines of an axis. Samples outside `usual` count as gaps.
  Variogram variogram(const Excerpt& excerpt, int axis, double scale, const double* usual,
                      float reference);

 private:
  void load_lines(const Excerpt& excerpt, int axis, double scale, const double* usual);
  Variogram::Spread spread(Index distance, float reference);

  std::vector<T> samples_;
  std::vector<float> values_;  // the lines, each followed by NaN as far as the longest distance
  Index count_ = 0;            // of the values at which a pair may begin
  Row weights_, squares_;
};

}  // namespace besovfit
