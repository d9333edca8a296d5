#include "denoise/plan/spot_rule.hpp"

#include <cmath>
#include <numeric>

namespace besovfit {
namespace {

// Of white noise that was halved so many times along one axis.
double white_variance(int scale) {
  constexpr double binomial[] = {1, 4, 6, 4, 1};
  std::vector<double> kernel{1};
  while (scale-- > 0) {
    std::vector<double> wider(2 * (kernel.size() + SpotRule::side) - 1);
    for (std::size_t i = 0; i < kernel.size(); ++i)
      for (std::size_t k = 0; k < std::size(binomial); ++k)
        wider[2 * i + k] += kernel[i] * binomial[k];
    kernel = std::move(wider);
  }
  return std::inner_product(kernel.begin(), kernel.end(), kernel.begin(), 0.0);
}

}  // namespace

SpotRule::SpotRule(const Extents& shape, const Extents& leaf, const Constants& constants,
                   bool differentiates)
    : grids{{-1, -1, shape, Extents(shape.rank(), 1)}} {
  for (int a = 0; a < leaf.rank(); ++a)
    if (leaf[a] > 1) axes.push_back(a);
  if (differentiates || double(axes.size()) > constants.most_spot_axes) return;
  std::vector<int> flash_axes = axes.size() >= 3 ? axes : std::vector<int>();
  flash_axes.push_back(-1);
  // The square of the largest of n normal numbers is about 2 log n.
  const double universal = 2 * std::log(double(shape.product()));
  threshold = std::sqrt(
      std::max(std::pow(constants.spot_threshold, 2) + 2 * std::log(double(flash_axes.size())),
               universal + constants.spot_universal_offset));
  noise_extreme = std::clamp(std::sqrt(universal) - constants.noise_extreme_lag, 1.0,
                             constants.most_noise_extreme);

  const int scales = int(constants.spot_scales);
  for (int scale = scales; scale > 0; --scale) {
    const Index step = Index(1) << scale;
    for (const int flash_axis : flash_axes) {
      int grid = 0;
      for (int round = 0; round < scale; ++round)
        for (const int a : axes) grid = a == flash_axis ? grid : halved(grid, a);
      grids[grid].search = int(searches.size());
      const double spread_axes = double(axes.size()) - (flash_axis >= 0);
      const SpotSearch& search = searches.emplace_back(
          SpotSearch{.scale = scale,
                     .flash_axis = flash_axis,
                     .radius = Index(constants.spot_radius) * step + 1,
                     .ring = Index(constants.quiet_ring_steps) + scales - scale,
                     .width = std::sqrt(double(step * step - 1) / 3),
                     .bar = threshold - constants.suspect_allowance * std::sqrt(spread_axes),
                     .norm = std::pow(white_variance(scale), spread_axes / 2)});
      radius = std::max(radius, search.radius);
      margin = std::max({margin, search.radius, search.ring * step + side * (step - 1)});
    }
  }
}

int SpotRule::halved(int source, int axis) {
  for (int g = 0; g < int(grids.size()); ++g)
    if (grids[g].source == source && grids[g].axis == axis) return g;
  const SpotGrid from = grids[source];
  grids.push_back({source, axis, from.shape.with(axis, ceil_div(from.shape[axis], 2)),
                   from.steps.with(axis, 2 * from.steps[axis])});
  return int(grids.size()) - 1;
}

Box SpotRule::grown(Box box, Index by) const {
  for (const int a : axes)
    box.set(a,
            {std::max<Index>(box.begin[a] - by, 0), std::min(box.end(a) + by, grids[0].shape[a])});
  return box;
}

Box SpotRule::window(const SpotSearch& search, const Extents& centre) const {
  const Box point{centre, Extents(centre.rank(), 1)}, box = grown(point, search.radius);
  return search.flash_axis < 0 ? box : box.with(search.flash_axis, point[search.flash_axis]);
}

}  // namespace besovfit
