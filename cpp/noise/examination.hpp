// What the blind estimate measures, laid open for the training and the tests.
#pragma once

#include <optional>

#include "noise/blind.hpp"

namespace besovfit {

// In the units of the samples.
struct Examination {
  std::vector<float> inputs, white_levels;        // as in Evidence; empty if no leaf has weight
  std::vector<std::vector<float>> even, varying;  // by level
  double reference = 0;                           // a variance
  // By level, as (leaf, column): the weight or -1 for a gap, the mean, the factors of the proposed
  // law and field, and each band's energy.
  std::vector<Table> leaves;
  bool lacks_leaves = false;  // and then nothing else is known
};

// The inquiry's views are of one item, without an axis of items. With a stated range no sample is
// unusual, and only the leaves are measured, under an emphasis if there is one. With `in_runs`
// the leaves are runs between gaps, which the gaps alone decide.
Examination examine_noise(const Inquiry& inquiry, Role role,
                          std::optional<std::array<double, 2>> stated_range,
                          const std::vector<float>& emphasis, bool in_runs);

}  // namespace besovfit
