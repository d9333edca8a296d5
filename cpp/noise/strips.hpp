// The leaves that the noise is judged on: where they lie, and what is measured in them.
#pragma once

#include <span>

#include "noise/blind.hpp"
#include "noise/law.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// Each term's weight in the probe, the measure and its top. The measure is the finer half of the
// terms, and the probe the rest above degree one.
struct Bands {
  enum { probe, measure, top };
  static constexpr int most_terms = 64;
  Extents sides;
  int terms;
  std::array<float, most_terms> weights[3] = {};
  float counts[3] = {};

  explicit Bands(const Extents& shape);
};

// Counts of leaves.
struct Tally {
  double complete = 0, varying = 0;
  double repeats = 0;                      // the sum of their shares of repeated values
  double stuck[2] = {}, touching[2] = {};  // constant, and other, leaves at each extreme
};

template <class T>
class Strips {
 public:
  // The data's range is scaled to this, which leaves room for squares above and noise below.
  static constexpr double scaled_range = 1e12;

  // With `stacked`, the item is not the array but its strips, one after another.
  void load(const std::vector<Box>& boxes, const Window& item, bool stacked);
  Index count() const { return Index(strips_.size()); }
  // Calls visit(values, length) for each row of each strip.
  template <class Visit>
  BESOVFIT_INLINE void for_each_row(Visit&& visit) const {
    for (const Patch<T>& strip : strips_)
      for_each_run(strip.box.size, strip.stride, strip.stride,
                   [&](Index row, Index) BESOVFIT_INLINE_LAMBDA {
                     visit(strip.layer() + row, strip.box.size.back());
                   });
  }
  std::span<const T> first_row() const {
    return {strips_[0].layer(), std::size_t(strips_[0].box.size.back())};
  }
  // Sample k of `picks` evenly spread ones.
  T pick(Index k, Index picks) const;
  // The least and the largest sample strictly between two values, and how many are not NaN.
  std::pair<T, T> extremes(T above, T below, double* observed = nullptr) const;
  // The least and the mean difference between neighbours in a row that differ.
  std::pair<double, double> steps() const;

  // Fills the energies, with means counted from `low`. Samples outside the range count as gaps.
  Tally measure(const Bands& bands, T low, T high);
  LeafEnergies energies;
  std::vector<float> saturated;  // 1 for a leaf that often has the largest value

 private:
  std::vector<Patch<T>> strips_;
};

}  // namespace besovfit
