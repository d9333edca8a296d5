#include "denoise/plan/smooth_model.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>
#include <numbers>

namespace besovfit {
namespace {

using Eigen::ArrayXd, Eigen::MatrixXd;
constexpr int terms = SmoothLevel::terms, line = SmoothLevel::line, cubic = SmoothLevel::cubic,
              curved = SmoothLevel::curved, sizes = SmoothLevel::sizes;

using Terms = Eigen::Matrix<double, terms, 1>;

// The covariances' deviations, as shares of the signal. Shorter ones took steps under heavy noise
// for smooth. The modes that are left out have under 1e-9 of the first one's variance.
struct Covariance {
  double length;
  int modes;
};
constexpr Covariance covariances[] = {{0.125, 16}, {0.23, 14}, {0.45, 10}, {1.2, 7}};
// Round a circle they are this many times as long, so that the shortest follows six waves.
constexpr double periodic_length = 0.6;
// The sizes run through this range.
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
Terms terms_at(double t, int derivative) {
  Terms values = Terms::Zero();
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
Terms periodic_terms_at(double t, int derivative) {
  Terms values = Terms::Zero();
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
  auto means = MatrixXd::Map(table.data(), terms, n);
  for (Index i = 0; i < n; ++i)
    for (const auto& [site, weight] : cells.nodes(i))
      means.col(i) += weight * std::pow(span, -derivative) * at((site - first) / span, derivative);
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

// `in_basis` takes the curved terms to those of the orthonormal basis. Any rotation of the modes
// gives the same process, so they take the one that leaves the most zeros.
SmoothLevel::Length length_of(const MatrixXd& factor, const MatrixXd& in_basis) {
  const MatrixXd seen = in_basis * factor;
  const MatrixXd turn =
      MatrixXd(seen.colwise().reverse().transpose()).householderQr().householderQ();
  SmoothLevel::Length length{int(factor.cols()), {}, {}};
  MatrixXd::Map(length.in_terms[0], curved, length.modes) = factor * turn / seen.norm();
  MatrixXd::Map(length.in_basis[0], curved, length.modes) = seen * turn / seen.norm();
  return length;
}

void add_rough_processes(SmoothLevel& level) {
  const Index n = Index(level.shares.size());
  level.rest_gains.resize(n + 1), level.rough_prices.resize(n + 1);
  int process = 0;
  for (const auto& [power, highest_cut] : roughnesses) {
    for (const double cut : geometric_series(lowest_cut, highest_cut)) {
      const auto variance_at = [&](double frequency) {
        const double square = (cut / frequency) * (cut / frequency);
        return power == 2 ? square : square * square;
      };
      double price = 0;
      for (Index observed = line + 1; observed <= std::max<Index>(n, terms); ++observed) {
        if (const Index k = observed - 1; k < terms) {
          const double variance = variance_at(double(k) - 0.5);
          level.rough_gains[k - line][process] = variance / (1 + variance);
          price += std::log1p(variance);
        }
        if (observed > n) continue;
        // What the basis leaves counts as of one frequency.
        const double others = double(std::max<Index>(observed - terms, 0));
        const double variance = variance_at(std::sqrt(terms * (terms + others)));
        level.rest_gains[observed][process] = variance / (1 + variance);
        level.rough_prices[observed][process] = price + others * std::log1p(variance);
      }
      ++process;
    }
  }
}

}  // namespace

SmoothLevel::SmoothLevel(int level, const Cells& cells, int derivative, double period,
                         double cells_in_a_turn)
    : level(level),
      is_periodic(period > 0),
      values(cell_means(cells, 0, period)),
      derivatives(derivative ? cell_means(cells, derivative, period) : std::vector<double>()),
      basis(values.size()),
      shares(middle_shares(cells.size(), is_periodic ? cells_in_a_turn : double(cells.size()))) {
  const Index n = cells.size();
  MatrixXd design = MatrixXd::Zero(std::max<Index>(n + is_periodic, terms), terms);
  design.topRows(n) = MatrixXd::Map(values.data(), terms, n).transpose();
  if (is_periodic) design(n, 1) = 1;  // as if the slope had been seen to be zero
  const auto qr = design.householderQr();
  const MatrixXd q = qr.householderQ() * MatrixXd::Identity(design.rows(), terms);
  const MatrixXd r = qr.matrixQR().topRows(terms).triangularView<Eigen::Upper>();
  auto orthonormal = MatrixXd::Map(basis.data(), terms, n);
  orthonormal = q.topRows(n).transpose();
  if (is_periodic) orthonormal.row(1).setZero();

  static const std::array factors{factor_of(covariances[0]), factor_of(covariances[1]),
                                  factor_of(covariances[2]), factor_of(covariances[3])};
  for (int k = 0; k < lengths; ++k)
    smooth[k] = length_of(is_periodic ? periodic_factor_of(covariances[k]) : factors[k],
                          r.bottomRightCorner(curved, curved));
  ArrayXd::Map(variances.data(), sizes) = geometric_series(least_size, most_size);
  add_rough_processes(*this);
}

}  // namespace besovfit
