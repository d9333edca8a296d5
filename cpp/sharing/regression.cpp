#include "sharing/regression.hpp"

#include <cmath>

namespace besovfit {
namespace {

using Eigen::ArrayXd, Eigen::ArrayXXd, Eigen::Index;

// Of a diagonal entry: the rounding of sums in single precision.
constexpr double jitter = 1e-6;
// A value is unknown if the data take less than this share off its prior variance.
constexpr double least_learnt = 0.1;

// The place of an entry of a lower triangle.
constexpr Index at(Index i, Index j) { return i * (i + 1) / 2 + j; }

// Each row of `matrices` is a positive definite matrix M. It becomes the triangle T for which
// M^-1 = T' T, so that all are worked on side by side.
void invert_roots(ArrayXXd& matrices, Index size) {
  const auto entry = [&](Index i, Index j) { return matrices.col(at(i, j)); };
  ArrayXd sum;
  for (Index i = 0; i < size; ++i) {
    // Row i of Cholesky's factor L, from the rows of T = L^-1 before it.
    for (Index j = i - 1; j >= 0; --j) {
      sum = entry(i, j) * entry(j, j);
      for (Index k = 0; k < j; ++k) sum += entry(i, k) * entry(j, k);
      entry(i, j) = sum;
    }
    sum = entry(i, i);
    for (Index j = 0; j < i; ++j) sum -= entry(i, j).square();
    entry(i, i) = sum.max(jitter * entry(i, i)).rsqrt();
    for (Index j = 0; j < i; ++j) {
      sum = entry(i, j) * entry(j, j);
      for (Index k = j + 1; k < i; ++k) sum += entry(i, k) * entry(k, j);
      entry(i, j) = -sum * entry(i, i);
    }
  }
}

}  // namespace

template <class Weights>
Fitted regress(const Floats& basis, const Floats& products, const FloatColumn& priors,
               const Weights& weights) {
  const Index size = basis.cols(), count = products.rows();
  ArrayXXd roots(std::max<Index>(weights.size() ? count : 1, 1), at(size, 0));
  for (Index i = 0; i < size; ++i) {
    const Floats pairs = basis.leftCols(i + 1).array().colwise() * basis.col(i).array();
    auto row = roots.middleCols(at(i, 0), i + 1);
    if (weights.size())
      row = (weights * pairs).template cast<double>();
    else
      row = pairs.cast<double>().colwise().sum();
    roots.col(at(i, i)) += 1.0 / priors[i];
  }
  invert_roots(roots, size);

  // Entry (i, j) of T for each regression, times a column.
  const auto times = [&](Index i, Index j, const auto& column, auto&& target) {
    if (weights.size())
      target += roots.col(at(i, j)) * column;
    else
      target += roots(0, at(i, j)) * column;
  };
  ArrayXXd halfway = ArrayXXd::Zero(count, size), values = halfway;
  ArrayXXd variances = ArrayXXd::Zero(roots.rows(), size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j)
      times(i, j, products.col(j).array().cast<double>(), halfway.col(i));
    for (Index j = 0; j <= i; ++j) {
      times(i, j, halfway.col(i), values.col(j));
      variances.col(j) += roots.col(at(i, j)).square();
    }
  }
  const ArrayXXd learnt = 1 - variances.rowwise() / priors.cast<double>().transpose();
  const Floats deviations =
      (learnt > least_learnt).select((variances / learnt).sqrt(), double(INFINITY)).cast<float>();
  return {values.cast<float>(), deviations.replicate(count / roots.rows(), 1)};
}

template Fitted regress(const Floats&, const Floats&, const FloatColumn&, const Floats&);
template Fitted regress(const Floats&, const Floats&, const FloatColumn&,
                        const Eigen::Transpose<const Floats>&);

}  // namespace besovfit
