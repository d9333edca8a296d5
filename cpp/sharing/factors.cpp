#include "sharing/factors.hpp"

#include "sharing/components.hpp"
#include "sharing/courses.hpp"

namespace besovfit {
namespace {

// Of the noise that was stated. More than the second in the small singular values is signal. Where
// they show less than the first, as a mask of zeros does, weaker components are not worth their
// cost.
constexpr double least_level = 0.1, most_level = 1.1;
// Gaps are filled in rounds, until the rank stays and what is left falls by less than this share.
constexpr double settled = 0.03;
constexpr int most_rounds = 8;
constexpr Index weighted_at_once = 64;  // members, so that no weighted copy of the patch is made

FloatColumn mean_squares(const Floats& columns) {
  return columns.colwise().squaredNorm().transpose().array() / float(columns.rows());
}

// Finds the factors of one patch, over its levels.
class Factoriser {
 public:
  Factoriser(const Stack& stack, StackPatch& patch)
      : stack_(stack),
        patch_(patch),
        values_(patch.values),
        weights_(patch.weights),
        scales_(inverse_of(patch.position_levels)),
        constant_(scales_.matrix().normalized()),
        bulk_{.rows = double((scales_ > 0).count()) - 1,  // the constant map takes one
              .columns = double((patch.member_levels > 0).count()),
              .rows_as_one = samples_as_one(stack.map_lags),
              .columns_as_one = samples_as_one(stack.course_lags),
              .least_level = least_level,
              .most_level = most_level} {}

  Factors run() {
    if (bulk_.rows < 0 || bulk_.columns == 0)
      return {Floats::Constant(values_.rows(), 1, NAN), Floats::Constant(values_.cols(), 1, NAN)};
    Fitted maps;
    if (weights_.size()) {
      complete();
      maps = weighted_maps();
      // The engine is to shrink them, so the prior's share is taken out again.
      const Eigen::ArrayXXf shrunk =
          maps.deviations.array().square().rowwise() / map_priors().transpose();
      maps.values.array() *= 1 + shrunk.isFinite().select(shrunk, 0);
    } else {
      decompose(values_);
      values_.noalias() += constant_ * offsets_.transpose();
      maps = {found_.maps, Floats::Ones(found_.maps.rows(), found_.maps.cols())};
    }
    Factors factors;
    const FloatColumn followed = denoise_maps(maps);
    Fitted courses = fit_courses(maps.values, followed);
    factors.maps = with_constant(maps.values).array().colwise() *
                   (scales_ > 0).select(patch_.position_levels, float(NAN));
    factors.courses = denoised_courses(stack_, patch_, courses);
    return factors;
  }

 private:
  // Takes the constant map out of the matrix.
  void decompose(Floats& matrix) {
    offsets_.noalias() = matrix.transpose() * constant_;
    matrix.noalias() -= constant_ * offsets_.transpose();
    found_ = leading_components(matrix, bulk_);
  }

  Floats with_constant(const Floats& maps) const {
    Floats all(maps.rows(), maps.cols() + 1);
    all << constant_, maps;
    return all;
  }

  // Fills the gaps from the factors and finds those again. What is badly filled counts as noise, so
  // the strong components come first, and each round admits weaker ones.
  void complete() {
    const Eigen::VectorXf means = values_.cwiseProduct(weights_).rowwise().sum().array() /
                                  weights_.rowwise().sum().array().max(1e-12f);
    Floats filled = means.replicate(1, values_.cols());
    filled.array().rowwise() *= (patch_.member_levels > 0).cast<float>().transpose();
    // What was filled has no noise, so the fullest row and column set how far that reaches.
    const double observed = (std::sqrt(weights_.rowwise().sum().maxCoeff()) +
                             std::sqrt(weights_.colwise().sum().maxCoeff())) /
                            (std::sqrt(bulk_.columns) + std::sqrt(bulk_.rows));
    bulk_.least_level = observed, bulk_.most_level = INFINITY;
    bulk_.most_even_level = most_level * observed;
    for (int round = 1, is_last = false;; ++round) {
      const Index rank = found_.maps.cols();
      const double level = round > 1 ? found_.level : INFINITY;
      filled += weights_.cwiseProduct(values_ - filled);
      // A component that has filled gaps has grown by what it filled, even if it is noise.
      if (is_last) {
        bulk_.least_level = 1 / observed, bulk_.most_level = most_level / observed;
        bulk_.most_even_level = INFINITY;
      }
      decompose(filled);
      if (is_last) break;
      const bool is_settled = found_.maps.cols() == rank && found_.level > (1 - settled) * level;
      is_last = is_settled || round + 1 == most_rounds;
      const Floats maps = weighted_maps().values;
      filled.noalias() = with_constant(maps) * fit_courses(maps, {}).values.transpose();
    }
  }

  FloatColumn map_priors() const { return mean_squares(found_.maps); }

