#include "sharing/courses.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace besovfit {
namespace {

// In standard deviations: a step of the courses is kept in part from the first, and whole from the
// second. At 2, one step in forty is left as it was in pure noise.
constexpr float least_step = 2, whole_step = 3;

// The engine blurs a step that each course has only a small part of. So the courses stay as they
// were on both sides of a step that stands out in all together.
Floats along_items(const Stack& stack, const Floats& raw, const Floats& deviations) {
  const Index count = raw.rows(), items = stack.items;
  const auto is_known = deviations.array() < float(INFINITY);
  Floats estimate = raw;
  denoise_columns(stack.plan.courses, Extents(1, items), estimate,
                  {.levels = deviations, .lags = stack.course_lags});

  const auto steps = (raw.bottomRows(count - 1) - raw.topRows(count - 1)).array().square() /
                     (deviations.bottomRows(count - 1).array().square() +
                      deviations.topRows(count - 1).array().square());
  // Fisher: the root of twice a chi-square is normal, with a deviation of 1.
  const FloatColumn scores = (2 * steps.rowwise().sum()).sqrt() - std::sqrt(2.0f * raw.cols() - 1);
  FloatColumn kept = FloatColumn::Zero(count);
  for (Index i = 1; i < count; ++i) {
    if (i % items == 0) continue;
    kept[i] = std::clamp((scores[i - 1] - least_step) / (whole_step - least_step), 0.0f, 1.0f);
    kept[i - 1] = std::max(kept[i - 1], kept[i]);
  }
  return is_known.select(estimate.array() + (raw - estimate).array().colwise() * kept, estimate);
}

}  // namespace

void flatten_mixtures(const StackPatch& patch, const Floats& basis, float variance,
                      Floats& courses) {
  using Eigen::MatrixXd, Eigen::VectorXd;
  // A constant, and each layer's datum, as courses over the members' levels.
  VectorXd constant(courses.rows()), datums(courses.rows());
  for (Index i = 0; i < courses.rows(); ++i) {
    const LayerNoise& layer = patch.layer_of(i);
    const double level = patch.member_levels[i] * (layer.law.unit / patch.layer_of(0).law.unit);
    constant[i] = level > 0 && std::isfinite(level) ? 1 / level : 0;
    datums[i] = constant[i] ? (layer.datum - patch.layer_of(0).datum) / layer.law.unit /
                                  patch.member_levels[i]
                            : 0;
  }
  MatrixXd varying = courses.cast<double>();
  varying.col(0) += datums * inverse_of(patch.position_levels).matrix().norm();
  constant.normalize();
  varying -= constant * (constant.transpose() * varying);
  // Times the root of the maps' moments, the courses have white noise.
  const Eigen::LLT<MatrixXd> root((basis.transpose() * basis).cast<double>() +
                                  MatrixXd::Identity(basis.cols(), basis.cols()) * 1e-6);
  if (root.info() != Eigen::Success) return;
  varying *= MatrixXd(root.matrixL());
  const Eigen::SelfAdjointEigenSolver<MatrixXd> mixtures(varying.transpose() * varying);
  const double edge = variance * std::pow(std::sqrt((patch.member_levels > 0).count()) + 1, 2);
  const VectorXd shares = (2 - mixtures.eigenvalues().array() / edge).max(0.0).min(1.0);
  const MatrixXd noise =
      mixtures.eigenvectors() * shares.asDiagonal() * mixtures.eigenvectors().transpose();
  courses -= (varying * root.matrixU().solve(noise).transpose()).cast<float>();
}

Floats denoised_courses(const Stack& stack, const StackPatch& patch, const Fitted& courses) {
  const FloatColumn& levels = patch.member_levels;
  const Floats raw = courses.values.array().colwise() * levels;
  const Floats deviations =
      courses.deviations.array().colwise() * (levels > 0).select(levels, float(INFINITY));
  Floats estimate = raw;
  if (stack.items > 1)
    estimate = along_items(stack, raw, deviations);
  else  // channels have no order
    estimate.col(0) = (deviations.col(0).array() < float(INFINITY)).select(raw.col(0), float(NAN));
  // Only the offset must be known, since the others are zero on the whole.
  auto others = estimate.rightCols(estimate.cols() - 1).array();
  others = others.isNaN().select(0, others);
  return estimate;
}

}  // namespace besovfit
