#include "denoise/plan/ladder.hpp"

#include <Eigen/QR>
#include <cmath>
#include <numbers>

#include "basis/gram.hpp"

namespace besovfit {
namespace {

// Makes weights that sum to 1 do so to the last bit. Their error would multiply the data's offset
// on every level, and pass for signal.
Taps keeping_constants(Taps taps) {
  long double rest = 1;
  for (int k = 0; k < taps.count; ++k) rest -= taps.weights[k];
  taps.weights[taps.count / 2] += double(rest);
  return taps;
}

// A derivative, at coarse position x, of the polynomial whose means over cells of `factor`
// samples best match the nearest `window` cells. Near a border the window grows, since
// extrapolation magnifies noise.
Taps local_polynomial(double x, Index cells, int factor, int order, int window, int derivative) {
  Taps taps{Index(std::floor(x - window / 2.0 + 1)), window};
  double radius = window / 2.0 + 0.25;
  const Index overhang = std::max(-taps.start, taps.start + window - cells);
  if (overhang > 0) {
    taps.count = int(std::min(cells, window + std::min<Index>(overhang, window / 2 + 1)));
    taps.start = taps.start < 0 ? 0 : cells - taps.count;
    radius = std::max(std::abs(double(taps.start) - x),
                      std::abs(double(taps.start + taps.count - 1) - x)) +
             1;
  }
  order = std::min(order, taps.count);
  if (derivative >= order) return taps;

  // The weights of least norm that are exact on each power; positions are in units of 4 cells.
  using Column = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, Taps::capacity>;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, Taps::capacity, max_order + 4> design;
  design.setZero(taps.count, order);
  Column emphasis(taps.count), solution = Column::Zero(taps.count);
  for (int k = 0; k < taps.count; ++k) {
    const double offset = double(taps.start + k) - x;
    emphasis[k] = std::cos(std::numbers::pi / 2 * offset / radius);
    for (int sample = 0; sample < factor; ++sample) {
      double term = emphasis[k] / factor;
      for (int j = 0; j < order; ++j, term *= (offset + (sample + 0.5) / factor - 0.5) / 4)
        design(k, j) += term;
    }
  }
  solution[derivative] = std::tgamma(derivative + 1) / std::pow(4.0 * factor, derivative);
  const auto qr = design.householderQr();
  qr.matrixQR().topRows(order).triangularView<Eigen::Upper>().transpose().solveInPlace(
      solution.head(order));
  solution.applyOnTheLeft(qr.householderQ());
  for (int k = 0; k < taps.count; ++k) taps.weights[k] = solution[k] * emphasis[k];
  return derivative == 0 ? keeping_constants(taps) : taps;
}

Stencil polynomial_stencil(Index n, int factor, Index skip, int order, int window, int derivative,
                           double scale = 1) {
  return {n, factor * (window / 2) + factor - 1, factor, 1, [&](Index i) {
            const double x = (double(i - skip) + 0.5) / factor - 0.5;
            Taps taps = local_polynomial(x, n / factor, factor, order, window, derivative);
            for (double& weight : taps.weights) weight *= scale;
            return taps;
          }};
}

Stencil cell_means(Index n, int factor, Index skip) {
  return {n / factor, 0, 1, factor, [&](Index cell) {
            Taps taps{skip + cell * factor, factor};
            taps.weights.fill(1.0 / factor);
            return taps;
          }};
}

Stencil nearest_cell(Index n, int factor, Index skip) {
  return {n, factor, factor, 1, [&](Index i) {
            return Taps{std::clamp<Index>(floor_div(i - skip, factor), 0, n / factor - 1), 1, {1}};
          }};
}

Stencil whole_least_squares(Index n, int order) {
  const Gram gram(n);
  return {n, n, 1, 1, [&](Index i) {
            Taps taps{0, int(n)};
            Degrees here, there;
            gram.evaluate(double(i), order, 0, here.data());
            for (int k = 0; k < n; ++k) {
              gram.evaluate(k, order, 0, there.data());
              for (int j = 0; j < order; ++j) taps.weights[k] += here[j] * there[j];
            }
            return keeping_constants(taps);
          }};
}

Stencil difference(Index n, int order) {
  return {n, order, 1, 1, [&](Index i) {
            if (n <= order) return Taps{i, 1};
            Taps taps{std::clamp<Index>(i - order / 2, 0, n - order - 1), order + 1, {1}};
            for (int k = 1; k <= order; ++k)
              taps.weights[k] = -taps.weights[k - 1] * (order - k + 1) / k;
            return taps;
          }};
}

Stencil trapezoid(Index n, int radius) {
  return {n, radius, 1, 1, [&](Index i) {
            const Range range = mirrored({i - radius, i + radius + 1}, n);
            Taps taps{range.low, int(range.high - range.low)};
            for (int k = -radius; k <= radius; ++k)
              taps.weights[mirrored(i + k, n) - range.low] +=
                  (std::abs(k) < radius ? 0.5 : 0.25) / radius;
            return taps;
          }};
}

}  // namespace

Box Rung::covered_by(const Box& cells) const {
  Box box = reach(means, cells);
  for (int a = 0; a < shape.rank(); ++a)
    box.set(a, {cells.begin[a] > 0 ? box.begin[a] : 0,
                cells.end(a) < coarse_shape[a] ? box.end(a) : shape[a]});
  return box;
}

int Ladder::next_stored(int level) const {
  constexpr Index least_ratio = 16;
  int coarse = level + 1;
  while (coarse < top() && shape(coarse).product() * least_ratio > shape(level).product()) ++coarse;
  return coarse;
}

Ladder::Ladder(const Extents& shape, const Geometry& geometry, const Extents& derivative)
    : geometry_(geometry), differentiates_(derivative.rank() > 0) {
  const int d = axes(), order = geometry.order, window = order + geometry.smoothing;
  std::array<double, max_axes> imbalance{};
  Extents size = shape, widths(d, 1);
  for (bool last = false; !last;) {
    Rung& rung = rungs_.emplace_back();
    rung.shape = rung.coarse_shape = size;
    rung.factors = Extents(d, 1), rung.skips = Extents(d), rung.widths = widths;
    for (int a = 0; a < d; ++a)
      if (size[a] / geometry.factors[a] >= std::max(order, geometry.fewest_cells))
        rung.factors[a] = geometry.factors[a];
    last = rung.factors.product() == 1;
    rung.means = rung.prediction = rung.nearest = rung.roughness = rung.slope = rung.blur =
        rung.derivative = Separable(d);
    Separable gradients(d);

    for (int a = 0; a < d; ++a) {
      const Index n = size[a];
      const int factor = int(rung.factors[a]);
      if (n == 1) continue;
      if (const int nu = differentiates_ ? int(derivative[a]) : 0) {
        // Central differences, of the order's accuracy for the first and second derivative.
        const int points = std::max(order, nu + 2) | 1;
        const double scale = std::pow(widths[a], -nu);
        rung.derivative[a] = polynomial_stencil(n, 1, 0, points, points, nu, scale);
        rung.derivative_gain *= scale;
      }
      if (last) {
        rung.prediction[a] = whole_least_squares(n, int(std::min(geometry.top_orders[a], n)));
      } else {
        rung.blur[a] = trapezoid(n / factor, geometry.blur);
      }
      if (factor == 1) {
        gradients[a] = polynomial_stencil(n, 1, 0, 2, 3, 1);
        continue;
      }
      // Samples left over at the ends are shared out so that the coarse grid stays centred.
      const double rest = double(n % factor);
      const double skip = std::clamp(std::floor((rest - imbalance[a]) / 2 + 0.5), 0.0, rest);
      imbalance[a] = (imbalance[a] + 2 * skip - rest) / factor;
      rung.skips[a] = Index(skip);
      rung.coarse_shape[a] = size[a] = n / factor;
      widths[a] *= factor;
      rung.means[a] = cell_means(n, factor, rung.skips[a]);
      rung.prediction[a] = polynomial_stencil(n, factor, rung.skips[a], order, window, 0);
      gradients[a] = polynomial_stencil(n, factor, rung.skips[a], order, window, 1);
      rung.nearest[a] = nearest_cell(n, factor, rung.skips[a]);
      rung.roughness[a] = difference(size[a], geometry.roughness_order);
      rung.slope[a] = difference(size[a], 1);
    }
    for (int a = 0; a < d; ++a) rung.gradient.emplace_back(rung.prediction)[a] = gradients[a];
  }
}

}  // namespace besovfit
