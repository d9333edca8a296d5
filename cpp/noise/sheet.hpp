// The blocks of an excerpt, side by side in working memory.
#pragma once

#include "noise/selection.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// Whether the samples lie on the multiples of one step, as counts and rounded readings do. All
// shares are zero for data that do not repeat values.
struct Lattice {
  double step = 0;          // the least difference between neighbours in a row that differ
  double repeats = 0;       // the share of neighbours that do not
  double changes = 0;       // the number that do, ...
  double single_steps = 0;  // ... of which these shares are one step,
  double whole_steps = 0;   // and a whole number of steps
  // Samples at the commoner extreme, one step from it, and further: counts of 0, 1 and more.
  double from_extreme[3] = {};
  bool is_from_low = true;

  bool is_sparse() const { return from_extreme[0] > from_extreme[1] + from_extreme[2]; }
};

template <class T>
class Sheet {
 public:
  void load(const Excerpt& excerpt);
  // As one row, the samples of another that are not NaN, of which it has `count`.
  void load_observed(const Sheet& other, Index count);
  // Makes gaps of the samples outside a range.
  void keep_between(T low, T high);
  // Axis a becomes what axis order[a] was.
  void transpose(const Extents& order);
  // The means of cells of a finer sheet, with `factor` samples along each of its last `axes`.
  void coarsen(const Sheet& finer, int axes, Index factor);

  const Patch<T>& samples() const { return samples_; }
  const Extents& shape() const { return samples_.box.size; }
  // Calls visit(values, length) for each row.
  template <class Visit>
  BESOVFIT_INLINE void for_each_row(Visit&& visit) const {
    for_each_run(shape(), samples_.stride, samples_.stride,
                 [&](Index row, Index)
                     BESOVFIT_INLINE_LAMBDA { visit(samples_.layer() + row, shape().back()); });
  }
  // Sample k of `picks` evenly spread ones.
  T pick(Index k, Index picks) const;
  // The least and the largest sample strictly between two values, and how many are not NaN.
  std::pair<T, T> extremes(T above, T below, double* observed = nullptr) const;
  // The mean root of the differences between neighbours along an axis, which edges hardly move.
  double roughness(int axis) const;
  Lattice lattice(T low, T high) const;

 private:
  Patch<T> samples_, spare_;
};

}  // namespace besovfit
