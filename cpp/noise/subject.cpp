#include "noise/subject.hpp"

#include "noise/usual.hpp"

namespace besovfit {
namespace {

// The cells of the field: a block along an axis that has several, and else a leaf or a few.
Extents field_cells(const Selection& blocks, int axes) {
  constexpr Index most = 256;
  Extents cells = blocks.lengths;
  for (Index side = axes == 1 ? 24 : leaf_side(axes);; side += side / 4) {
    Index whole_cells = 1;
    for (int a = 0; a < cells.rank(); ++a) {
      const Index runs = Index(blocks.starts[a].size());
      cells[a] = runs > 1 ? runs : std::max<Index>(blocks.lengths[a] / side, 1);
      whole_cells *= runs > 1 ? 1 : cells[a];
    }
    if (cells.product() <= most || whole_cells == 1) return cells;
  }
}

}  // namespace

// The range rests on samples at a few fixed places, which would miss most of a sparse item's.
template <class T>
void Subject<T>::load_sheet() {
  sheets_[0].load(excerpt);
  range = sample_range(sheets_[0], observed);
  if (observed == 0 || !is_sparse(observed, sheets_[0].shape().product())) return;
  sheets_[1].load_observed(sheets_[0], Index(observed));
  range = sample_range(sheets_[1], observed);
}

template <class T>
void Subject<T>::load(const Excerpt& of_item) {
  excerpt = of_item;
  load_sheet();
}

template <class T>
Index Subject<T>::load_runs(const Extents& shape, const Excerpt& of_item, const double* usual) {
  excerpt = of_item;
  const Index held = runs_.choose(shape, usual, excerpt);
  if (held > 0) load_sheet();
  return held;
}

// The leaves extend along the axes that have room, and of more than three along the smoothest.
template <class T>
void Subject<T>::arrange() {
  const int axes = bands->axes;
  const Extents shape = sheets_[0].shape();
  const int rank = shape.rank();
  const auto has_room = [&](Index n) { return n >= leaf_side(axes); };
  const bool must_choose = !excerpt.has_runs() && std::ranges::count_if(shape, has_room) > axes;
  std::array<double, max_axes> cost{};
  order = shape;
  for (int a = 0; a < rank; ++a) {
    order[a] = a;
    constexpr double largest = std::numeric_limits<double>::max();
    cost[a] = !has_room(shape[a]) ? INFINITY
              : must_choose       ? std::min(sheets_[0].roughness(a), largest)
                                  : 0;
  }
  Index* const first = &order[0];
  std::sort(first, first + rank,
            [&](Index a, Index b) { return std::pair(-cost[a], a) < std::pair(-cost[b], b); });
  std::sort(first, first + rank - axes), std::sort(first + rank - axes, first + rank);
  if (!std::ranges::is_sorted(order)) sheets_[0].transpose(order);

  cells = Extents(rank, 1);
  if (excerpt.has_runs()) return;
  const Extents of_item = field_cells(excerpt.selections[0], axes);
  for (int a = 0; a < rank; ++a) cells[a] = of_item[int(order[a])];
}

// Complete leaves serve if they are one in three, or have the samples for a level to 2%.
template <class T>
bool Subject<T>::has_enough_leaves() const {
  const LeafGrid& grid = grids_[0];
  const Index side = leaf_side(bands->axes);
  const float enough = std::min(float(grid.count()) / 3, 4000.f / float(bands->terms));
  float complete = 0;
  for (Index leaf = 0; leaf < grid.count() && complete < enough; ++leaf) {
    const T* const corner = sheets_[0].samples().layer() + grid.origins[leaf];
    bool has_gap = false;
    for (const Index row : grid.rows) {
      for (Index x = 0; x < side; x += lane_count<T>)
        has_gap |=
            any_of((besovfit::load(corner + row + x) * 0 != 0) & (lane_numbers<T>() < T(side - x)));
    }
    complete += !has_gap;
  }
  return complete >= enough;
}

template <class T>
bool Subject<T>::cut_into_leaves() {
  const Bands* const before = bands;
  bands = &Bands::of(excerpt.has_runs() ? 1 : leaf_axes(sheets_[0].shape()));
  if (bands != before) grids_ = {};
  if (!std::isnan(range.fill[0]) || !std::isnan(range.fill[1]))
    sheets_[0].keep_between(T(range.low), T(range.high));
  arrange();
  for (int level = 0; level < bands->levels; ++level) {
    Sheet<T>& sheet = sheets_[level];
    if (level > 0 && (grids_[level - 1].count() == 0 ||
                      sheets_[level - 1].shape().back() < bands->factor * leaf_side(bands->axes))) {
      grids_[level].clear();
      continue;
    }
    if (level > 0) sheet.coarsen(sheets_[level - 1], bands->axes, bands->factor);
    if (!grids_[level].is_for(sheet.shape(), cells))
      grids_[level].lay(sheet.shape(), sheet.samples().stride, cells, *bands);
    if (level == 0 && !has_enough_leaves()) return false;
  }
  lattice = sheets_[0].lattice(T(range.low), T(range.high));
  scaling = {range.low, range.high, lattice.step};
  return true;
}

template class Subject<float>;
template class Subject<double>;

}  // namespace besovfit
