// Banded matrices between the sites and the B-splines of one axis.
#pragma once

#include <functional>

#include "spline/knots.hpp"

namespace besovfit::spline {

// The sites, or the B-splines of a level, that take part: the rows or the columns of a matrix.
struct Side {
  Range range;
  bool is_cyclic = false;  // these are all of a periodic axis, and indices wrap round
  // If they are evenly spaced but for the ends of the range, the distance in steps. Otherwise 0.
  Index distance = 0;

  Index size() const { return range.high - range.low; }
};

// Neither end of a row lies before that of the row above. On even axes only the rows near the ends
// are stored, since the others repeat. Weights outside the columns are dropped, unless those wrap.
class Band {
 public:
  struct Row {
    Index first, length;
    const double* weights;

    Index end() const { return first + length; }
  };
  // Gives a row's weights and returns its first column. It is called for ascending rows.
  using Maker = std::function<Index(Index row, std::vector<double>& weights)>;

  Band(const Side& rows, const Side& columns, int order, const Maker& make);

  const Side& rows() const { return rows_; }
  const Side& columns() const { return columns_; }
  int order() const { return order_; }
  // Among these rows, row i + period is row i moved on by `advance` columns.
  Range regular() const { return regular_; }
  Index period() const { return period_; }
  Index advance() const { return advance_; }

  // For i in the range of rows.
  Row operator[](Index i) const {
    Index moved = 0;
    if (i >= omitted_.high) {
      i -= omitted_.high - omitted_.low;
    } else if (i >= omitted_.low) {
      const Index periods = (i - omitted_.low) / period_ + 1;
      i -= periods * period_, moved = periods * advance_;
    }
    const Entry* const entry = &entries_[i - rows_.range.low];
    return {entry->first + moved, entry[1].offset - entry->offset, weights_.data() + entry->offset};
  }
  // For any i: rows outside the range wrap round, or are empty.
  Row anywhere(Index i) const;
  // The columns that some rows reach.
  Range reach(Range rows) const { return {(*this)[rows.low].first, (*this)[rows.high - 1].end()}; }
  double sum(Index i) const;
  double largest_sum() const;

 private:
  struct Entry {
    Index first, offset;
  };

  void append(Index first, std::span<const double> weights);
  bool repeats(Index i) const;

  Side rows_, columns_;
  int order_;
  Index period_ = 1, advance_ = 1;
  Range omitted_, regular_;
  std::vector<Entry> entries_;  // and one more, for the end of the last row
  std::vector<double> weights_;
};

Band transposed(const Band& matrix);
Band sum(const Band& a, const Band& b);
Band product(const Band& left, const Band& right);

// The B-splines' values at sites.
Band collocation(const Knots& knots, const Positions& sites, const Side& rows, const Side& columns);
// The sums over all sites of the products of two B-splines.
Band gram(const Knots& knots, const Positions& sites, const Side& splines);
// From the coefficients of a level to those of the same function on the next.
Band two_scale(const Knots& coarse, const Knots& fine, const Side& rows, const Side& columns);

}  // namespace besovfit::spline
