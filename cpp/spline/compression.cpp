#include "spline/compression.hpp"

#include <cmath>

#include "spline/cholesky.hpp"

namespace besovfit::spline {
namespace {

// A coefficient costs this share of what it would on a cell full of sites. That holds back the
// B-splines that the sites hardly reach, beyond the ends and in gaps. Even sites that are enough
// for each cell's polynomial need none, so there the error falls like step^order up to the ends.
constexpr double ridge = 0.025;

// In sites. A B-spline that has less counts as if it had this much.
constexpr double least_mass = 1e-3;

constexpr SiteWindow::Choice confined = &SiteWindow::confined;

Bands each(const Bands& bands, const auto& map) {
  Bands results;
  for (int a = 0; a < int(bands.size()); ++a) results.push_back(map(bands[a], a));
  return results;
}

Bands transposed(const Bands& bands) {
  return each(bands, [](const Band& band, int) { return transposed(band); });
}

Bands product(const Bands& left, const Bands& right) {
  return each(left, [&](const Band& band, int a) { return product(band, right[a]); });
}

Weighted multiplied(const Bands& bands, const Weighted& both, Workers& workers) {
  return {multiplied(bands, both.values, workers),
          both.weights.data ? multiplied(bands, both.weights, workers) : Tensor()};
}

// Adds `weight` times the squares of the differences of some order. Those of order 0 are the
// coefficients, and on one cell the others vanish for polynomials of their order.
Band penalised(const Band& gram, double weight, int order) {
  const Side& splines = gram.rows();
  Side rows = splines;
  if (!rows.is_cyclic) rows.range.high -= order;
  const Band differences(rows, splines, gram.order(), [&](Index i, std::vector<double>& weights) {
    weights.push_back(std::sqrt(weight));
    for (int m = 0; m < order; ++m) weights.push_back(weights[m] * (m - order) / (m + 1));
    return i;
  });
  return sum(gram, order ? product(transposed(differences), differences)
                         : product(differences, differences));
}

}  // namespace

Tensor moments(const SiteWindow& window, const Tensor& values, int level, Workers& workers) {
  return multiplied(transposed(window.collocations(&SiteWindow::touching, level)), values, workers);
}

Coarse Compression::descend(Weighted moments, const Bands& gram, int coarsest, int level,
                            Tensor bars) {
  const Basis& basis = window_.basis();
  Tensor& rest = moments.values;
  Tensor total;
  if (level > coarsest && window_.splines(confined, level - 1).size.product() > 0) {
    const Bands refine = each(gram, [&](const Band& band, int a) {
      return two_scale(basis.knots(level - 1, a), basis.knots(level, a), band.rows(),
                       window_.confined(level - 1, a));
    });
    const Bands coarsen = transposed(refine);
    const Bands coarse_gram = product(coarsen, product(gram, refine));
    Coarse above = descend(multiplied(coarsen, moments, workers_), coarse_gram, coarsest, level - 1,
                           std::move(bars));
    total = multiplied(refine, above.total, workers_), bars = std::move(above.bars);
    subtract_product(gram, total, rest, workers_);
  } else {
    total = Tensor(rest.box);
  }
  std::optional<Activity> activity;
  if (level > 0) {
    // A moment over its mass is a mean of the rest, and stands for as many sites as the mass.
    const Bands places = each(gram, [&](const Band& band, int) {
      return Band(band.rows(), band.rows(), band.order(),
                  [&](Index j, std::vector<double>& weight) {
                    const double mass = std::max(band.sum(j), least_mass);
                    weight.push_back(1 / (moments.weights.data ? mass * mass : mass));
                    return j;
                  });
    });
    activity.emplace(basis, level, rest, places, moments.weights, 1 / tolerance_.unit, workers_);
    bars = activity->judge(bars, tolerance_.bars, workers_);
    if (!bars.data) return {std::move(total), {}};
  }
  for (int a = 0; a < basis.rank(); ++a) {
    const int free_order = level ? 0 : int(root_orders_[a]);
    const double sites = window_.sites_per_cell(level, a), weight = ridge * sites;
    const Axis& axis = basis.axis(a);
    const bool is_free = free_order == axis.order || (axis.is_even() && sites >= axis.order);
    Cholesky(is_free ? gram[a] : penalised(gram[a], weight, free_order)).solve(rest, a, workers_);
  }
  const Selection selection(basis, level, gram, moments.weights, activity ? &*activity : nullptr,
                            tolerance_, owner_.splines(&SiteWindow::owned, level), kept, workers_);
  for_each_run(rest, workers_, [&](const Run& run) { selection.take(run, total.at(run.first)); });
  return {std::move(total), std::move(bars)};
}

Coarse Compression::from_moments(Weighted moments, int level) {
  return descend(std::move(moments), window_.grams(level), 0, level, {});
}

// There are more B-splines than sites, and the coefficients are the smallest that interpolate:
// B^T (B B^T)^-1 y along each axis.
void Compression::interpolate(Weighted samples, const Tensor& bars) {
  const Basis& basis = window_.basis();
  const int level = basis.depth();
  Bands values;
  for (int a = 0; a < basis.rank(); ++a) {
    if (window_.inner_sites(a).size() == 0) return;
    values.push_back(
        window_.collocation(level, a, window_.inner_sites(a), window_.confined(level, a)));
  }
  Tensor rest = cropped(std::move(samples.values), box_of_rows(values)),
         weights = std::move(samples.weights);
  if (weights.data) weights = cropped(std::move(weights), rest.box);
  std::optional<Activity> activity;
  if (level > 0) {
    const Bands places = each(values, [&](const Band& band, int) {
      return Band(band.rows(), band.columns(), band.order(),
                  [&](Index i, std::vector<double>& weight) {
                    weight.push_back(1);
                    return std::min(band[i].first, band.columns().range.high - 1);
                  });
    });
    activity.emplace(basis, level, rest, places, weights, 1 / tolerance_.unit, workers_);
    if (!activity->judge(bars, tolerance_.bars, workers_).data) return;
  }
  const Bands sums = transposed(values);
  if (weights.data) weights = multiplied(sums, weights, workers_);
  const Selection selection(basis, level, sums, weights, activity ? &*activity : nullptr,
                            tolerance_, owner_.splines(&SiteWindow::owned, level), kept, workers_);
  for (int a = 0; a < basis.rank(); ++a)
    Cholesky(product(values[a], sums[a])).solve(rest, a, workers_);
  multiply(sums, rest, workers_, [&](const Run& run) { selection.take(run, nullptr); });
}

void Compression::from_values(Weighted samples, int coarsest, Tensor bars) {
  const int level = window_.basis().depth() - 1;
  if (level >= coarsest && window_.splines(confined, level).size.product() > 0) {
    const Bands values = window_.collocations(confined, level), sums = transposed(values);
    Coarse above = descend(multiplied(sums, samples, workers_), window_.grams(level), coarsest,
                           level, std::move(bars));
    subtract_product(values, above.total, samples.values, workers_);
    bars = std::move(above.bars);
  }
  interpolate(std::move(samples), bars);
}

}  // namespace besovfit::spline
