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
};

// The axes that the estimate's leaves extend along: 3 with a side of 4, else 2 or 1 with a side of
// 8. Zero if no leaf fits.
int leaf_axes(const Extents& shape);
constexpr Index leaf_side(int axes) { return axes < 3 ? 8 : 4; }

// First the *blocks*, which lie at the centres of equal cells and hold leaves of several levels. An
// axis of which they would cover nearly all is one run. Then, for each axis, a few long *lines*
// along it, for their spectrum; the selection is empty if the axis is too short.
std::vector<Selection> noise_selections(const Extents& shape);

// What is known of one item: all of it, or each of its selections already gathered.
struct Excerpt {
  const std::vector<Selection>& selections;
  View whole;
  std::span<const View> gathered;
  // If it is an axis, the blocks are replaced by unrelated runs of 8 samples along it, as rows.
  int runs_along = -1;

  bool has_runs() const { return runs_along >= 0; }
  Extents shape(int part) const {
    return whole.data ? selections[part].shape() : gathered[part].shape;
  }

  void copy(int part, const View& to) const {
    whole.data ? selections[part].gather(whole, to) : convert(gathered[part], to);
  }
};

}  // namespace besovfit
