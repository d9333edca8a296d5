// Kriging of one neighbourhood: the choice of its process, and that one's mean on a grid.
#pragma once

#include "scattered/likelihood.hpp"

namespace besovfit::scattered {

// What is tried, in the units of the nodes' positions.
struct Search {
  int axes;
  double spacing;  // of the nodes, typically
  double radius;   // of the neighbourhood
  int rounds = 0;  // of stretched kernels, each near the best so far
  bool may_focus = false;
  bool noise_is_known = true;
};

// The mean distance from a node to the nearest other place that has one; zero if there is none.
double spacing_of(std::span<const Node> nodes);

class Kriging {
 public:
  // The nodes must outlive the calls below, and lie round the origin.
  // Gives the evidence for the process against noise alone: twice the logarithm of their odds.
  double choose(std::span<const Node> nodes, const Search& search);
  const Process& process() const { return best_; }

  // The mean on a grid of unit steps from `corner`, held near the range of the nodes' values.
  std::vector<double> on_grid(const Place& corner, const Extents& shape) const;

 private:
  template <class Position>
  std::vector<double> mean_at(Index count, Position&& position) const;
  Kernel varied(Family family, double factor) const;  // the best, with a factor on its length
  void try_plain();
  void try_stretched(double step);
  void try_focused();

  std::span<const Node> nodes_;
  Search search_;
  double shortest_, longest_;  // of the first kernels' lengths
  Likelihood likelihood_;
  Process best_;
};

}  // namespace besovfit::scattered
