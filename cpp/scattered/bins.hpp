// The sites of a small cell, taken together.
#pragma once

#include <numeric>

#include "scattered/node.hpp"
#include "scattered/sites.hpp"
#include "simd/lanes.hpp"

namespace besovfit::scattered {

// The sum of weight * term(i) over some sites. The term is asked for as a vector and as a number.
template <class Term>
BESOVFIT_INLINE double weighted_sum(const Sites& sites, Range range, Term&& term) {
  const double* const weights = sites.weights();
  double sum = 0;
  Index i = range.low;
  if (range.high - i >= 2 * lane_count<double>) {
    Lanes<double> sums{};
    for (; i + lane_count<double> <= range.high; i += lane_count<double>) {
      const Lanes<double> terms = term([i](const double* column) { return load(column + i); });
      sums += weights ? load(weights + i) * terms : terms;
    }
    sum = lane_sum(sums);
  }
  for (; i < range.high; ++i)
    sum += sites.weight(i) * term([i](const double* column) { return column[i]; });
  return sum;
}

inline double total_weight(const Sites& sites, Range range) {
  if (!sites.weights()) return double(range.high - range.low);
  return std::reduce(sites.weights() + range.low, sites.weights() + range.high);
}

inline double total_residual(const Sites& sites, Range range) {
  return weighted_sum(sites, range, [&](auto at) { return at(sites.residuals()); });
}

// Their mean at their centre, with positions multiplied by `scale`.
Node node_of(const Sites& sites, Range bin, const NoiseLevel& noise, double scale);

// The same for each run. What varies within the bins is detail that their means sample by chance,
// so it adds to their variances; also for a bin with too few sites to show it.
std::vector<Node> nodes_of(const Sites& sites, Range range, int bits, const NoiseLevel& noise,
                           double scale);

}  // namespace besovfit::scattered
