// A quick look at whether items that lie far apart along an axis show the same fine detail.
#pragma once

#include <vector>

#include "base/view.hpp"

namespace besovfit {

// Stretches of items, evenly spread along `axis`, are read at short runs of positions. The mean of
// a stretch's even items and that of its odd ones are a pair.
struct Probe {
  int axis, along;  // of the items, and of the runs
  Index pairs, step;
  Index depth;                  // the items in each mean
  Index apart;                  // pairs are distant from so many steps on
  std::vector<Extents> starts;  // of each run, in the first item
  Index length;                 // of a run
  std::vector<double>
      details;  // rows of that length: the polynomials, of rising degree, that count
};

// Squares of the products of two means' details.
struct Likeness {
  double near, far;  // within a pair, and between distant ones, less that by chance
  double chance;     // the variance of `far` if such items have nothing in common
  // As much of `near` as all distant means together predict. Items that mix several scenes have a
  // small `far`, and this large. It is zero unless `far` stands out.
  double predicted;
};

Likeness likeness(const View& samples, const Probe& probe);

}  // namespace besovfit
