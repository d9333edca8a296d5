// The leaves of one level of an excerpt: where they lie, and what is measured in each.
#pragma once

#include "noise/rows.hpp"
#include "noise/sheet.hpp"

namespace besovfit {

inline constexpr int most_bands = 16, most_levels = 3;

// A *band* is a few terms of a leaf with about one frequency; band 0 has the slopes. The finer half
// of the bands is the *measure*, and the others after the first are the *probe*. Under white noise
// the two are independent and equal, and signal shows in the probe first.
struct Bands {
  static const Bands& of(int axes);

  int axes, terms, count;
  int levels, factor;  // a cell of the next level has `factor` samples a side
  std::array<int, 64> of_term;
  std::array<float, 64> inverse_norms;
  std::array<int, 64> parity;  // of each term: a bit for each axis along which its degree is odd
  // The number of terms in each band, and its share of the probe and of the measure.
  std::array<float, most_bands> sizes, in_probe, in_measure;
  float probe_size, measure_size;
};

// Leaves extend along a sheet's last axes. They overlap where there would be few.
struct LeafGrid {
  // `cells` tile the sheet, and are those of the noise's field.
  void lay(const Extents& shape, const Extents& stride, const Extents& cells, const Bands& bands);
  void clear() { origins.clear(), laid_for[0] = {}; }
  bool is_for(const Extents& shape, const Extents& cells) const {
    return shape == laid_for[0] && cells == laid_for[1];
  }

  Extents laid_for[2];
  std::vector<Index> origins, rows;  // of each leaf in the sheet, and of each row in a leaf
  std::vector<int> cell_of;
  Index count() const { return Index(origins.size()); }
};

// How samples become the numbers that are measured: (sample - low) * scale lies in 0 ... span.
struct Scaling {
  static constexpr double span = 1e9;  // leaves room for cubes above, and for noise below
  double low, high;
  double step;  // of the lattice, or zero

  double scale() const { return span / 2 / (high / 2 - low / 2); }
};

// Counts of leaves. A *silent* one has nothing but rounding in its finest terms.
struct Tally {
  float complete = 0, silent = 0, clipped = 0;
  float repeats = 0;                       // the others' shares of repeated values, summed
  float stuck[2] = {}, touching[2] = {};   // constant, and other, leaves at each extreme
  float least_mean = 0, largest_mean = 0;  // over the complete ones, as in Leaves::mean

  float valid() const { return complete - silent; }
  bool mostly_repeat() const { return repeats > 0.4f * valid(); }
};

// How much each term counts in its band, in any unit.
using Emphasis = std::array<float, 64>;

// One level of one item.
template <class T>
struct LeafSource {
  const T* sheet;
  const LeafGrid* grid;
  const Scaling* scaling;
};

// N is as in rows.hpp. Only signals lie side by side.
template <class N>
struct Leaves {
  using Row = RowOf<N>;

  // On every level white noise has its variance in each band, given the `samples` in a cell.
  template <class T>
  void measure(const std::array<LeafSource<T>, items_in<N>>& sources, float samples,
               const Emphasis* emphasis = nullptr);

  const Bands* bands = nullptr;
  std::array<const LeafGrid*, items_in<N>> grids;
  std::array<Tally, items_in<N>> tallies;
  Row weight;    // zero for a leaf that has a gap or is silent, and small for a clipped one
  Row complete;  // 1 for a leaf without gaps, and else 0
  Row mean;      // from 0 to 1 over the data's range
  std::array<Row, most_bands> energy, log_energy;  // the mean square of each band
  // Of the second differences along the rows: their logarithmic ratio of mean square to squared
  // mean size, their skewness, and the logarithm of the variance that the quietest row implies.
  Row peakedness, skewness, quietest;

  // Over all leaves, as logarithms. How far each band's weakest term lies below the band: a lattice
  // leaves some terms free. And with one axis, the share of each term that the lower ones do not
  // predict: a few tones leave next to none.
  std::array<N, most_bands> weakest, unpredicted;
  // With two axes: how far the measure's terms of each parity lie above the even ones.
  std::array<float, 4> by_parity;
};

}  // namespace besovfit
