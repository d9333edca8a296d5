#include "denoise/plan/stage.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

namespace besovfit {
namespace {

std::string described(const std::vector<Index>& shape) {
  std::string text;
  for (const Index n : shape) text += (text.empty() ? "" : ", ") + std::to_string(n);
  return "(" + text + ")";
}

PerTerm sine_window(const Extents& leaf, double power) {
  PerTerm window{};
  for (Index j = 0; j < leaf.product(); ++j) {
    const Extents position = leaf.unravel(j);
    double taper = 1;
    for (int a = 0; a < leaf.rank(); ++a)
      taper *= std::sin(std::numbers::pi * (double(position[a]) + 0.5) / double(leaf[a]));
    window[j] = float(std::pow(taper, power));
  }
  return window;
}

decltype(ShrinkStage::numbers) rule_numbers(RuleKind kind, Index terms, const NamedArrays& file) {
  const auto number = [&](const char* name) { return float(file.number(name)); };
  const auto array = [&](const char* name, const std::vector<Index>& shape) {
    const std::vector<double>& values = file.array(name, shape);
    return std::vector<float>(values.begin(), values.end());
  };
  if (kind == RuleKind::wiener) return WienerNumbers{array("noise_factors", {terms})};
  if (kind == RuleKind::firm)
    return FirmNumbers{number("quiet_roughness"),    number("signal_energy"),
                       number("roughness_evidence"), number("extra_threshold"),
                       number("gain_slope"),         array("thresholds", {terms})};
  if (kind != RuleKind::network) throw std::invalid_argument("kind is not that of a fitted rule");
  const Index hidden = NetworkNumbers::hidden_width(terms), inputs = terms + NetworkNumbers::facts;
  return NetworkNumbers{array("first_layer", {inputs + 1, hidden}),
                        array("second_layer", {hidden + 1, hidden}),
                        array("gain_layer", {hidden + 1, terms}),
                        array("weight_layer", {hidden + 1, 1}),
                        array("bypass", {2, terms}),
                        array("pilot_share", {terms})};
}

// Of each term, with a mean of one.
Eigen::VectorXd prior_variances(const Extents& leaf, double decay, double floor, double degrees) {
  Eigen::VectorXd variances(leaf.product());
  for (Index j = 0; j < variances.size(); ++j) {
    const Extents term = leaf.unravel(j);
    double degree = 0;
    for (int a = 0; a < leaf.rank(); ++a)
      degree += double(term[a]) * std::max(degrees / double(leaf[a]), 1.0);
    variances[j] = std::pow(decay, degree) + floor;
  }
  return variances / variances.mean();
}

// From the variances of a leaf's terms to the covariances of its samples.
Eigen::MatrixXd covariances(const Extents& leaf, const Eigen::VectorXd& variances) {
  const Index size = leaf.product();
  Eigen::MatrixXd basis = Eigen::MatrixXd::Ones(size, size);  // (sample, term)
  for (int a = 0; a < leaf.rank(); ++a) {
    const DegreeMatrix values = leaf_values(leaf[a]);
    const Index stride = leaf.strides()[a], side = leaf[a];
    for (Index i = 0; i < size; ++i)
      for (Index j = 0; j < size; ++j) basis(i, j) *= values(i / stride % side, j / stride % side);
  }
  return basis * variances.asDiagonal() * basis.transpose();
}

}  // namespace

DegreeMatrix leaf_values(Index side) {
  DegreeMatrix values = DegreeMatrix::Zero();
  const Gram gram(side);
  for (int x = 0; x < side; ++x) gram.evaluate(x, int(side), 0, &values(x, 0));
  return values;
}

const std::vector<double>& NamedArrays::array(const std::string& name,
                                              const std::vector<Index>& shape) const {
  const auto found = entries.find(name);
  if (found == entries.end()) throw std::invalid_argument("the rules have no " + name);
  if (found->second.shape != shape)
    throw std::invalid_argument(name + " has the shape " + described(found->second.shape) +
                                ", and the core needs " + described(shape));
  return found->second.values;
}

ShrinkStage fitted_stage(RuleKind kind, const Extents& leaf, const std::vector<Extents>& shifts,
                         const NamedArrays& numbers) {
  const auto suits = [&](const Extents& shift) { return shift.rank() == leaf.rank(); };
  if (shifts.empty() || shifts.size() > most_trees || !std::ranges::all_of(shifts, suits))
    throw std::invalid_argument("shifts needs 1 to " + std::to_string(most_trees) +
                                " rows, with an entry for each axis");
  const auto number = [&](const char* name) { return float(numbers.number(name)); };
  const CommonNumbers common{number("slope_allowance"), number("noise_allowance"),
                             number("weight_offset"), number("weight_power")};
  return {kind, shifts, sine_window(leaf, number("window_power")), common,
          rule_numbers(kind, leaf.product(), numbers)};
}

ShrinkStage imputation_stage(const Extents& leaf, int level, const Constants& constants) {
  const bool is_fine = level == 0;
  Eigen::MatrixXd prior =
      prior_variances(leaf, is_fine ? constants.fine_prior_decay : constants.coarse_prior_decay,
                      is_fine ? constants.fine_prior_floor : constants.coarse_prior_floor,
                      constants.short_side_degrees);
  if (!is_fine) prior = covariances(leaf, prior);
  const ImputationNumbers numbers{is_fine ? int(constants.fine_solver_steps) : 0,
                                  {prior.data(), prior.data() + prior.size()}};
  const int trees =
      int(level > 1 ? constants.coarse_imputing_trees : constants.fine_imputing_trees);
  // Evenly along a diagonal of the leaf, which falls along every other axis.
  std::vector<Extents> shifts(trees, leaf);
  for (int t = 0; t < trees; ++t)
    for (int a = 0; a < leaf.rank(); ++a)
      shifts[t][a] = modulo(a % 2 ? t : -t, trees) * leaf[a] / trees;
  return {RuleKind::imputation, shifts, sine_window(leaf, 1), {}, numbers};
}

}  // namespace besovfit