  Fitted weighted_maps() const {
    Floats products = Floats::Zero(values_.rows(), found_.courses.cols());
    for (Index first = 0, count; first < values_.cols(); first += count) {
      count = std::min<Index>(values_.cols() - first, weighted_at_once);
      const Floats rest = weights_.middleCols(first, count)
                              .cwiseProduct(values_.middleCols(first, count) -
                                            constant_ * offsets_.segment(first, count).transpose());
      products.noalias() += rest * found_.courses.middleRows(first, count);
    }
    return regress(found_.courses, products, map_priors(), weights_);
  }

  // Of the noise that the patch shows, where that is less than was stated.
  float variance() const {
    return weights_.size() ? 1 : float(std::min(found_.level * found_.level, 1.0));
  }

  // Returns how much of each one's product with the noisy map is noise that it has followed.
  FloatColumn denoise_maps(Fitted& maps) const {
    const Index rank = maps.values.cols();
    const FloatColumn& levels = patch_.position_levels;
    // Over the levels the noise is even, which costs the engine a third. The maps are as smooth
    // there, unless the levels are a sigma map's.
    const bool is_evened = !stack_.block.noise.profile.data;
    const FloatColumn units = is_evened ? FloatColumn((levels > 0).cast<float>()) : levels;
    const Extents members(1, stack_.members);
    for (Index k = 0; k < rank; ++k)
      maps.deviations.col(k) *=
          found_.excess[k] *
          std::sqrt(colour_along(found_.courses.col(k), members, stack_.course_lags));
    maps.deviations.array().colwise() *=
        (levels > 0).select(FloatColumn::Ones(levels.size()), float(INFINITY));
    Floats estimate = maps.values.array().colwise() * units;
    denoise_columns(stack_.plan.maps, stack_.positions, estimate,
                    {.levels = maps.deviations.array().colwise() * units, .lags = stack_.map_lags});
    estimate = estimate.array().isNaN().select(0, estimate.array().colwise() * inverse_of(units));

    // Stein: what an estimate removes, times the data, is the noise less the part that it followed.
    FloatColumn followed(rank);
    for (Index k = 0; k < rank; ++k) {
      const auto noisy = maps.values.col(k).array(), deviations = maps.deviations.col(k).array();
      const auto each =
          variance() * deviations.square() - noisy * (noisy - estimate.col(k).array());
      followed[k] =
          std::max((deviations < float(INFINITY)).select(each, 0).sum(), 0.0f) / found_.excess[k];
    }
    maps.values = estimate - constant_ * (constant_.transpose() * estimate);
    return followed;
  }

  // By regression on maps that are known better than the singular vectors were. Leaving out the
  // noise that those have followed is what shrinks the singular values.
  Fitted fit_courses(const Floats& maps, const FloatColumn& followed) const {
    const Floats basis = with_constant(maps);
    const Index rank = maps.cols();
    Floats products(values_.cols(), rank + 1);
    if (!weights_.size()) products.noalias() = values_.transpose() * basis;
    for (Index first = 0, count; first < weights_.cols(); first += count) {
      count = std::min<Index>(values_.cols() - first, weighted_at_once);
      const Floats weighted =
          weights_.middleCols(first, count).cwiseProduct(values_.middleCols(first, count));
      products.middleRows(first, count).noalias() = weighted.transpose() * basis;
    }
    if (followed.size()) {
      Floats noise = found_.courses * followed.matrix().asDiagonal();
      if (weights_.size())
        noise.array().colwise() *=
            weights_.colwise().sum().transpose().array() / float(bulk_.rows + 1);
      products.rightCols(rank) -= noise;
    }
    // A component's course has a sum of squares of about 1. That is the prior of each entry, unless
    // gaps leave some of them to it. The offsets have none.
    const float prior = weights_.size() ? (followed.size() ? 9 : 1) / float(bulk_.columns) : 1;
    FloatColumn priors = FloatColumn::Constant(rank + 1, prior);
    priors[0] = 1e12f;
    Fitted courses = regress(basis, products, priors, weights_.transpose());
    if (!weights_.size()) flatten_mixtures(patch_, basis, variance(), courses.values);
    for (Index k = 0; k <= rank; ++k)
      courses.deviations.col(k) *=
          std::sqrt(colour_along(basis.col(k), stack_.positions, stack_.map_lags));
    return courses;
  }

  const Stack& stack_;
  const StackPatch& patch_;
  Floats& values_;
  const Floats& weights_;
  const FloatColumn scales_;
  const Eigen::VectorXf constant_;  // the constant map over the levels, of length 1
  Bulk bulk_;
  Eigen::VectorXf offsets_;  // its course
  Components found_;
};

}  // namespace

Factors low_rank(const Stack& stack, StackPatch& patch) { return Factoriser(stack, patch).run(); }

}  // namespace besovfit
