#include "denoise/plan/ladder.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/compensated_sum.hpp"
#include "basis/gram.hpp"

namespace besovfit {
namespace {

// Makes weights that sum to 1 do so to the last bit. Their error would multiply the data's offset
// on every level, and pass for signal.
Taps keeping_constants(Taps taps) {
  CompensatedSum excess;
  for (int k = 0; k < taps.count; ++k) excess += taps.weights[k];
  excess += -1;
  taps.weights[taps.count / 2] -= excess.value();
  return taps;
}

// The nearest `window` cells to coarse position x, without weights, and the radius of a cosine over
// them. Near a border the window grows, by `growth` cells for each that it lacks, since
// extrapolation magnifies noise.
std::pair<Taps, double> window_at(double x, Index cells, int window, int growth) {
  Taps taps{Index(std::floor(x - window / 2.0 + 1)), window};
  const Index overhang = std::max(-taps.start, taps.start + window - cells);
  if (overhang <= 0) return {taps, window / 2.0 + 0.25};  // the farthest cell still counts
  taps.count = int(std::min(cells, window + growth * std::min<Index>(overhang, window / 2 + 1)));
  taps.start = taps.start < 0 ? 0 : cells - taps.count;
  const double first = double(taps.start), last = double(taps.start + taps.count - 1);
  return {taps, std::max(std::abs(first - x), std::abs(last - x)) + 1};
}

// A derivative, at coarse position x, of the polynomial whose means over cells of `factor`
// samples best match those of the window.
Taps local_polynomial(double x, Index cells, int factor, int order, int window, int derivative,
                      int growth) {
  auto [taps, radius] = window_at(x, cells, window, growth);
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
                           double scale = 1, int growth = 1) {
  return {n, factor * (window / 2) + factor - 1, factor, 1, [&](Index i) {
            const double x = (double(i - skip) + 0.5) / factor - 0.5;
            Taps taps = local_polynomial(x, n / factor, factor, order, window, derivative, growth);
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

// The nearest difference of this order to each sample, or zero if the axis is too short.
Stencil difference(Index n, int order) {
  return {n, order, 1, 1, [&](Index i) {
            if (n <= order) return Taps{i, 1};
            Taps taps{std::clamp<Index>(i - order / 2, 0, n - order - 1), order + 1, {1}};
            for (int k = 1; k <= order; ++k)
              taps.weights[k] = -taps.weights[k - 1] * (order - k + 1) / k;
            return taps;
          }};
}

// The mean over `radius` samples on each side, of which the last count half.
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

// One axis of a level, and of the level whose samples a stencil reads.
struct Link {
  Index n;
  int factor;
  Index skip;
  SharedCells from, to;  // if the axis is uneven
  int spare_cells;  // that a window then has at least, so that no two close sites decide a term

  Stencil polynomials(int order, int window, int derivative, double width, double scale,
                      int growth = 1) const {
    if (!to) return polynomial_stencil(n, factor, skip, order, window, derivative, scale, growth);
    const Stencil even = polynomial_stencil(
        n, factor, skip, order, std::max(window, order + spare_cells), derivative, scale, growth);
    return local_fits(even, from, to, {order, derivative, scale * std::pow(width, derivative)});
  }
};

// Central differences have the order's accuracy for the first and second derivative.
int difference_points(int order, Index derivative) {
  return std::max(order, int(derivative) + 2) | 1;
}

// The derivative per sample of level 0.
void add_derivative(Rung& rung, const Extents& derivative, int order, int growth, int spare_cells) {
  rung.derivative = Separable(rung.shape.rank());
  for (int a = 0; a < derivative.rank(); ++a) {
    const int nu = int(derivative[a]), points = difference_points(order, nu);
    if (nu == 0 || rung.shape[a] == 1) continue;
    const double width = double(rung.widths[a]), scale = std::pow(width, -nu);
    const Link link{rung.shape[a], 1, 0, rung.cells[a], rung.cells[a], spare_cells};
    rung.derivative[a] = link.polynomials(points, points, nu, width, scale, growth);
    rung.derivative_gain *= scale;
  }
}

// The maps to and from the next level, once the rung has its shapes and its cells.
void add_stencils(Rung& rung, const std::array<SharedCells, max_axes>& coarse,
                  const Geometry& geometry, int spare_cells) {
  const int d = rung.shape.rank(), order = geometry.order, window = order + geometry.smoothing;
  rung.means = rung.prediction = rung.nearest = rung.roughness = rung.slope = rung.blur =
      Separable(d);
  Separable gradients(d);
  for (int a = 0; a < d; ++a) {
    const Index n = rung.shape[a], cells = rung.coarse_shape[a], skip = rung.skips[a];
    const int factor = int(rung.factors[a]);
    const double width = double(rung.widths[a]);
    const Link link{n, factor, skip, coarse[a], rung.cells[a], factor > 1 ? spare_cells : 0};
    if (n == 1) continue;
    if (rung.is_last()) {
      const int terms = int(std::min(geometry.top_orders[a], n));
      rung.prediction[a] = whole_least_squares(n, terms);
      if (link.to)
        rung.prediction[a] =
            local_fits(rung.prediction[a], link.to, link.to, {.order = terms, .tapers = false});
    } else {
      rung.blur[a] = trapezoid(cells, geometry.blur);
    }
    if (factor == 1) {
      gradients[a] = link.polynomials(2, 3, 1, width, 1);  // of a line through three samples
      continue;
    }
    rung.means[a] = cell_means(n, factor, skip);
    rung.prediction[a] = link.polynomials(order, window, 0, width, 1);
    gradients[a] = link.polynomials(order, window, 1, width, 1);
    rung.nearest[a] = nearest_cell(n, factor, skip);
    rung.roughness[a] = difference(cells, geometry.roughness_order);
    if (link.to) rung.roughness[a] = divided_differences(rung.roughness[a], link.from);
    rung.slope[a] = difference(cells, 1);
  }
  for (int a = 0; a < d; ++a) rung.gradient.emplace_back(rung.prediction)[a] = gradients[a];
}

// The samples in a cell along each axis. An axis waits to be halved while it is much shorter than
// another.
Extents cell_factors(const Extents& size, const Geometry& geometry, const Constants& constants) {
  const int fewest_cells = std::max(geometry.order, geometry.fewest_cells);
  Extents factors = geometry.factors;
  std::vector<int> axes;
  for (int a = 0; a < size.rank(); ++a) {
    if (size[a] / factors[a] < fewest_cells) factors[a] = 1;
    if (factors[a] > 1) axes.push_back(a);
  }
  std::ranges::stable_sort(axes, {}, [&](int a) { return size[a]; });
  for (const int a : axes)
    if (factors[a] == 2 && constants.waiting_ratio * double(size[a]) <= double(size[axes.back()]) &&
        double(factors.product() / 2) >= constants.least_reduction)
      factors[a] = 1;
  return factors;
}

}  // namespace

int Rung::uncoarsened_bits(const Extents& leaf) const {
  Index bits = 0;
  for (int a = 0; a < leaf.rank() && !is_last(); ++a)
    bits = bits * leaf[a] + (factors[a] == 1 ? leaf[a] - 1 : 0);
  return int(bits);
}

Box Rung::covered_by(const Box& cells) const {
  Box box = reach(means, cells);
  for (int a = 0; a < shape.rank(); ++a)
    box.set(a, {cells.begin[a] > 0 ? box.begin[a] : 0,
                cells.end(a) < coarse_shape[a] ? box.end(a) : shape[a]});
  return box;
}

Box Ladder::predicting(Box box, int level) const {
  for (int finer = 0; finer < level; ++finer) box = reach(rungs_[finer].prediction, box);
  return box;
}

int Ladder::next_stored(int level) const {
  int coarse = level + 1;
  while (coarse < copy_level() &&
         double(shape(coarse).product()) * stored_ratio_ > double(shape(level).product()))
    ++coarse;
  return coarse;
}

Ladder::Ladder(const Extents& shape, const Sites& sites, const Geometry& geometry,
               const Constants& constants, const Extents& derivative)
    : geometry_(geometry),
      derivative_(derivative),
      stored_ratio_(constants.stored_ratio),
      fourth_differences_(axes()) {
  const int d = axes(), spare_cells = int(constants.uneven_spare_cells);
  std::array<SharedCells, max_axes> cells;
  for (int a = 0; a < int(sites.size()); ++a) {
    if (sites[a].empty()) continue;
    const int points = difference_points(geometry.order, differentiates() ? derivative[a] : 0);
    cells[a] = std::make_shared<Cells>(sites[a], std::max(points, geometry.roughness_order + 1));
    fourth_differences_[a] = divided_differences(difference(shape[a], 4), cells[a]);
  }
  std::array<double, max_axes> imbalance{};  // leftovers at the start, less those at the end
  Extents size = shape, widths(d, 1);
  while (rungs_.empty() || !rungs_.back().is_last()) {
    Rung& rung = rungs_.emplace_back();
    rung.shape = size, rung.widths = widths, rung.cells = cells;
    rung.factors = cell_factors(size, geometry, constants), rung.skips = Extents(d);
    for (int a = 0; a < d; ++a) {
      const Index factor = rung.factors[a];
      if (factor == 1) continue;
      // Samples left over at the ends are shared out so that the coarse grid stays centred.
      const double rest = double(size[a] % factor);
      const double skip = std::clamp(std::floor((rest - imbalance[a]) / 2 + 0.5), 0.0, rest);
      imbalance[a] = (imbalance[a] + 2 * skip - rest) / double(factor);
      rung.skips[a] = Index(skip);
      size[a] /= factor, widths[a] *= factor;
      if (cells[a]) cells[a] = std::make_shared<Cells>(cells[a]->coarsened(factor, rung.skips[a]));
    }
    rung.coarse_shape = size;
    add_stencils(rung, cells, geometry, spare_cells);
    add_derivative(rung, derivative, geometry.order,
                   rungs_.size() > 1 ? int(constants.coarse_border_growth) : 1, spare_cells);
  }
}

}  // namespace besovfit
