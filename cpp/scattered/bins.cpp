#include "scattered/bins.hpp"
#include <cmath>

namespace besovfit::scattered {
namespace {

// The mean of a bin's sites has their variance over their number, and this allows for its bias too.
constexpr double spread_factor = 1.5;

// The variance among a bin's sites, beyond what noise would give with two deviations to spare.
double spread_of(const Sites& sites, Range bin, double mean, const NoiseLevel& noise) {
  const double squares = weighted_sum(sites, bin, [&](auto at) {
    const auto miss = at(sites.residuals()) - mean;
    return miss * miss;
  });
  const double others = double(size(bin) - 1);
  const double excess = squares - noise.sigma * noise.sigma * (others + 2 * std::sqrt(2 * others));
  return std::max(excess, 0.0) / total_weight(sites, bin) * (others + 1) / others;
}

}  // namespace

Node node_of(const Sites& sites, Range bin, const NoiseLevel& noise, double scale) {
  const double weight = total_weight(sites, bin);
  Node node{{}, total_residual(sites, bin) / weight, noise.variance(weight)};
  for (int a = 0; a < sites.axes(); ++a)
    node.position[a] =
        weighted_sum(sites, bin, [&](auto at) { return at(sites.positions(a)); }) * scale / weight;
  return node;
}

std::vector<Node> nodes_of(const Sites& sites, Range range, int bits, const NoiseLevel& noise,
                           double scale) {
  std::vector<Node> nodes;
  std::vector<double> counts, spreads, seen;
  sites.for_each_run(range, bits, [&](Range bin) {
    nodes.push_back(node_of(sites, bin, noise, scale));
    const bool has_extent = sites.keys()[bin.low] != sites.keys()[bin.high - 1];
    counts.push_back(double(size(bin)));
    spreads.push_back(has_extent ? spread_of(sites, bin, nodes.back().value, noise) : 0);
    if (has_extent) seen.push_back(spreads.back());
  });
  if (seen.empty()) return nodes;
  std::ranges::sort(seen);
  for (std::size_t i = 0; i < nodes.size(); ++i)
    nodes[i].variance += spread_factor * std::max(spreads[i], seen[seen.size() / 2]) / counts[i];
  return nodes;
}

}  // namespace besovfit::scattered
