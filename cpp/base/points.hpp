// Takes a function to a user's points, or over a grid, in groups and on several threads.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

using Point = std::array<double, max_axes>;

// A coordinate is origin + steps * spacing, and the box runs from `start` to `extent` steps.
// A periodic one starts at 0.
struct Frame {
  Point origin, spacing, start, extent;
  Extents is_periodic;
  Extents columns;  // which of a point's coordinates belongs to each axis
};

// Ascending positions along an axis, in steps: the listed ones, or without any, 0 to count - 1.
struct Positions {
  Index count;
  std::span<const double> positions;

  bool is_even() const { return positions.empty(); }
  double operator[](Index i) const { return is_even() ? double(i) : positions[i]; }
};

// Points go through each step of an evaluation together, so that their cache misses overlap.
inline constexpr Index points_at_once = 32;
// Gives the values at up to that many points, which are in steps and inside the box.
using Evaluator = std::function<void(const Point* points, Index count, double* values)>;

// At each row of `points`. The evaluator gives `derivative` per step, and the values are in the
// frame's units. Returns the first point that is outside the box, if any is.
std::optional<Index> at_points(const Evaluator& evaluate, const View& points, const Frame& frame,
                               const Extents& derivative, const View& values, Workers& workers);

void at_sites(const Evaluator& evaluate, const std::vector<Positions>& sites, const View& values,
              Workers& workers);

}  // namespace besovfit
