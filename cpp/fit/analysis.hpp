// Steps 1 and 2 of the paper's section 3 on one array, for callers that know nothing of vectors.
#pragma once

#include <memory>

#include "base/parallel.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

// What the variance of a difference is taken to be, under white noise of unit variance.
enum class Variance {
  bound,  // 1, as the paper has it in (57)
  exact,
};

enum class Shrinkage {
  hard,     // (76), with one threshold for a whole level
  garrote,  // c - t^2 / c above t, with t in proportion to each difference's exact noise
};

// The sizes of the differences, level by level. Each is measured as
// z = difference / (unit * sqrt(variance)), and counts with its variance as weight.
struct Survey {
  std::vector<double> bulks;  // the weighted sum of min(z^2, floor^2)
  // Of those above the floor, in rising bins a quarter of an octave wide: the mean z^2, and the
  // total weight. Empty bins are left out.
  std::vector<std::vector<double>> squares, weights;
};

class Analysis {
 public:
  // `cells` holds the terms of a box of level `fine`, and is taken up to level `coarse`: for a
  // whole array, from its samples to the root. Its data and the tree must outlive this.
  Analysis(const DyadicTree& tree, const Window& cells, int fine, int coarse);
  ~Analysis();

  // Covers levels 1 to floors.size() - 1. A later `threshold` skips the tiles that this shows to
  // keep nothing, so a garrote must follow exact variances and a hard threshold their bound.
  Survey survey(double unit, const std::vector<double>& floors, Variance variance,
                Workers& workers);

  // One threshold for each level from 0; finer levels are dropped. Returns how many are kept.
  Index threshold(const std::vector<double>& thresholds, Shrinkage shrinkage, Workers& workers);
  // Hands over what `threshold` kept, by increasing key.
  void collect(std::int64_t* keys, double* values, Workers& workers);

  // The terms of the box's ancestors on level `coarse`, after a survey or a threshold.
  View top() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace besovfit
