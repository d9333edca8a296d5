#include "spline/band.hpp"

#include <cmath>
#include <numeric>

namespace besovfit::spline {
namespace {

// The first index from `start` on that passes, where all later ones do.
Index first_passing(Index start, const auto& passes) {
  Index stride = 1;
  for (; !passes(start + stride - 1); stride *= 2) start += stride;
  for (stride /= 2; stride > 0; stride /= 2)
    if (!passes(start + stride - 1)) start += stride;
  return start;
}

}  // namespace

Band::Band(const Side& rows, const Side& columns, int order, const Maker& make)
    : rows_(rows), columns_(columns), order_(order) {
  const auto [low, high] = rows.range;
  const bool is_even = rows.distance && columns.distance;
  omitted_ = regular_ = {high, high};
  if (is_even) {
    period_ = std::max(columns.distance / rows.distance, Index(1));
    advance_ = std::max(rows.distance / columns.distance, Index(1));
    // An end changes `order` B-splines, each of which overlaps as many; the last cell adds a few.
    const Index near_end = period_ * (2 * order + 5);
    if (rows.size() > 2 * near_end) omitted_ = {low + near_end, high - near_end};
  }
  const Index stored = rows.size() - (omitted_.high - omitted_.low);
  entries_.reserve(stored + 1), weights_.reserve(stored * order);
  std::vector<double> weights;
  for (const Range part : {Range{low, omitted_.low}, Range{omitted_.high, high}})
    for (Index i = part.low; i < part.high; ++i) {
      weights.clear();
      const Index first = make(i, weights);
      append(first, weights);
    }
  entries_.push_back({0, Index(weights_.size())});
  if (!is_even || rows.size() < 4 * period_) return;

  const Index middle = (low + high) / 2;
  Range alike =
      omitted_.low < high ? Range{omitted_.low, omitted_.high - period_} : Range{middle, middle};
  while (alike.low > low && repeats(alike.low - 1)) --alike.low;
  while (alike.high + period_ < high && repeats(alike.high)) ++alike.high;
  regular_ = {alike.low, alike.high + period_};
}

void Band::append(Index first, std::span<const double> weights) {
  Index low = first, high = first + Index(weights.size());
  while (low < high && weights[low - first] == 0) ++low;
  while (low < high && weights[high - 1 - first] == 0) --high;
  if (!columns_.is_cyclic) {
    low = std::clamp(low, columns_.range.low, columns_.range.high);
    high = std::clamp(high, low, columns_.range.high);
  }
  if (!entries_.empty()) {  // zeros keep the ends in order, where no site reaches a B-spline
    const Entry above = entries_.back();
    if (low == high) low = high = above.first;
    high = std::max(high, above.first + Index(weights_.size()) - above.offset);
  }
  entries_.push_back({low, Index(weights_.size())});
  for (Index j = low - first; j < high - first; ++j)
    weights_.push_back(j >= 0 && j < Index(weights.size()) ? weights[j] : 0);
}

bool Band::repeats(Index i) const {
  const Row row = (*this)[i], next = (*this)[i + period_];
  return next.first == row.first + advance_ && std::equal(row.weights, row.weights + row.length,
                                                          next.weights, next.weights + next.length);
}

Band::Row Band::anywhere(Index i) const {
  if (i >= rows_.range.low && i < rows_.range.high) return (*this)[i];
  if (!rows_.is_cyclic)
    return {i < rows_.range.low ? columns_.range.low : columns_.range.high, 0, {}};
  const Index turns = floor_div(i, rows_.size());
  Row row = (*this)[i - turns * rows_.size()];
  row.first += turns * columns_.size();
  return row;
}

double Band::sum(Index i) const {
  const Row row = (*this)[i];
  return std::accumulate(row.weights, row.weights + row.length, 0.0);
}

double Band::largest_sum() const {
  double largest = 0;
  for (const Range part : {Range{rows_.range.low, omitted_.low}, {omitted_.high, rows_.range.high}})
    for (Index i = part.low; i < part.high; ++i) largest = std::max(largest, sum(i));
  return largest;
}

Band transposed(const Band& matrix) {
  const Side& rows = matrix.rows();
  // No row reaches further round a periodic axis than a product of two B-splines.
  Index start = rows.is_cyclic ? -2 * matrix.order() * rows.size() : rows.range.low;
  return Band(matrix.columns(), rows, matrix.order(), [&](Index j, std::vector<double>& weights) {
    start = first_passing(start, [&](Index i) { return matrix.anywhere(i).end() > j; });
    for (Index i = start;; ++i) {
      const Band::Row row = matrix.anywhere(i);
      if (row.first > j) return start;
      weights.push_back(j < row.end() ? row.weights[j - row.first] : 0);
    }
  });
}

Band sum(const Band& a, const Band& b) {
  return Band(a.rows(), a.columns(), a.order(), [&](Index i, std::vector<double>& sums) {
    const Index first = std::min(a[i].first, b[i].first);
    sums.resize(std::max(a[i].end(), b[i].end()) - first);
    for (const Band::Row& row : {a[i], b[i]})
      for (Index m = 0; m < row.length; ++m) sums[row.first - first + m] += row.weights[m];
    return first;
  });
}

Band product(const Band& left, const Band& right) {
  return Band(left.rows(), right.columns(), left.order(), [&](Index i, std::vector<double>& sums) {
    const Band::Row factors = left[i];
    const Index first = right.anywhere(factors.first).first;
    sums.resize(std::max(right.anywhere(factors.end() - 1).end() - first, Index(0)));
    for (Index j = 0; j < factors.length; ++j) {
      const Band::Row row = right.anywhere(factors.first + j);
      for (Index m = 0; m < row.length; ++m)
        sums[row.first - first + m] += factors.weights[j] * row.weights[m];
    }
    return first;
  });
}

Band collocation(const Knots& knots, const Positions& sites, const Side& rows,
                 const Side& columns) {
  const Axis& axis = knots.axis();
  const Index last = axis.is_periodic ? PTRDIFF_MAX : knots.cells() - 1;
  Index cell = knots.cell_of(axis.position(sites, rows.range.low)) - axis.is_periodic;
  return Band(rows, columns, knots.order(), [&](Index i, std::vector<double>& weights) {
    const double x = axis.position(sites, i);
    cell = first_passing(cell, [&](Index c) { return c >= last || knots.edge(c + 1) > x; });
    const CellValues values = knots.at(cell, x);
    weights.assign(values.begin(), values.begin() + knots.order());
    return cell;
  });
}

Band gram(const Knots& knots, const Positions& sites, const Side& splines) {
  const Axis& axis = knots.axis();
  const int order = knots.order();
  const Index end = axis.is_periodic ? PTRDIFF_MAX : sites.count;
  // Rows are summed cell by cell, and each is complete after the cell of its own index.
  std::array<double, 2 * max_order> open[max_order];
  Index cell = PTRDIFF_MIN, site = axis.is_periodic ? -(order + 2) * sites.count : 0;
  return Band(splines, splines, order, [&](Index j, std::vector<double>& sums) {
    if (cell != j) {
      std::fill_n(open, order, open[0] = {});
      cell = axis.is_periodic ? j + 1 - order : std::max(j + 1 - order, Index(0));
      site = first_passing(
          site, [&](Index i) { return i >= end || axis.position(sites, i) >= knots.edge(cell); });
    }
    for (; cell <= j; ++cell) {
      std::copy(open + 1, open + order, open);
      open[order - 1] = {};
      const bool is_last = !axis.is_periodic && cell + 1 >= knots.cells();
      const double next = is_last ? INFINITY : knots.edge(cell + 1);
      for (; site < end && axis.position(sites, site) < next; ++site) {
        const CellValues values = knots.at(cell, axis.position(sites, site));
        for (int m = 0; m < order; ++m)
          for (int n = 0; n < order; ++n) open[m][order - 1 - m + n] += values[m] * values[n];
      }
    }
    sums.assign(open[0].begin(), open[0].begin() + 2 * order - 1);
    return j + 1 - order;
  });
}

Band two_scale(const Knots& coarse, const Knots& fine, const Side& rows, const Side& columns) {
  return Band(rows, columns, fine.order(), [&](Index spline, std::vector<double>& weights) {
    CellValues values;
    const Index cell = coarse.in_terms_of(fine, spline, values);
    weights.assign(values.begin(), values.begin() + fine.order());
    return cell;
  });
}

}  // namespace besovfit::spline
