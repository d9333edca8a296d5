#include "passes/passes.hpp"

#include "passes/piece_field.hpp"
#include "passes/pieces.hpp"

namespace besovfit {
namespace {

// Makes the marked samples of a piece's row NaN, and returns how many they are.
template <class T>
Index blank_marked(Piece<T>& piece, T* row, const View& marks) {
  const T* const mark = piece.load(marks);
  const bool is_mask = marks.type != Scalar::f32 && marks.type != Scalar::f64;
  Index count = 0;
  for (Index i = 0, size = piece.size(); i < size; ++i) {
    const bool is_marked = is_mask ? mark[i] != 0 : mark[i] != mark[i];
    row[i] = is_marked ? NAN : row[i], count += is_marked;
  }
  return count;
}

template <class T>
Scan scan_as(const View& values, const View& marks, Workers& workers) {
  std::vector<Scan> by_thread(workers.threads());
  const auto visit = [&](Piece<T>& piece, int thread) {
    T* const row = piece.load(values);
    // What is marked, and the row's padding, is NaN too, but no gap.
    const Index padding = piece.pitch() - piece.size();
    std::fill_n(row + piece.size(), padding, T(NAN));
    const Index no_gaps = padding + (marks.data ? blank_marked(piece, row, marks) : 0);
    Lanes<T> low = broadcast(T(INFINITY)), high = -low;
    decltype(low < high) blanks{};  // a comparison gives -1 where it holds
    for (Index i = 0; i < piece.pitch(); i += lane_count<T>) {
      const Lanes<T> value = load(row + i);
      low = smaller(value, low), high = larger(value, high), blanks -= value != value;
    }
    by_thread[thread].include({-lane_max(-low), lane_max(high), lane_sum(blanks) > no_gaps});
  };
  for_each_piece<T>(values, workers, visit, 4 * usual_piece);  // one row may fill the cache
  for (const Scan& found : by_thread) by_thread[0].include(found);
  return by_thread[0];
}

// Sample by sample, for rows that run along the axis of `take_slices`.
template <class T>
void gather(const View& values, const View& sources, const View& result, const Box& box) {
  const int axis = box.rank() - 1;
  const View from = values.window(box.with(axis, {0, 1})), to = result.window(box);
  for_each_row(box.size, [&](const Extents& position) {
    const char* const row = &from.at<char>(position);
    char* const out = &to.at<char>(position);
    for (Index i = 0; i < box.size[axis]; ++i) {
      const Index source = load_as<Index>(sources.data + (box.begin[axis] + i) * sources.stride[0]);
      *reinterpret_cast<T*>(out + i * to.stride[axis]) =
          source < 0 ? T(NAN) : load_as<T>(row + source * from.stride[axis]);
    }
  });
}

// As std::hypot, but in a form that the compiler vectorises. NaN in `added` gives NaN.
double in_quadrature(double level, double added) {
  const double large = std::max(added, level), ratio = std::min(added, level) / large;
  return added == 0 ? level : large * std::sqrt(1 + ratio * ratio);
}

}  // namespace

Scan scan(const View& values, const View& marks, Workers& workers) {
  // Along an axis that is only broadcast, one sample tells all.
  View distinct = values;
  for (int a = 0; a < values.rank() && !marks.data; ++a)
    if (values.stride[a] == 0) distinct.shape[a] = 1;
  return (values.type == Scalar::f32 ? scan_as<float> : scan_as<double>)(distinct, marks, workers);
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
    blank_marked(piece, row, marks);
    if (zeros_too) std::replace(row, row + piece.size(), 0.0, double(NAN));
    piece.store(row, result);
  });
}

void take_slices(const View& values, const View& sources, const View& result, Workers& workers) {
  const int axis = result.rank() - 1;
  static constexpr double gap = NAN;
  const View gaps = View::of(&gap, result.shape, Extents(result.rank()));
  // A run costs about as much as this many single samples.
  constexpr Index run_cost = 32;
  Index runs = 1;
  for (Index i = 1; i < sources.shape[0]; ++i)
    runs += sources.entry<Index>(i) != sources.entry<Index>(i - 1) + 1;
  const bool gathers = values.type == result.type && runs * run_cost > sources.shape[0] &&
                       std::abs(result.stride[axis]) <= Index(sizeof(double));
  const auto copy_runs = [&](Piece<double>& piece, int) {
    const Box& box = piece.box();
    if (gathers)
      return (values.type == Scalar::f32 ? gather<float> : gather<double>)(values, sources, result,
                                                                           box);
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
                         const View& offset, const View& speckle, const std::vector<View>& flat,
                         const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double *x = piece.load(signal), *slope = piece.load(gain), *start = piece.load(offset);
    const double* const share = piece.load(speckle);
    double* const row = piece.load(sigma);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      const double above = std::max(slope[i] < 0 ? start[i] - x[i] : x[i] - start[i], 0.0);
      const double shot = std::sqrt(std::abs(slope[i])) * std::sqrt(above);
      row[i] = in_quadrature(in_quadrature(row[i], shot), share[i] > 0 ? share[i] * above : 0);
    }
    for (const View& view : flat) {
      const double* const value = piece.load(view);
      for (Index i = 0; i < piece.size(); ++i) row[i] = x[i] == value[i] ? 0 : row[i];
    }
    piece.store(row, result);
  });
}

void scale_by_field(const View& values, const View& field, const Extents& shape,
                    const Extents& origin, Workers& workers) {
  PieceField factors(field, shape, origin, workers.threads());
  const auto scale = [&](Piece<double>& piece, int thread) {
    double* const row = piece.load(values);
    factors.multiply(piece, row, thread);
    piece.store(row, values);
  };
  for_each_piece<double>(values, workers, scale, 16 * usual_piece);
}

void sum_of_products(const std::vector<std::vector<View>>& terms, const Finishing& finishing,
                     const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const Index size = piece.size();
    double* sum = nullptr;
    for (const std::vector<View>& term : terms) {
      double* const product = piece.product(term);
      for (Index i = 0; sum && i < size; ++i) product[i] += sum[i];
      sum = product;
    }
    finishing.apply(sum, size);
    piece.store(sum, result);
  });
}

}  // namespace besovfit
