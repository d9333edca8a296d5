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
// Round a circle they are this many times as long, so that the shortest follows six waves.
constexpr double periodic_length = 0.6;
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

// The same for a period of 1.
Eigen::Matrix<double, 1, terms> periodic_terms_at(double t, int derivative) {
  Eigen::Matrix<double, 1, terms> values = Eigen::Matrix<double, 1, terms>::Zero();
  values[0] = derivative == 0;
  for (int j = line; j < terms; ++j) {
    const double frequency = 2 * std::numbers::pi * (j / 2);
    values[j] = std::pow(frequency, derivative) *
                std::cos(frequency * t + (derivative - j % 2) * std::numbers::pi / 2);
  }
  return values;
}

std::vector<double> cell_means(const Cells& cells, int derivative, double period) {
  const Index n = cells.size();
  const double first = cells.nodes(0)[0].site;
  const double span = period ? period : cells.nodes(n - 1)[1].site - first;
  const auto at = period ? periodic_terms_at : terms_at;
  std::vector<double> table(n * terms);
  auto means = MatrixXd::Map(table.data(), n, terms);
  for (Index i = 0; i < n; ++i)
    for (const auto& [site, weight] : cells.nodes(i))
      means.row(i) += weight * std::pow(span, -derivative) * at((site - first) / span, derivative);
  return table;
}

// Of each cell, the share that is among the middle `length` of them.
std::vector<double> middle_shares(Index count, double length) {
  std::vector<double> shares;
  const double low = (double(count) - length) / 2;
  for (double i = 0; i < double(count); ++i)
    shares.push_back(std::max(std::min(i + 1, low + length) - std::max(i, low), 0.0));
  return shares;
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

// Round a circle the modes are the terms, and their variances are the covariance's spectrum.
MatrixXd periodic_factor_of(const Covariance& covariance) {
  MatrixXd factor = MatrixXd::Zero(curved, covariance.modes);
  for (int j = 0; j < covariance.modes; ++j)
    factor(j, j) = std::exp(
        -std::pow(std::numbers::pi * (j / 2 + 1) * covariance.length * periodic_length, 2));
  return factor;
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

SmoothModel::SmoothModel(std::span<const double> values, std::span<const double> precisions,
                         bool is_periodic)
    : basis(values.size()) {
  const Index n = Index(precisions.size());
  const auto design = MatrixXd::Map(values.data(), n, terms);
  const auto precision = Eigen::VectorXd::Map(precisions.data(), n);
  observed = double((precision.array() > 0).count());

  MatrixXd weighted = MatrixXd::Zero(std::max<Index>(n + is_periodic, terms), terms);
  weighted.topRows(n) = precision.cwiseSqrt().asDiagonal() * design;
  if (is_periodic) weighted(n, 1) = 1;  // as if the slope had been seen to be zero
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
    add_length(is_periodic ? periodic_factor_of(covariances[k]) : factors[k],
               r.bottomRightCorner(curved, curved), smooth[k]);
  add_rough_processes(*this);
}

SmoothLevel::SmoothLevel(int level, const Cells& cells, int derivative, double period,
                         double cells_in_a_turn)
    : level(level),
      is_periodic(period > 0),
      values(cell_means(cells, 0, period)),
      derivatives(derivative ? cell_means(cells, derivative, period) : std::vector<double>()),
      shares(middle_shares(cells.size(), is_periodic ? cells_in_a_turn : double(cells.size()))),
      unweighted(values, shares, is_periodic) {}

}  // namespace besovfit
