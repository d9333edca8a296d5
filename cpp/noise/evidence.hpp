// All that is measured in an excerpt, in the form in which a network judges it.
//
// Nothing in it changes if the data are scaled, offset or negated.
#pragma once

#include "base/sample_range.hpp"
#include "noise/differences.hpp"
#include "noise/judge.hpp"
#include "noise/lines.hpp"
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
};

template <class T>
class Examiner {
 public:
  // A thread keeps its working memory, since allocating it is much of a small call's cost.
  static Examiner& of_this_thread();

  // Loads the blocks of an item, from which its range can be told.
  const Sheet<T>& load(const Excerpt& excerpt) { return sheets_[0].load(excerpt), sheets_[0]; }
  // Measures the leaves of an item in which some fit.
  void measure(const Excerpt& excerpt, const SampleRange& range,
               const Emphasis* emphasis = nullptr);
  // Of leaves that have some weight.
  const Evidence& weigh(const Excerpt& excerpt, const SampleRange& range, Role role);

  const Leaves& leaves(int level) const { return leaves_[level]; }
  const Scaling& scaling() const { return scaling_; }
  const Variation& variation() const { return variation_; }
  // The sheets' axis a is the item's axis order()[a]. The leaves' axes come last.
  const Extents& order() const { return order_; }
  const Extents& cells() const { return cells_; }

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
  std::array<Leaves, most_levels> leaves_;
  std::array<Extents, 2> gridded_;  // the sheet's shape and cells, for which the grids were made
  Extents order_, cells_;
  Scaling scaling_{};
  Lattice lattice_;
  Lines<T> lines_;
  Differences<T> differences_;
  FloorFinder finder_;
  Variation variation_;
  Row relative_, by_field_;
  Evidence evidence_;
};

}  // namespace besovfit
