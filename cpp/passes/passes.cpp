#include "passes/passes.hpp"

#include <span>

#include "passes/pieces.hpp"

namespace besovfit {
namespace {

using V = Lanes<double>;
constexpr Index width = lane_count<double>;

// Calls change(value, is_marked) for each sample of a piece's row, and stores what it returns.
template <class Change>
void change_by_marks(Piece<double>& piece, double* row, const View& marks, Change change) {
  const double* const mark = piece.load(marks);
  const bool is_mask = marks.type != Scalar::f32 && marks.type != Scalar::f64;
  for (Index i = 0, size = piece.size(); i < size; ++i)
    row[i] = change(row[i], is_mask ? mark[i] != 0 : mark[i] != mark[i]);
}

}  // namespace

Scan scan(const View& values, const View& marks, Workers& workers) {
  // Along an axis that is only broadcast, one sample tells all.
  View distinct = values;
  for (int a = 0; a < values.rank() && !marks.data; ++a)
    if (values.stride[a] == 0) distinct.shape[a] = 1;

  std::vector<Scan> by_thread(workers.threads());
  for_each_piece<double>(distinct, workers, [&](Piece<double>& piece, int thread) {
    const double* const row = piece.load(distinct);
    double* counted = nullptr;
    if (marks.data) {
      counted = piece.rows(1);
      change_by_marks(piece, counted, marks, [](double, bool is_marked) { return !is_marked; });
    }
    V low = broadcast(double(INFINITY)), high = -low, gaps{};
    for (Index i = 0; i < piece.size(); i += width) {
      const V value = load(row + i), counts = counted ? load(counted + i) : broadcast(1.0);
      const V share = lane_numbers<double>() < double(piece.size() - i) ? counts : 0;
      const V seen = share > 0 ? value : NAN;
      low = smaller(seen, low), high = larger(seen, high), gaps += value == value ? 0 : share;
    }
    Scan& found = by_thread[thread];
    found = {std::min(found.low, -lane_max(-low)), std::max(found.high, lane_max(high)),
             found.gaps || lane_sum(gaps) > 0};
  });
  Scan total;
  for (const Scan& found : by_thread)
    total = {std::min(total.low, found.low), std::max(total.high, found.high),
             total.gaps || found.gaps};
  return total;
}

Index first_observed(const View& values, const View& places, Workers& workers) {
  const Extents row_major = memory_order(View::of<double>(nullptr, values.shape));
  const Tiling pieces = pieces_of(values.shape, row_major, usual_piece);
  Index found = 0;
  Piece<double> piece;
  for (Index p = 0, start = 0; p < pieces.count(); ++p, start += piece.size()) {
    piece.move_to(pieces[p], row_major);
    const double* const row = piece.load(values);
    for (Index i = 0; i < piece.size(); ++i) {
      if (std::isnan(row[i])) continue;
      places.entry<Index>(found++) = start + i;
      if (found == places.shape[0]) return found;
    }
    workers.poll_if_due();
  }
  return found;
}

void mark_gaps(const View& values, const View& marks, bool zeros_too, const View& result,
               Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    double* const row = piece.load(values);
    change_by_marks(piece, row, marks, [zeros_too](double value, bool is_marked) {
      return is_marked | (zeros_too & (value == 0)) ? NAN : value;
    });
    piece.store(row, result);
  });
}

void take_slices(const View& values, const View& sources, const View& result, Workers& workers) {
  const int axis = result.rank() - 1;
  static constexpr double gap = NAN;
  const View gaps = View::of(&gap, result.shape, Extents(result.rank()));
  const auto copy_runs = [&](Piece<double>& piece, int) {
    const Box& box = piece.box();
    for (Index first = box.begin[axis], last; first < box.end(axis); first = last) {
      const Index source = sources.entry<Index>(first);
      const auto goes_on = [&](Index i) {
        return sources.entry<Index>(i) == (source < 0 ? source : source + (i - first));
      };
      for (last = first + 1; last < box.end(axis) && goes_on(last);) ++last;
      const Box run = box.with(axis, {first, last});
      convert(source < 0 ? gaps.window(run)
                         : values.window(box.with(axis, {source, source + last - first})),
              result.window(run));
    }
  };
  // No copy is held, and larger pieces share each run among more samples.
  for_each_piece<double>(result, workers, copy_runs, 16 * usual_piece);
}

void standard_deviations(const View& signal, const View& sigma, const View& gain,
                         const View& offset, const std::vector<View>& flat, const View& result,
                         Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double *x = piece.load(signal), *slope = piece.load(gain), *start = piece.load(offset);
    double* const row = piece.load(sigma);
    for (Index i = 0; i < piece.size(); ++i) {
      const double above = std::max(slope[i] < 0 ? start[i] - x[i] : x[i] - start[i], 0.0);
      if (slope[i] != 0 || std::isnan(x[i]))
        row[i] = std::hypot(row[i], std::sqrt(std::abs(slope[i])) * std::sqrt(above));
    }
    for (const View& view : flat) {
      const double* const value = piece.load(view);
      for (Index i = 0; i < piece.size(); ++i) row[i] = x[i] == value[i] ? 0 : row[i];
    }
    piece.store(row, result);
  });
}

void sum_of_products(const std::vector<std::vector<View>>& terms, const Finishing& finishing,
                     const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const Index size = piece.size();
    double* sum = nullptr;
    for (const std::vector<View>& term : terms) {
      double* const product = piece.load(term[0]);
      for (const View& view : std::span(term).subspan(1)) {
        const double* const factor = piece.load(view);
        for (Index i = 0; i < size; ++i) product[i] *= factor[i];
      }
      for (Index i = 0; sum && i < size; ++i) product[i] += sum[i];
      sum = product;
    }
    finishing.apply(sum, size);
    piece.store(sum, result);
  });
}

}  // namespace besovfit
