// Leaves for the noise estimate where few are complete: runs of observed samples along a line.
//
// A run is expanded in the polynomials that are orthogonal on its true positions, and put together
// again on even ones. Polynomials stay polynomials, and white noise stays white.
#pragma once

#include "noise/selection.hpp"

namespace besovfit {

class Runs {
 public:
  // Gives the excerpt its runs, which last until the next call, and returns how many samples they
  // hold. They are of the samples within `usual`, among those that were found or else its blocks'.
  Index choose(const Extents& shape, const double* usual, Excerpt& excerpt);

 private:
  struct Sample {
    Index line, x;
    double value;
  };
  void collect(const Extents& shape, const double* usual, const Excerpt& excerpt);
  void list(const Extents& shape, int axis);
  void keep_shortest();
  void straighten();
  void stand_in_for_lines(Excerpt& excerpt);

  std::vector<std::pair<Index, double>> observed_;  // row-major places, and values
  std::vector<Sample> by_line_;
  std::vector<Index> starts_;  // of the runs, in by_line_
  std::vector<Index> spans_;
  std::vector<double> blocks_, runs_, lines_;
};

}  // namespace besovfit
