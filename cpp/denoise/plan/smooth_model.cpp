#include "denoise/plan/smooth_model.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>
#include <numbers>

namespace besovfit {
namespace {

using Eigen::ArrayXd, Eigen::MatrixXd;
constexpr int terms = SmoothModel::terms, line = SmoothModel::line, cubic = SmoothModel::cubic,
              curved = SmoothModel::curved, sizes = SmoothModel::sizes,
              most_modes = SmoothModel::most_modes;

// The covariances' deviations, as shares of the signal. Shorter ones took steps under heavy noise
// for smooth. The modes that are left out have under 1e-9 of the first one's variance.
struct Covariance {
  double length;
  int modes;
};
constexpr Covariance covariances[] = {{0.125, 16}, {0.23, 14}, {0.45, 10}, {1.2, 7}};
// The variance of the largest curved mode over the noise's runs through this range.
constexpr double least_size = 5, most_size = 1e9;

// Term k of the orthonormal basis has about k - 1/2 half waves. A rough process gives it the
// variance (cut / that)^power: 2 for a signal with jumps, and 4 for one with kinks. The cuts go on
// until the first curved term is some thousand times the noise.
struct Roughness {
  int power;
  double highest_cut;
};
constexpr Roughness roughnesses[] = {{2, 6000}, {4, 190}};
constexpr double lowest_cut = 1.5;

ArrayXd geometric_series(double first, double last) {
  return ArrayXd::LinSpaced(sizes, std::log(first), std::log(last)).exp();
}

// A derivative of the terms at t, which runs from 0 to 1. The powers take up what a function does
// at the ends, so that its cosines fall off quickly, and do not swing there as higher powers would.
Eigen::Matrix<double, 1, terms> terms_at(double t, int derivative) {
  Eigen::Matrix<double, 1, terms> values = Eigen::Matrix<double, 1, terms>::Zero();
  for (int j = derivative; j <= cubic; ++j)
    values[j] = std::pow(t - 0.5, j - derivative) / std::tgamma(j - derivative + 1);
  for (int j = cubic + 1; j < terms; ++j) {
    const double frequency = std::numbers::pi * (j - cubic);
    values[j] = std::pow(frequency, derivative) *
                std::cos(frequency * t + derivative * std::numbers::pi / 2);
  }
  return values;
}

// (curved term, mode): the coefficients of a smooth process are this times unit normal numbers.
MatrixXd factor_of(const Covariance& covariance) {
  constexpr int nodes = 2 * terms;
  const ArrayXd t = ArrayXd::LinSpaced(nodes, 0, 1);
  MatrixXd design(nodes, terms), between(nodes, nodes);
  for (int i = 0; i < nodes; ++i) {
    design.row(i) = terms_at(t[i], 0);
    between.col(i) = (-((t - t[i]) / covariance.length).square() / 2).exp();
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(between);
  const MatrixXd modes =
      solver.eigenvectors() * solver.eigenvalues().cwiseAbs().cwiseSqrt().asDiagonal();
  const MatrixXd coefficients = design.householderQr().solve(modes);
  return coefficients.bottomRightCorner(curved, covariance.modes);
}

template <class Table>
Eigen::Map<MatrixXd> zeroed(Table& table, Index rows) {
  table.fill(0);
  return {table.data(), rows, Index(table.size()) / rows};
}

// `in_basis` takes the curved terms to the curved part of the orthonormal basis.
void add_length(const MatrixXd& factor, const MatrixXd& in_basis, SmoothModel::Length& length) {
  const Index modes = factor.cols();
  const MatrixXd seen = in_basis * factor;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(seen.transpose() * seen);
  const double largest = solver.eigenvalues()[modes - 1];
  const ArrayXd shares = solver.eigenvalues().array().max(0.0) / largest;
  const MatrixXd turn = solver.eigenvectors() / std::sqrt(largest);
  zeroed(length.to_modes, most_modes).topRows(modes) = (seen * turn).transpose();
  zeroed(length.to_terms, curved).leftCols(modes) = factor * turn;
  // A mode comes times the root of its share, and goes back so. These are Wiener's gains over it.
  auto gains = zeroed(length.gains, sizes);
  static const ArrayXd series = geometric_series(least_size, most_size);
  for (int k = 0; k < sizes; ++k) {
    const ArrayXd variances = 1 + series[k] * shares;
    gains.row(k).head(modes) = series[k] / variances;
    length.prices[k] = std::log(variances.prod());
  }
}

void add_rough_processes(SmoothModel& model) {
  // What the basis leaves counts as of one frequency. With few samples, its last terms are empty.
  const double others = std::max(model.observed - terms, 0.0);
  auto gains = zeroed(model.rough_gains, SmoothModel::rough_processes);
  int process = 0;
  for (const auto& [power, highest_cut] : roughnesses) {
    for (const double cut : geometric_series(lowest_cut, highest_cut)) {
      const auto variance_at = [&](double frequency) {
        const double square = (cut / frequency) * (cut / frequency);
        return power == 2 ? square : square * square;
      };
      double product = 1;
      for (int k = line; k < std::min<double>(terms, model.observed); ++k) {
        const double variance = variance_at(k - 0.5);
        gains(process, k - line) = variance / (1 + variance), product *= 1 + variance;
      }
      const double variance = variance_at(std::sqrt(terms * (terms + others)));
      gains(process, curved) = variance / (1 + variance);
      model.rough_prices[process++] = std::log(product) + others * std::log1p(variance);
    }
  }
}

}  // namespace

std::vector<double> smooth_terms(const Cells& cells, int derivative) {
  const Index n = cells.size();
  const double first = cells.nodes(0)[0].site, span = cells.nodes(n - 1)[1].site - first;
  std::vector<double> table(n * terms);
  auto means = MatrixXd::Map(table.data(), n, terms);
  for (Index i = 0; i < n; ++i)
    for (const auto& [site, weight] : cells.nodes(i))
      means.row(i) +=
          weight * std::pow(span, -derivative) * terms_at((site - first) / span, derivative);
  return table;
}

SmoothModel::SmoothModel(std::span<const double> values, std::span<const double> precisions)
    : basis(values.size()) {
  const Index n = Index(precisions.size());
  const auto design = MatrixXd::Map(values.data(), n, terms);
  const auto precision = Eigen::VectorXd::Map(precisions.data(), n);
  observed = double((precision.array() > 0).count());

  MatrixXd weighted = MatrixXd::Zero(std::max<Index>(n, terms), terms);
  weighted.topRows(n) = precision.cwiseSqrt().asDiagonal() * design;
  const auto qr = weighted.householderQr();
  const MatrixXd q = qr.householderQ() * MatrixXd::Identity(weighted.rows(), terms);
  const MatrixXd r = qr.matrixQR().topRows(terms).triangularView<Eigen::Upper>();
  MatrixXd::Map(basis.data(), terms, n) = q.topRows(n).transpose();

  const MatrixXd to_cubic = r.topLeftCorner(cubic, cubic)
                                .triangularView<Eigen::Upper>()
                                .solve(MatrixXd::Identity(cubic, cubic));
  const MatrixXd to_own = to_cubic.topLeftCorner(line, line);
  zeroed(to_line, line) << to_own, -to_own * r.topRightCorner(line, curved);
  leverage = (design.leftCols(cubic) * to_cubic).rowwise().squaredNorm().maxCoeff() *
             precision.sum() / observed;

  static const std::array factors{factor_of(covariances[0]), factor_of(covariances[1]),
                                  factor_of(covariances[2]), factor_of(covariances[3])};
  for (int k = 0; k < lengths; ++k)
    add_length(factors[k], r.bottomRightCorner(curved, curved), smooth[k]);
  add_rough_processes(*this);
}

SmoothLevel::SmoothLevel(int level, const Cells& cells, int derivative)
    : level(level),
      values(smooth_terms(cells, 0)),
      derivatives(derivative ? smooth_terms(cells, derivative) : std::vector<double>()),
      unweighted(values, std::vector<double>(cells.size(), 1)) {}

}  // namespace besovfit
