// The B-splines of all levels over a box, and their keys.
#pragma once

#include <bit>
#include <utility>

#include "base/coefficients.hpp"
#include "spline/knots.hpp"

namespace besovfit::spline {

// Level 0 is one cell, and level `depth` has the axes' own. A B-spline is a product of one for each
// axis. Its key is the number on all coarser levels, plus its row-major index on its own.
class Basis {
 public:
  // The axes' breaks must outlive this.
  explicit Basis(std::vector<Axis> axes) : axes_(std::move(axes)) {
    for (const Axis& axis : axes_)
      depth_ = std::max(depth_, int(std::bit_width(std::uint64_t(axis.cells - 1))));
    for (int level = 0; level <= depth_; ++level)
      first_keys_.push_back(first_keys_.back() + splines(level).product());
  }

  int rank() const { return int(axes_.size()); }
  int depth() const { return depth_; }
  const Axis& axis(int a) const { return axes_[a]; }
  Knots knots(int level, int a) const { return {axes_[a], depth_ - level}; }
  std::int64_t first_key(int level) const { return first_keys_[level]; }

  // How many B-splines a level has along each axis.
  Extents splines(int level) const {
    Extents counts(rank());
    for (int a = 0; a < rank(); ++a) counts[a] = knots(level, a).splines();
    return counts;
  }

  Coefficients on_level(const Coefficients& kept, int level) const {
    return kept.between(first_key(level), first_key(level + 1));
  }
  // The finest level that has any of `kept`.
  int finest_level(const Coefficients& kept) const {
    int level = depth_;
    while (level > 0 && on_level(kept, level).size == 0) --level;
    return level;
  }

  // Calls visit(index along each axis, value) for those of `kept` on one level.
  void for_each(const Coefficients& kept, int level, const auto& visit) const {
    const Coefficients own = on_level(kept, level);
    const Extents counts = splines(level);
    Extents index(rank());
    std::int64_t key = first_key(level);
    for (Index i = 0; i < own.size; key = own.keys[i++]) {
      index.back() += own.keys[i] - key;
      if (index.back() >= counts.back()) index = counts.unravel(own.keys[i] - first_key(level));
      visit(std::as_const(index), own.values[i]);
    }
  }

 private:
  std::vector<Axis> axes_;
  int depth_ = 0;
  std::vector<std::int64_t> first_keys_{0};
};

}  // namespace besovfit::spline
