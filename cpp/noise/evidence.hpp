// All that is measured in an excerpt, in the form in which a network judges it.
//
// Nothing in it changes if the data are scaled, offset or negated.
#pragma once

#include "noise/differences.hpp"
#include "noise/lines.hpp"
#include "noise/subject.hpp"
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
  Extents order, cells;  // as in Subject
};

// Of as many items at once as N has numbers: see rows.hpp. They have one shape, and runs if any
// has.
template <class T, class N>
class Examiner {
 public:
  static constexpr int items = items_in<N>;
  using Subjects = std::array<const Subject<T>*, items>;

  // Their leaves, which have been cut.
  void measure(const Subjects& subjects, const Emphasis* emphasis = nullptr);
  // What those say, where some have weight. An item whose evidence is null is left out.
  void weigh(const std::array<Evidence*, items>& evidence);

  const Leaves<N>& leaves(int level) const { return leaves_[level]; }
  const Variation<N>& variation() const { return variation_; }

 private:
  void measure_level(int level, float samples, const Emphasis* emphasis);
  void look_past_mosaic();
  Floor<N> add_levels();
  void add_level(int level, const Floor<N>& even, const Floor<N>& varying);
  void add_values(const Floor<N>& floor);
  void add_lattices(N log_range);
  void add_lines(const std::array<LineSpectrum, items>& lines, N level);
  void add_loudest_places();
  void add_differences(int axis);
  void add_white_levels(const Floor<N>& finest);
  float level_of_counts(int k) const;
  void add(N value) { *next_++ = value; }
  template <class ValueOf>
  void add_each(ValueOf&& value_of) {
    add(for_items<N>(value_of));
  }

  // Far more than any network has.
  static constexpr int most_inputs = 512;
  Subjects subjects_;
  std::array<Evidence*, items> evidence_;
  std::array<Leaves<N>, most_levels> leaves_;
  Lines<T> lines_;
  Differences<T> differences_;
  FloorFinder<N> finder_;
  Variation<N> variation_;
  RowOf<N> relative_, by_field_;
  N reference_, even_white_level_;
  N inputs_[most_inputs], *next_ = nullptr;
};

}  // namespace besovfit
