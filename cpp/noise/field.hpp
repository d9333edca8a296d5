// How the noise's variance changes from place to place.
#pragma once

#include "noise/law.hpp"

namespace besovfit {

// A logarithm of the variance for each cell, whose mean over the leaves is zero.
struct Field {
  std::vector<float> levels;  // empty if they are all alike
  double explained = 0;       // the drop in the leaves' chi-squared, less what chance gives
};

// The levels are averaged over ever wider windows. From the widest down, each difference from the
// parent is kept as far as it stands out, which is the method of the library in small.
class FieldFitter {
 public:
  // The field fades to nothing as the evidence for it does.
  void fit(const LeafLevels& leaves, const std::vector<int>& cell_of, const Extents& cells,
           int axes, Field& field);

 private:
  struct Scale {
    std::vector<float> weights, sums;  // averaged over the window
    float cells;                       // that the window counts as
  };
  double widen(float variance);
  void shrink(float variance, std::vector<float>& levels) const;
  void mend_slabs(float variance, std::vector<float>& levels) const;
  std::vector<float> steady_falls(int axis, std::vector<float> levels);
  void tidy(std::vector<float>& levels);
  // Replaces each value by mix(the one `step` before, itself, the one `step` after).
  template <class Mix>
  void along(int axis, Index step, std::vector<float>& values, float outside, Mix mix);

  Extents cells_;
  std::vector<Scale> scales_;
  int scale_count_ = 0;
  std::vector<float> padded_;
};

}  // namespace besovfit
