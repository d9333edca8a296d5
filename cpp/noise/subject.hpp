// One item that is ready to be examined: its excerpt, cut into leaves on each level.
#pragma once

#include "base/sample_range.hpp"
#include "noise/judge.hpp"
#include "noise/leaves.hpp"
#include "noise/runs.hpp"

namespace besovfit {

template <class T>
class Subject {
 public:
  // Loads the excerpt's blocks, and finds their range.
  void load(const Excerpt& of_item);
  // The same for the runs between its gaps, of the samples within `usual`. Returns how many
  // samples they hold.
  Index load_runs(const Extents& shape, const Excerpt& of_item, const double* usual);
  // Of an item in which some leaf fits. False if too few of the finest are complete.
  bool cut_into_leaves();

  const Sheet<T>& sheet(int level) const { return sheets_[level]; }
  const LeafGrid& grid(int level) const { return grids_[level]; }
  LeafSource<T> source(int level) const {
    return {sheets_[level].samples().layer(), &grids_[level], &scaling};
  }

  Excerpt excerpt;
  SampleRange range;
  double observed = 0;  // samples of the blocks that are not NaN
  Role role;

  // These come with the leaves.
  const Bands* bands = nullptr;
  Lattice lattice;
  Scaling scaling{};
  // The sheets' axis a is the item's axis order[a], and the leaves' axes come last. `cells` are
  // those of the field.
  Extents order, cells;

 private:
  void load_sheet();
  void arrange();
  bool has_enough_leaves() const;

  std::array<Sheet<T>, most_levels> sheets_;
  std::array<LeafGrid, most_levels> grids_;
  Runs runs_;
};

}  // namespace besovfit
