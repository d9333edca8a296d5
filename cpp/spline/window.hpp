// A box of a grid's sites, and the B-splines that go with it.
#pragma once

#include "spline/basis.hpp"
#include "spline/tensor.hpp"

namespace besovfit::spline {

// Along a periodic axis the box may reach past the ends.
class SiteWindow {
 public:
  // The basis and the sites must outlive this.
  SiteWindow(const Basis& basis, const std::vector<Positions>& sites, const Box& box)
      : basis_(basis), sites_(sites), box_(box) {}

  const Basis& basis() const { return basis_; }
  const Box& box() const { return box_; }

  Side sites(int a) const {
    const bool is_even = sites_[a].is_even() && is_regular(a);
    return {box_[a], is_cyclic(a), is_even ? 1 : 0};
  }

  // The B-splines that reach a site in the box.
  Side touching(int level, int a) const {
    const Range cells{cell_of(level, a, box_.begin[a]), cell_of(level, a, box_.end(a) - 1)};
    return side(level, a, {cells.low, cells.high + basis_.axis(a).order});
  }
  // Those that reach no site outside it. The B-splines that make up one of them do not either.
  Side confined(int level, int a) const {
    Range range{0, basis_.knots(level, a).splines()};
    if (is_cut_before(a)) range.low = cell_of(level, a, box_.begin[a] - 1) + basis_.axis(a).order;
    if (is_cut_after(a)) range.high = std::max(cell_of(level, a, box_.end(a)), range.low);
    return side(level, a, range);
  }
  // Its share of them, where boxes tile the grid.
  Side owned(int level, int a) const {
    Range range{0, basis_.knots(level, a).splines()};
    if (is_cut_before(a)) range.low = cell_of(level, a, box_.begin[a]);
    if (is_cut_after(a)) range.high = cell_of(level, a, box_.end(a));
    return side(level, a, range);
  }
  using Choice = Side (SiteWindow::*)(int, int) const;
  Box splines(Choice choice, int level) const {
    Box box = box_;
    for (int a = 0; a < box.rank(); ++a) box.set(a, (this->*choice)(level, a).range);
    return box;
  }

  // The sites at which only confined B-splines of the finest level have a value.
  Side inner_sites(int a) const {
    const Range splines = confined(basis_.depth(), a).range;
    Side inner = sites(a);
    auto& [low, high] = inner.range;
    const auto cell = [&](Index i) { return cell_of(basis_.depth(), a, i); };
    while (is_cut_before(a) && low < high && cell(low) < splines.low) ++low;
    while (is_cut_after(a) && low < high && cell(high - 1) + basis_.axis(a).order > splines.high)
      --high;
    return inner;
  }

  Band collocation(int level, int a, const Side& rows, const Side& columns) const {
    return spline::collocation(basis_.knots(level, a), sites_[a], rows, columns);
  }
  // From the chosen B-splines of a level to all its sites.
  Bands collocations(Choice choice, int level) const {
    Bands bands;
    for (int a = 0; a < box_.rank(); ++a)
      bands.push_back(collocation(level, a, sites(a), (this->*choice)(level, a)));
    return bands;
  }

  // Of the confined B-splines of a level.
  Bands grams(int level) const {
    Bands bands;
    for (int a = 0; a < box_.rank(); ++a)
      bands.push_back(gram(basis_.knots(level, a), sites_[a], confined(level, a)));
    return bands;
  }

  double sites_per_cell(int level, int a) const {
    return double(sites_[a].count) / double(basis_.knots(level, a).cells());
  }

 private:
  bool is_cyclic(int a) const {
    return basis_.axis(a).is_periodic && box_.begin[a] == 0 && box_.size[a] == sites_[a].count;
  }
  bool is_cut_before(int a) const {
    return basis_.axis(a).is_periodic ? !is_cyclic(a) : box_.begin[a] > 0;
  }
  bool is_cut_after(int a) const {
    return basis_.axis(a).is_periodic ? !is_cyclic(a) : box_.end(a) < sites_[a].count;
  }
  // The last cell of a periodic axis is not like the others, and may lie in the middle of the box.
  bool is_regular(int a) const {
    return basis_.axis(a).is_even() && box_.begin[a] >= 0 && box_.end(a) <= sites_[a].count;
  }
  Index cell_of(int level, int a, Index site) const {
    return basis_.knots(level, a).cell_of(basis_.axis(a).position(sites_[a], site));
  }
  Side side(int level, int a, Range range) const {
    const Knots knots = basis_.knots(level, a);
    const Index distance = is_regular(a) ? Index(1) << knots.shift() : 0;
    return {is_cyclic(a) ? Range{0, knots.splines()} : range, is_cyclic(a), distance};
  }

  const Basis& basis_;
  const std::vector<Positions>& sites_;
  Box box_;
};

}  // namespace besovfit::spline
