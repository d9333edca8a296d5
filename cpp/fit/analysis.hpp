// Steps 1 and 2 of the paper's section 3 on one array, for callers that know nothing of vectors.
#pragma once

#include <memory>

#include "base/parallel.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

// The sizes of the differences, level by level, each measured as z = difference / unit. By (57) the
// variance of z is at most 1 if the unit is the noise.
struct Survey {
  std::vector<double> bulks;  // the sum of min(z^2, floor^2)
  // Of those above the floor, in rising bins a quarter of an octave wide: the mean z^2, and their
  // number. Empty bins are left out.
  std::vector<std::vector<double>> squares, counts;
};

class Analysis {
 public:
  // `cells` holds the terms of a box of level `fine`, and is taken up to level `coarse`: for a
  // whole array, from its samples to the root. Its data and the tree must outlive this.
  Analysis(const DyadicTree& tree, const Window& cells, int fine, int coarse);
  ~Analysis();

  // Covers levels 1 to floors.size() - 1. A later `threshold` skips the tiles that this shows to
  // keep nothing.
  Survey survey(double unit, const std::vector<double>& floors, Workers& workers);

  // One threshold for each level from 0; finer levels are dropped. Returns how many are kept.
  Index threshold(const std::vector<double>& thresholds, Workers& workers);
  // Hands over what `threshold` kept, by increasing key.
  void collect(std::int64_t* keys, double* values, Workers& workers);

  // The terms of the box's ancestors on level `coarse`, after a survey or a threshold.
  View top() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace besovfit
