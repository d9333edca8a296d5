#include "scattered/variance.hpp"

#include <numeric>

#include "scattered/kriging.hpp"

namespace besovfit::scattered {
namespace {

// This share of the squares of normal numbers, from the smallest up, has this mean.
constexpr double kept_share = 0.8, mean_of_kept = 0.4377;

// The sites nearest to one, among those that are near it in their order. Positions are from it, and
// values from their mean. Repeats are in the order of their values, so a part of them is fair only
// if it is spread over all.
std::vector<Node> neighbours(const Sites& sites, Index middle, Index most) {
  const Place origin = sites.position(middle);
  std::vector<Node> nodes;
  const auto add = [&](Index i) {
    Node& node = nodes.emplace_back(sites.position(i), sites.residuals()[i], 1 / sites.weight(i));
    for (int a = 0; a < most_axes; ++a) node.position[a] -= origin[a];
  };
  const Range repeats = sites.tile(depth_of(sites.axes()), sites.keys()[middle]).sites;
  if (2 * size(repeats) > most) {
    const Index count = std::min(size(repeats), most);
    for (Index k = 0; k < count; ++k) add(repeats.low + size(repeats) * (2 * k + 1) / (2 * count));
  } else {
    const Index reach = 4 * most, end = std::min(middle + reach, sites.count());
    for (Index i = std::max<Index>(middle - reach, 0); i < end; ++i) add(i);
    std::ranges::stable_sort(nodes, {},
                             [](const Node& node) { return squared_distance(node.position, {}); });
    Index count = most;
    const auto parts_repeats = [&] { return nodes[count].position == nodes[count - 1].position; };
    while (count < std::ssize(nodes) && 2 * count > most && parts_repeats()) --count;
    nodes.resize(count);
  }
  double sum = 0, weight = 0;
  for (const Node& node : nodes) sum += node.value / node.variance, weight += 1 / node.variance;
  for (Node& node : nodes) node.value -= sum / weight;
  return nodes;
}

// Repeats are all equally near, so each gives the mean over the others.
double variance_of_pairs(const std::vector<Node>& nodes) {
  std::vector<double> squares;
  for (const Node& node : nodes) {
    double nearest = INFINITY, sum = 0, count = 0;
    for (const Node& other : nodes) {
      const double distance = squared_distance(node.position, other.position);
      if (&other == &node || distance > nearest) continue;
      if (distance < nearest) nearest = distance, sum = count = 0;
      sum += std::pow(node.value - other.value, 2) / (node.variance + other.variance), ++count;
    }
    squares.push_back(sum / count);
  }
  std::ranges::sort(squares);
  squares.resize(std::size_t(std::ceil(kept_share * double(squares.size()))));
  return std::accumulate(squares.begin(), squares.end(), 0.0) / double(squares.size()) /
         mean_of_kept;
}

}  // namespace

std::vector<LocalVariance> local_variances(const Sites& sites, Index groups, Index size,
                                           Workers& workers) {
  std::vector<LocalVariance> variances(groups);
  std::vector<Kriging> krigings(workers.threads());
  workers.for_each(groups, [&](Index group, int thread) {
    const std::vector<Node> nodes =
        neighbours(sites, sites.count() * (2 * group + 1) / (2 * groups), size);
    if (std::ranges::all_of(nodes, [](const Node& node) { return node.value == 0; })) return;
    const double spacing = spacing_of(nodes),
                 radius = std::sqrt(squared_distance(nodes.back().position, {}));
    krigings[thread].choose(nodes, {.axes = sites.axes(),
                                    .spacing = spacing > 0 ? spacing : 1,
                                    .radius = 2 * radius,
                                    .noise_is_known = false});
    variances[group] = {krigings[thread].process().noise, variance_of_pairs(nodes)};
  });
  return variances;
}

}  // namespace besovfit::scattered
