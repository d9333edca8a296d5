#include "scattered/likelihood.hpp"

namespace besovfit::scattered {
namespace {

constexpr int lanes = lane_count<double>;

// No node's variance is below this share of the mean square, so that with the largest variance of
// a process the rounding of K stays well below the identity beside it.
constexpr double least_share = 1e-10;

// The variances that are tried, over the nodes' mean square. A smooth process may need a large one.
constexpr double weakest = 1.0 / 128, strongest = 256;
// Degrees of freedom that an unknown noise lacks. In the choice they stand for the mean, and for a
// prior that keeps off zero. In the estimate they make it unbiased on pure noise, to 2%.
constexpr double lost_in_choice = 1.5, lost_in_estimate = 3;
constexpr double tie = 1e-6;  // costs that differ by rounding must not decide

// A sum of logarithms of numbers from one up, as their product with the exponent held apart.
struct LogSum {
  Doubles product = broadcast(1.0);
  Bits exponent{};

  BESOVFIT_INLINE void add(Doubles x) {
    const Bits bits = std::bit_cast<Bits>(product * x), gained = (bits >> 52) - 1023;
    exponent += gained, product = std::bit_cast<Doubles>(bits - (gained << 52));
  }
  double operator[](int lane) const {
    return std::log(product[lane]) + std::numbers::ln2 * double(std::int64_t(exponent[lane]));
  }
};

}  // namespace

void Likelihood::assign(std::span<const Node> nodes, bool noise_is_known) {
  nodes_ = nodes, size_ = Index(nodes.size()), noise_is_known_ = noise_is_known;
  double square = 0, weighted_square = 0, precision = 0;
  for (const Node& node : nodes) square += node.value * node.value / double(size_);
  scales_.clear();
  for (const Node& node : nodes) {
    const double weight = 1 / (node.variance + noise_is_known * least_share * square);
    scales_.push_back(std::sqrt(weight));
    weighted_square += weight * node.value * node.value, precision += weight;
  }
  double low = weighted_square / precision * weakest, high = square * strongest;
  if (!noise_is_known) low = 0.1 / precision, high = 10 / least_share / precision;
  const double ratio = low > 0 ? std::pow(high / low, 1.0 / (variance_count - 1)) : 0;
  for (double& variance : variances_) variance = low, low *= ratio;
  matrix_.reserve(size_ * (size_ + 1) / 2);
  below_.reserve(size_), scores_.reserve(size_), work_.reserve((most_axes + 1) * size_);
}

double Likelihood::cost_of_noise_alone() const {
  double sum = 0;
  for (Index i = 0; i < size_; ++i) sum += std::pow(nodes_[i].value * scales_[i], 2);
  return sum;
}

void Likelihood::fill(std::span<const Kernel> kernels) {
  Correlations correlation;
  Doubles *const scales = work_.data(), *const x = scales + size_;
  for (int lane = 0; lane < lanes; ++lane) {
    const Kernel& kernel = kernels[lane % kernels.size()];
    correlation.set(lane, kernel.family);
    for (Index i = 0; i < size_; ++i) {
      const Place mapped = kernel.mapped(nodes_[i].position);
      scales[i][lane] = scales_[i] * kernel.envelope(nodes_[i].position);
      for (int a = 0; a < most_axes; ++a) x[most_axes * i + a][lane] = mapped[a];
    }
  }
  for (Index i = 0; i < size_; ++i) {
    Doubles* const entries = row(i);
    for (Index j = 0; j <= i; ++j) {
      Doubles square{};
      for (int a = 0; a < most_axes; ++a) {
        const Doubles step = x[most_axes * i + a] - x[most_axes * j + a];
        square += step * step;
      }
      entries[j] = correlation(square) * (scales[i] * scales[j]);
    }
    scores_.data()[i] = broadcast(nodes_[i].value * scales_[i]);
  }
}

// Turns row i into the v of the reflection I - v v' that clears it, and reflects the scores.
// Gives what is left of the row, beside the diagonal.
Doubles Likelihood::reflect(Index i) {
  Doubles *const v = row(i), *const z = scores_.data(), square{}, along{};
  for (Index j = 0; j < i; ++j) square += v[j] * v[j];
  const Doubles norm = v[i - 1] < 0 ? -root(square) : root(square);
  v[i - 1] += norm;
  const Doubles scale = square > 0 ? 1 / root(norm * v[i - 1]) : 0;
  for (Index j = 0; j < i; ++j) v[j] *= scale, along += v[j] * z[j];
  for (Index j = 0; j < i; ++j) z[j] -= along * v[j];
  return -norm;
}

// Householder's method from the last row up. A reflection takes u w' + w u' from the matrix, and
// the same sweep multiplies that by the next one's v, two rows at a time.
void Likelihood::reduce() {
  Doubles *w = work_.data(), *next = w + size_;
  std::fill_n(w, size_, Doubles{});
  const Doubles* u = w;
  for (Index i = size_ - 1;; --i) {
    Doubles* const v = row(i);
    for (Index j = 0; j <= i; ++j) v[j] -= u[i] * w[j] + w[i] * u[j];
    if (i == 0) return;
    below_.data()[i] = reflect(i);
    if (i % 2) {
      row(0)[0] -= 2 * u[0] * w[0];
      next[0] = row(0)[0] * v[0];
    }
    for (Index r = i % 2, s = r + 1; r < i; r += 2, s += 2) {
      Doubles *const upper = row(r), *const lower = row(s), upper_sum{}, lower_sum{};
      const Doubles ur = u[r], wr = w[r], vr = v[r], us = u[s], ws = w[s], vs = v[s];
      for (Index j = 0; j < r; ++j) {
        const Doubles uj = u[j], wj = w[j], vj = v[j];
        const Doubles a = upper[j] - ur * wj - wr * uj, b = lower[j] - us * wj - ws * uj;
        upper[j] = a, lower[j] = b;
        upper_sum += a * vj, lower_sum += b * vj, next[j] = next[j] + a * vr + b * vs;
      }
      upper[r] -= 2 * ur * wr, lower[r] -= us * wr + ws * ur, lower[s] -= 2 * us * ws;
      next[r] = upper_sum + upper[r] * vr + lower[r] * vs;
      next[s] = lower_sum + lower[r] * vr + lower[s] * vs;
    }
    Doubles along{};
    for (Index j = 0; j < i; ++j) along += next[j] * v[j];
    for (Index j = 0; j < i; ++j) next[j] -= 0.5 * along * v[j];
    u = v, std::swap(w, next);
  }
}

// By the factorisation L D L' of I + a T, whose pivots are at least one but for rounding.
// `square` becomes z' (I + a K)^-1 z.
Doubles Likelihood::cost(double variance, Doubles& square) const {
  LogSum determinant;
  Doubles inverse{}, score{}, costs;
  square = Doubles{};
  for (Index i = 0; i < size_; ++i) {
    const Doubles below = i ? variance * below_.data()[i] : Doubles{}, factor = below * inverse;
    const Doubles pivot = larger(1 + variance * row(i)[i] - factor * below, broadcast(0.5));
    score = scores_.data()[i] - factor * score, inverse = 1 / pivot;
    square += score * score * inverse, determinant.add(pivot);
  }
  for (int lane = 0; lane < lanes; ++lane) {
    const double misfit =
        noise_is_known_ ? square[lane] : (double(size_) - lost_in_choice) * std::log(square[lane]);
    costs[lane] = misfit + determinant[lane];
  }
  return costs;
}

std::vector<double> Likelihood::solve(int lane, double variance) const {
  std::vector<double> x(size_), factors(size_);
  double inverse = 0, score = 0;
  for (Index i = 0; i < size_; ++i) {
    const double below = i ? variance * below_.data()[i][lane] : 0;
    factors[i] = below * inverse;
    inverse = 1 / std::max(1 + variance * row(i)[i][lane] - factors[i] * below, 0.5);
    score = scores_.data()[i][lane] - factors[i] * score, x[i] = score * inverse;
  }
  for (Index i = size_ - 2; i >= 0; --i) x[i] -= factors[i + 1] * x[i + 1];
  for (Index i = 1; i < size_; ++i) {
    double along = 0;
    for (Index j = 0; j < i; ++j) along += row(i)[j][lane] * x[j];
    for (Index j = 0; j < i; ++j) x[j] -= along * row(i)[j][lane];
  }
  for (Index i = 0; i < size_; ++i) x[i] *= variance * scales_[i];
  return x;
}

void Likelihood::improve(Process& best, std::span<const Kernel> kernels, double price) {
  for (std::size_t first = 0; first < kernels.size(); first += lanes) {
    const auto some = kernels.subspan(first, std::min<std::size_t>(lanes, kernels.size() - first));
    fill(some);
    reduce();
    Doubles least = broadcast<double>(INFINITY), chosen{}, chosen_square{}, square;
    for (const double variance : variances_) {
      const Doubles costs = cost(variance, square);
      const auto is_better = costs < least;
      least = is_better ? costs : least, chosen = is_better ? variance : chosen;
      chosen_square = is_better ? square : chosen_square;
    }
    int winner = -1;
    for (int lane = 0; lane < int(some.size()); ++lane)
      if (least[lane] + price < best.cost - tie) winner = lane, best.cost = least[lane] + price;
    if (winner < 0) continue;
    best.kernel = some[winner], best.coefficients = solve(winner, chosen[winner]);
    if (!noise_is_known_) best.noise = chosen_square[winner] / (double(size_) - lost_in_estimate);
  }
}

}  // namespace besovfit::scattered
