#include <cmath>

#include "basis/gram.hpp"
#include "denoise/plan/stage.hpp"

namespace besovfit {
namespace {

constexpr float solved_exactly = 0;  // in place of a number of steps

// From the variances of a leaf's terms to the covariances of its samples.
Eigen::MatrixXd covariances(const Extents& leaf, const Eigen::VectorXd& variances) {
  const Index size = leaf.product();
  Eigen::MatrixXd basis = Eigen::MatrixXd::Ones(size, size);  // (sample, term)
  for (int a = 0; a < leaf.rank(); ++a) {
    const Gram gram(leaf[a]);
    const Index stride = leaf.strides()[a];
    for (Index i = 0; i < size; ++i) {
      Degrees values;
      gram.evaluate(double(i / stride % leaf[a]), int(leaf[a]), 0, values.data());
      for (Index j = 0; j < size; ++j) basis(i, j) *= values[j / stride % leaf[a]];
    }
  }
  return basis * variances.asDiagonal() * basis.transpose();
}

}  // namespace

// On level 0 gaps are typically scattered among fine detail, and cost matters. Above it they are
// coasts, where the difference from the parent is smooth. The numbers are the best round ones on
// generated scenes with both kinds of gap. Further trees gain nothing on level 1, where they cost
// most.
ShrinkStage imputation_stage(const Extents& leaf, int level) {
  const bool coarse = level > 0;
  const double decay = coarse ? 0.2 : 0.6, floor = coarse ? 1e-4 : 0;
  ShrinkStage stage{RuleKind::imputation, {}, {1, coarse ? solved_exactly : 3.f}, {}};
  const int trees = level > 1 && leaf.product() > 8 ? 4 : 2;
  for (int t = 0; t < trees; ++t) {
    Extents& shift = stage.shifts.emplace_back(leaf);
    for (int a = 0; a < leaf.rank(); ++a)
      shift[a] = t * (a % 2 ? 1 : trees - 1) % trees * leaf[a] / trees;
  }
  Eigen::VectorXd variances(leaf.product());
  for (Index j = 0; j < variances.size(); ++j) {
    const Extents term = leaf.unravel(j);
    double degree = 0;
    for (int a = 0; a < leaf.rank(); ++a)
      degree += leaf[a] == 8 ? double(term[a]) : 6 * double(term[a]) / double(leaf[a]);
    variances[j] = std::pow(decay, degree) + floor;
  }
  variances /= variances.mean();
  const Eigen::MatrixXd prior = coarse ? covariances(leaf, variances) : Eigen::MatrixXd(variances);
  for (const double number : prior.reshaped()) stage.numbers.push_back(float(number));
  return stage;
}

}  // namespace besovfit
