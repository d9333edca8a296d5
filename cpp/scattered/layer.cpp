#include "scattered/layer.hpp"

#include "simd/lanes.hpp"

namespace besovfit::scattered {
namespace {

using V = Lanes<double>;

constexpr Index longest_task = 1 << 14;  // in sites

// The four that are not zero on a cell, at the fraction t of it.
BESOVFIT_INLINE std::array<V, spline_order> cubic_splines(V t) {
  const V s = 1 - t, first = s * s * s * (1.0 / 6), last = t * t * t * (1.0 / 6);
  const V second = 2.0 / 3 - t * t + 3 * last;
  return {first, second, 1 - first - second - last, last};
}

template <int Axes>
BESOVFIT_INLINE V combine(const double* coefficients, const Index* strides,
                          const std::array<V, spline_order>* splines) {
  if constexpr (Axes == 0) {
    return broadcast(*coefficients);
  } else {
    V sum{};
    BESOVFIT_UNROLL
    for (int k = 0; k < spline_order; ++k)
      sum += splines[0][k] *
             combine<Axes - 1>(coefficients + k * strides[0], strides + 1, splines + 1);
    return sum;
  }
}

// The sites of a cell are neighbours in memory and share their coefficients.
template <int Axes>
void subtract_piece(const Piece& piece, int level, Sites& sites, Range range) {
  const Extents strides = piece.box.size.strides();
  const double scale = double(Index(1) << level);
  sites.for_each_run(range, sites.bits_below(level), [&](Range run) {
    const double* coefficients = piece.coefficients.data();
    double cell[Axes];
    for (int a = 0; a < Axes; ++a) {
      const Index index =
          std::min(Index(sites.positions(a)[run.low] * scale), piece.box.end(a) - spline_order);
      cell[a] = double(index), coefficients += (index - piece.box.begin[a]) * strides[a];
    }
    for (Index i = run.low; i < run.high; i += lane_count<double>) {
      std::array<V, spline_order> splines[Axes];
      for (int a = 0; a < Axes; ++a)
        splines[a] = cubic_splines(load(sites.positions(a) + i) * scale - cell[a]);
      const V values = combine<Axes>(coefficients, strides.begin(), splines);
      double* const residuals = sites.residuals() + i;
      if (i + lane_count<double> <= run.high) {
        store(residuals, load(residuals) - values);
      } else {
        for (Index lane = 0; lane < run.high - i; ++lane) residuals[lane] -= values[lane];
      }
    }
  });
}

}  // namespace

// Along each axis in turn, by the filter (-1, 8, -1) / 6.
Piece Piece::from_values(const Box& box, std::vector<double> values) {
  const int axes = box.rank();
  Extents shape = box.size;
  for (int a = 0; a < axes; ++a) shape[a] += 2;
  for (int a = 0; a < axes; ++a) {
    const Index inner = shape.product(a + 1, axes), outer = shape.product(0, a);
    double* to = values.data();
    for (Index o = 0; o < outer; ++o) {
      const double* const from = values.data() + o * shape[a] * inner;
      for (Index i = 0; i < box.size[a] * inner; ++i)
        *to++ = (8 * from[i + inner] - from[i] - from[i + 2 * inner]) * (1.0 / 6);
    }
    shape[a] = box.size[a];
  }
  return {box, {values.begin(), values.begin() + shape.product()}};
}

void subtract(const Layer& layer, Sites& sites, Workers& workers) {
  std::vector<std::pair<const Piece*, Range>> tasks;
  for (std::size_t t = 0; t < layer.tiles.size(); ++t) {
    const Range all = layer.tiles[t].sites;
    for (Index low = all.low; low < all.high; low += longest_task)
      tasks.push_back(
          {&layer.pieces[t % layer.pieces.size()], {low, std::min(low + longest_task, all.high)}});
  }
  workers.for_each(Index(tasks.size()), [&](Index i, int) {
    dispatch<1, 2, 3>(sites.axes(), [&](auto axes) {
      subtract_piece<axes>(*tasks[i].first, layer.level, sites, tasks[i].second);
    });
  });
}

}  // namespace besovfit::scattered
