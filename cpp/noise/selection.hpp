// Where the noise is looked at: a bounded part of an array, which depends on its shape alone.
#pragma once

#include <span>
#include <vector>

#include "base/view.hpp"

namespace besovfit {

// Runs of one length along each axis. What they select is a smaller array, with the runs end to
// end.
struct Selection {
  Extents lengths;
  std::array<std::vector<Index>, max_axes> starts;

  Extents shape() const;
  // Copies it from the whole array.
  void gather(const View& whole, const View& to) const;
  // Room for it in which lines along an axis lie end to end.
  template <class T>
  View as_lines(T* memory, int axis) const {
    const Extents all = shape();
    return View::of(memory, all, all.erased(axis).strides(all[axis]).inserted(axis, 1));
  }
};

// The axes that the estimate's leaves extend along: 3 with a side of 4, else 2 or 1 with a side of
// 8. Zero if no leaf fits.
int leaf_axes(const Extents& shape);
constexpr Index leaf_side(int axes) { return axes < 3 ? 8 : 4; }

// First the *blocks*, which lie at the centres of equal cells and hold leaves of several levels. An
// axis of which they would cover nearly all is one run. Then, for each axis, a few long *lines*
// along it, for their spectrum; the selection is empty if the axis is too short.
std::vector<Selection> noise_selections(const Extents& shape);

// Blocks show too little of an item if under an eighth of them is observed, unless that is enough
// for a noise level to two percent.
inline constexpr double least_observed_share = 1.0 / 8, enough_observed = 4096;
constexpr bool is_sparse(double observed, Index size) {
  return observed < std::min(least_observed_share * double(size), enough_observed);
}

// Samples that a search found in an item that is nearly all gaps, at ascending row-major places.
struct Found {
  std::span<const Index> places;
  std::span<const double> values;
};

// What is known of one item: all of it, or each of its selections already gathered.
struct Excerpt {
  std::span<const Selection> selections;
  View whole;
  std::vector<View> gathered;
  Found found{};
  // If it is an axis, the blocks are replaced by unrelated runs of 8 samples along it, as rows. Its
  // lines may then have stand-ins: see runs.hpp.
  int runs_along = -1;
  View runs{}, stand_ins{};

  bool has_runs() const { return runs_along >= 0; }
  Extents blocks_shape() const { return has_runs() ? runs.shape : selections[0].shape(); }

  void copy(int part, const View& to) const {
    if (has_runs() && part == 0) return convert(runs, to);
    if (stand_ins.data && part == 1 + runs_along) return convert(stand_ins, to);
    whole.data ? selections[part].gather(whole, to) : convert(gathered[part], to);
  }
};

}  // namespace besovfit
