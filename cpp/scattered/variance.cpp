#include "scattered/variance.hpp"

#include "scattered/kriging.hpp"

namespace besovfit::scattered {
namespace {

// The sites nearest to one, among those that are near it in their order. Positions are from it, and
// values from their mean.
std::vector<Node> neighbours(const Sites& sites, Index middle, Index size) {
  const Index reach = 4 * size;
  const Place origin = sites.position(middle);
  std::vector<Node> nodes;
  for (Index i = std::max<Index>(middle - reach, 0); i < std::min(middle + reach, sites.count());
       ++i) {
    Node& node = nodes.emplace_back(sites.position(i), sites.residuals()[i], 1 / sites.weight(i));
    for (int a = 0; a < most_axes; ++a) node.position[a] -= origin[a];
  }
  std::ranges::stable_sort(nodes, {},
                           [](const Node& node) { return squared_distance(node.position, {}); });
  nodes.resize(size);
  double sum = 0, weight = 0;
  for (const Node& node : nodes) sum += node.value / node.variance, weight += 1 / node.variance;
  for (Node& node : nodes) node.value -= sum / weight;
  return nodes;
}

}  // namespace

std::vector<double> local_variances(const Sites& sites, Index groups, Index size,
                                    Workers& workers) {
  std::vector<double> variances(groups);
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
    variances[group] = krigings[thread].process().noise;
  });
  return variances;
}

}  // namespace besovfit::scattered
