// The observed sites in the order of their cells, with what the fit has not yet explained.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "base/view.hpp"
#include "scattered/cells.hpp"

namespace besovfit::scattered {

// Places a box in a corner of the unit cube, where its side along axis a is 2^-halvings[a].
struct Placement {
  Place low, length;
  Extents halvings;

  int axes() const { return halvings.rank(); }
  double side(int axis) const { return 1.0 / double(Index(1) << halvings[axis]); }
  // How many cells of a level meet the box.
  Extents cells(int level) const {
    Extents count(axes());
    for (int a = 0; a < axes(); ++a) count[a] = Index(1) << std::max<Index>(level - halvings[a], 0);
    return count;
  }
};

// What the caller gave. A row counts unless its value is NaN.
struct Rows {
  View points, values, sigmas;  // the last has no data if all are alike
  double datum, unit;           // a residual starts as (value - datum) / unit
  double sigma_unit;            // the sigma of weight one
};

inline Index size(Range range) { return range.high - range.low; }

// A cell of some level, and its sites.
struct Tile {
  Key key;
  Range sites;
};

// The place of a key among tiles that are in order, or -1.
inline Index find(const std::vector<Tile>& tiles, Key key) {
  const auto place = std::ranges::lower_bound(tiles, key, {}, &Tile::key);
  return place != tiles.end() && place->key == key ? place - tiles.begin() : -1;
}

// The order depends on nothing but the set of rows, so neither does any sum over it. Rows that
// are all the same at their site become one, with their total weight.
class Sites {
 public:
  Sites(const Rows& rows, const Placement& placement, Workers& workers);

  const Placement& placement() const { return placement_; }
  int axes() const { return placement_.axes(); }
  Index count() const { return count_; }
  const Key* keys() const { return keys_.data(); }
  const double* positions(int axis) const { return column(axis); }
  Place position(Index i) const;
  double* residuals() const { return column(axes()); }
  // Null if all are one.
  const double* weights() const { return column(axes() + 1); }
  double weight(Index i) const { return weights() ? weights()[i] : 1; }
  // By factors that are spread evenly over the order of the sites, and linearly between those.
  void multiply_variances(const std::vector<double>& factors);

  // The bits that a site's key has beyond that of its cell on a level.
  int bits_below(int level) const { return axes() * std::max(depth_of(axes()) - level, 0); }
  Tile tile(int level, Key key) const;
  // Calls visit(run) for each run of sites whose keys differ in the last `bits` alone.
  template <class Visit>
  void for_each_run(Range range, int bits, Visit&& visit) const {
    for (Index low = range.low, high; low < range.high; low = high) {
      high = end_of_run({low, range.high}, bits);
      visit(Range{low, high});
    }
  }
  bool has_more_runs(Range range, int bits, Index count) const {
    for (; size(range) > count && count > 0; --count) range.low = end_of_run(range, bits);
    return size(range) > count;
  }

 private:
  class Sorter;

  double* column(int index) const { return columns_[index].data(); }
  int column_count() const { return axes() + 1 + (weights() != nullptr); }
  Index end_of_run(Range range, int bits) const {
    const Key last = keys()[range.low] | ((Key(1) << bits) - 1);
    const Index near = std::min(range.low + 16, range.high);
    Index low = range.low + 1;
    if (near == range.high || keys()[near] > last) {
      while (low < near && keys()[low] <= last) ++low;
      return low;
    }
    Index step = 32;
    for (; low + step < range.high && keys()[low + step] <= last; step *= 2) low += step;
    return std::upper_bound(keys() + low, keys() + std::min(low + step, range.high), last) - keys();
  }
  void merge_copies();
  double* own_weights();

  Placement placement_;
  Index count_ = 0;
  Buffer<Key> keys_;
  std::array<Buffer<double>, most_axes + 2> columns_;  // positions, residuals, weights
};

}  // namespace besovfit::scattered
