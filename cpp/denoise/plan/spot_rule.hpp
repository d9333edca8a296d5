// Which faint spots are sought on level 0, and how far the search reads. No data.
#pragma once

#include <vector>

#include "denoise/plan/constants.hpp"

namespace besovfit {

// One shape and size of spot.
struct SpotSearch {
  int scale;       // the number of halvings along each axis that it spreads along
  int flash_axis;  // that along which it lasts one sample, or -1
  Index radius;    // of the window in which it is fitted
  Index ring;      // how many steps of its grid must be quiet round it
  double width;    // the standard deviation of all its halvings' kernels together
  double bar;      // what a suspect must pass on its grid, in standard deviations
  double norm;     // the standard deviation of white noise on its grid
};

// A grid is an earlier one, smoothed along one axis and taken at the even indices. The first is
// level 0. Searches share the grids that lead to theirs.
struct SpotGrid {
  int source, axis;
  Extents shape, steps;  // a step is in samples of level 0
  int search = -1;       // that which looks at it, if any does
};

struct SpotRule {
  // The kernel of a halving is 1 4 6 4 1, which reaches this far on either side.
  static constexpr Index side = 2;

  SpotRule(const Extents& shape, const Extents& leaf, const Constants& constants,
           bool differentiates);

  bool is_sought() const { return !searches.empty(); }
  // The spots that touch a box are centred in this one.
  Box centres(const Box& box) const { return grown(box, radius); }
  // The samples that are screened to find the suspects that are centred in a box.
  Box screened(const Box& centres) const { return grown(centres, margin); }
  // Those that their tests read; and those that one test does.
  Box windows(const Box& centres) const { return grown(centres, radius); }
  Box window(const SpotSearch& search, const Extents& centre) const;

  std::vector<int> axes;             // all that are smoothed along
  std::vector<SpotSearch> searches;  // in the order in which their spots are laid over each other
  std::vector<SpotGrid> grids;
  Index radius = 0, margin = 0;  // the most of any search
  double threshold = 0;          // in standard deviations
  double noise_extreme = 0;      // likewise: how far normal noise reaches in the usual range

 private:
  Box grown(Box box, Index by) const;
  int halved(int source, int axis);
};

}  // namespace besovfit
