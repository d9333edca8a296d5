// The marginal likelihood of a few values under a Gaussian process, for many kernels at once.
//
// Divided by their standard deviations, the values z have the covariance I + a K, where a is the
// process's variance. Reflections make K tridiagonal for the price of four factorisations, and
// then every a costs a time linear in the number of values. Each lane of a vector takes a kernel.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "scattered/kernel.hpp"
#include "scattered/node.hpp"

namespace besovfit::scattered {

struct Process {
  Kernel kernel;
  double cost = INFINITY;  // -2 log(likelihood), but for a term that all processes share
  double noise = 1;        // the factor on the nodes' variances
  // The posterior mean is the sum of these times the correlations with the nodes.
  std::vector<double> coefficients = {};
};

class Likelihood {
 public:
  // If the noise is not known, then the nodes' variances are, up to a factor.
  void assign(std::span<const Node> nodes, bool noise_is_known);
  double cost_of_noise_alone() const;
  // Replaces `best` if one of the kernels, with the best variance, costs `price` less.
  void improve(Process& best, std::span<const Kernel> kernels, double price = 0);

 private:
  static constexpr int variance_count = 16;

  Doubles* row(Index i) const { return matrix_.data() + i * (i + 1) / 2; }
  void fill(std::span<const Kernel> kernels);
  void reduce();
  Doubles reflect(Index i);
  Doubles cost(double variance, Doubles& square) const;
  std::vector<double> solve(int lane, double variance) const;

  std::span<const Node> nodes_;
  Index size_ = 0;
  bool noise_is_known_ = true;
  std::vector<double> scales_;  // one over each node's standard deviation
  std::array<double, variance_count> variances_;
  // The lower triangle of K. It becomes the diagonal, with the reflections' unit vectors beside it.
  Buffer<Doubles> matrix_;
  Buffer<Doubles> below_, scores_, work_;  // the subdiagonal, and z after the reflections
};

}  // namespace besovfit::scattered
