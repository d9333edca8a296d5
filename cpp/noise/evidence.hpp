// All that is measured in an excerpt, in the form in which a network judges it.
//
// Nothing in it changes if the data are scaled, offset or negated.
#pragma once

#include "base/sample_range.hpp"
#include "noise/differences.hpp"
#include "noise/judge.hpp"
#include "noise/lines.hpp"
#include "noise/runs.hpp"
#include "noise/variation.hpp"

namespace besovfit {

// Levels are logarithms of variances, counted from `reference`.
struct Evidence {
  static constexpr int white_count = 9;

  std::vector<float> inputs;  // empty if the leaves span more than single precision does
  float reference = 0;        // in the units of Scaling
  // Ways to measure white noise, each of which some kind of signal spoils.
  std::array<float, white_count> white_levels{};
  // The quiet leaves' bands on each level that has leaves: with one level of noise, and after the
  // proposed variation is taken out.
  std::array<PerBand, most_levels> even{}, varying{};
  int levels = 0;
  // White noise is at most the mean of the measure over all leaves, and one standard error more.
  float highest_white = 0;

  // What else it takes to turn a judgement into a noise.
  int axes = 0;  // of a leaf
  bool is_of_runs = false;
  Scaling scaling{};
  Tally tally;  // of the finest leaves
  Proposal proposal;
  // The sheets' axis a is the item's axis order[a], and the leaves' axes come last. `cells` are
  // those of the field.
  Extents order, cells;
};

template <class T>
class Examiner {
 public:
  // A thread keeps its working memory, since allocating it is much of a small call's cost.
  static Examiner& of_this_thread();

  // Loads the blocks of an item, from which its range can be told.
  void load(const Excerpt& excerpt) { sheets_[0].load(excerpt); }
  // That range, and how many of the samples are not NaN.
  SampleRange range(double& observed);
  // Measures the leaves of an item in which some fit. If the finest are too few to serve, it stops
  // there and returns false.
  bool measure(const Excerpt& excerpt, const SampleRange& range,
               const Emphasis* emphasis = nullptr);
  // Of leaves that have some weight.
  Evidence& weigh(const Excerpt& excerpt, const SampleRange& range, Role role);

  const Leaves& leaves(int level) const { return leaves_[level]; }
  const Scaling& scaling() const { return scaling_; }
  const Variation& variation() const { return variation_; }
  Runs& runs() { return runs_; }

 private:
  void arrange(const Excerpt& excerpt, int axes);
  void look_past_mosaic();
  void add_level(int level, const Floor& even, const Floor& varying);
  void add_lines(const LineSpectrum& lines, float level = 0);
  void add_loudest_place(const Excerpt& excerpt, const double* usual);
  void add_differences(const Variogram& variogram);
  void add_values(const Floor& floor);
  float level_of_counts() const;
  void add(float value) { evidence_.inputs.push_back(value); }

  std::array<Sheet<T>, most_levels> sheets_;
  // Those of blocks and of runs are apart, so that each keep their grids from item to item.
  std::array<Leaves, most_levels> sets_[2];
  Leaves* leaves_ = sets_[0].data();
  Extents order_, cells_;
  Scaling scaling_{};
  Lattice lattice_;
  Runs runs_;
  Lines<T> lines_;
  Differences<T> differences_;
  FloorFinder finder_;
  Variation variation_;
  Row relative_, by_field_;
  Evidence evidence_;
};

}  // namespace besovfit
