#include "denoise/run/processes.hpp"

#include <Eigen/Core>

namespace besovfit {
namespace {

using V = Processes::V;
constexpr int width = lane_count<double>, terms = Processes::terms, sizes = Processes::sizes;
constexpr int smooth_processes = Processes::lengths * sizes,
              all_processes = smooth_processes + Processes::rough_processes;

// A term of which those before it leave less than this share is lost in their rounding.
constexpr double least_pivot = 1e-13;
constexpr double tiny = 1e-280;  // keeps a divisor from zero

template <int Count>
auto as_array(V* values) {
  return Eigen::Array<double, Count * width, 1>::Map(reinterpret_cast<double*>(values));
}

BESOVFIT_INLINE V dot(const V* a, const V* b, int count) {
  V even{}, odd{};
  int i = 0;
  for (; i + 1 < count; i += 2) even += a[i] * b[i], odd += a[i + 1] * b[i + 1];
  return (i < count ? even + a[i] * b[i] : even) + odd;
}

// By I - u u^T, where u has a square of 2, or is zero.
BESOVFIT_INLINE void reflect(const V* u, V* values, int count) {
  const V along = dot(u, values, count);
  for (int i = 0; i < count; ++i) values[i] -= along * u[i];
}

// sums[j] = the sum over the samples of weight(sample) * basis(sample, first + j). Ten sums fit in
// the registers.
constexpr int together = terms / 2;
template <class Weight>
BESOVFIT_INLINE void project(const std::vector<double>& basis, int first, Weight weight, V* sums) {
  V own[together] = {};
  for (std::size_t i = 0; i * terms < basis.size(); ++i) {
    const V factor = weight(i);
    BESOVFIT_UNROLL
    for (int j = 0; j < together; ++j) own[j] += factor * basis[i * terms + first + j];
  }
  std::copy_n(own, together, sums + first);
}

}  // namespace

void Processes::orthonormalise() {
  const std::vector<double>& basis = plan_->basis;
  for (int k = 0; k < terms; ++k) {
    const auto weight = [&](std::size_t i) { return precisions_[i] * basis[i * terms + k]; };
    for (int first = 0; first <= k; first += together) project(basis, first, weight, lower_[k]);
  }
  for (int k = 0; k < terms; ++k) {
    const V pivot = lower_[k][k] - dot(lower_[k], lower_[k], k);
    const auto counts =
        (pivot > least_pivot * lower_[k][k]) & (observed_ + double(plan_->is_periodic) > double(k));
    inverse_diagonal_[k] = counts ? 1 / square_root(larger(pivot, broadcast(tiny))) : 0;
    lower_[k][k] = pivot * inverse_diagonal_[k];
    for (int j = k + 1; j < terms; ++j)
      lower_[j][k] = (lower_[j][k] - dot(lower_[j], lower_[k], k)) * inverse_diagonal_[k];
  }
}

// From the products with the first terms of the basis, to the parts along the orthonormal ones.
BESOVFIT_INLINE void Processes::orthonormal_parts(V* products, int count) const {
  for (int k = 0; k < count; ++k)
    products[k] = (products[k] - dot(lower_[k], products, k)) * inverse_diagonal_[k];
}

void Processes::find_leverage() {
  constexpr int cubic = SmoothLevel::cubic;
  V most{}, total{};
  for (std::size_t i = 0; i < plan_->shares.size(); ++i) {
    V parts[cubic];
    for (int k = 0; k < cubic; ++k) parts[k] = broadcast(plan_->basis[i * terms + k]);
    orthonormal_parts(parts, cubic);
    most = larger(most, dot(parts, parts, cubic)), total += precisions_[i];
  }
  // Samples that do not determine a cubic leave it any value.
  leverage_ = inverse_diagonal_[cubic - 1] > 0 ? most * total / observed_ : INFINITY;
}

void Processes::factorise(int k) {
  const SmoothLevel::Length& planned = plan_->smooth[k];
  Length& length = lengths_[k];
  const int modes = length.modes = planned.modes;
  V products[most_modes][most_modes], squares{};  // S, on and below its diagonal
  for (int j = 0; j < modes; ++j) {
    V* const seen = length.seen[j];
    const int count = curved - j;
    for (int r = 0; r < count; ++r) {
      const V* const row = lower_[line + r] + line;
      const double part = planned.in_basis[j][r];
      for (int i = 0; i < r; ++i) seen[i] += part * row[i];
      seen[r] = part * row[r];
    }
    for (int i = 0; i <= j; ++i) {
      const V product = products[j][i] = dot(length.seen[i], seen, count);
      squares += (i < j ? 2.0 : 1.0) * product * product;
    }
  }

  // Householder's steps, each of which clears a column below the entry beside the diagonal.
  for (int j = 0; j + 1 < modes; ++j) {
    const int count = modes - j - 1;
    V *const u = length.reflections[j], column[most_modes], turned[most_modes];
    for (int i = 0; i < count; ++i) column[i] = products[j + 1 + i][j];
    const V square = dot(column, column, count), size = square_root(square);
    length.beside[j] = column[0] < 0 ? size : -size;
    const V scale = 1 / square_root(square - length.beside[j] * column[0] + tiny);
    for (int i = 0; i < count; ++i) u[i] = column[i] * scale;
    u[0] -= length.beside[j] * scale;
    for (int i = 0; i < count; ++i) {
      const V* const row = products[j + 1 + i] + j + 1;
      V sum = row[i] * u[i];
      for (int c = 0; c < i; ++c) sum += row[c] * u[c], turned[c] += row[c] * u[i];
      turned[i] = sum;
    }
    const V along = dot(turned, u, count) / 2;
    for (int i = 0; i < count; ++i) turned[i] -= along * u[i];
    for (int i = 0; i < count; ++i) {
      V* const row = products[j + 1 + i] + j + 1;
      const V own_u = u[i], own_turned = turned[i];
      for (int c = 0; c <= i; ++c) row[c] = row[c] - own_u * turned[c] - own_turned * u[c];
    }
  }

  // The price is the logarithm of the determinant of 1 + variance * S.
  const V norm = square_root(squares + tiny), per_norm = 1 / norm;
  V* const determinants = prices_ + k * sizes;
  V ridges[sizes];
  for (int s = 0; s < sizes; ++s)
    ridges[s] = norm * (1 / plan_->variances[s]), determinants[s] = broadcast(1.0);
  for (int j = 0; j < modes; ++j) {
    const V link = j > 0 ? length.beside[j - 1] * length.beside[j - 1] : V{};
    for (int s = 0; s < sizes; ++s) {
      const V before = j > 0 ? length.inverse_pivots[j - 1][s] : V{};
      const V pivot = products[j][j] + ridges[s] - link * before;
      length.inverse_pivots[j][s] = 1 / pivot;
      determinants[s] *= pivot * (per_norm * plan_->variances[s]);
    }
  }
}

void Processes::observe(const SmoothLevel& plan, const V* precisions) {
  plan_ = &plan, precisions_ = precisions, observed_ = V{};
  for (std::size_t i = 0; i < plan.shares.size(); ++i)
    observed_ += precisions[i] > 0 ? broadcast(1.0) : 0;
  orthonormalise();
  find_leverage();
  for (int k = 0; k < lengths; ++k) factorise(k);
  as_array<smooth_processes>(prices_) = as_array<smooth_processes>(prices_).log();
  for (int lane = 0; lane < width; ++lane) {
    const Index count = Index(observed_[lane]);
    for (int p = 0; p < rough_processes; ++p) {
      prices_[smooth_processes + p][lane] = plan.rough_prices[count][p];
      rest_gains_[p][lane] = plan.rest_gains[count][p];
    }
  }
}

// For each size, b^T x.
void Processes::score(int k, const V* parts, V* scores) {
  Length& length = lengths_[k];
  const int modes = length.modes;
  V right[most_modes];
  for (int j = 0; j < modes; ++j) right[j] = dot(length.seen[j], parts + line, curved - j);
  for (int j = 0; j + 1 < modes; ++j) reflect(length.reflections[j], right + j + 1, modes - j - 1);
  constexpr int some = sizes / 2;
  for (int first = 0; first < sizes; first += some) {
    V sums[some] = {}, scaled[some] = {};
    for (int j = 0; j < modes; ++j) {
      const V link = j > 0 ? length.beside[j - 1] : V{};
      BESOVFIT_UNROLL
      for (int s = 0; s < some; ++s) {
        const V solved = length.solved[j][first + s] = right[j] - link * scaled[s];
        scaled[s] = solved * length.inverse_pivots[j][first + s];
        sums[s] += solved * scaled[s];
      }
    }
    std::copy_n(sums, some, scores + first);
  }
}

void Processes::add_mean(int k, const V* weights, V* coefficients) const {
  const Length& length = lengths_[k];
  const int modes = length.modes;
  V mean[most_modes], next[sizes] = {};
  for (int j = modes - 1; j >= 0; --j) {
    const V link = j + 1 < modes ? length.beside[j] : V{};
    for (int s = 0; s < sizes; ++s)
      next[s] = (length.solved[j][s] - link * next[s]) * length.inverse_pivots[j][s];
    mean[j] = dot(weights, next, sizes);
  }
  for (int j = modes - 2; j >= 0; --j) reflect(length.reflections[j], mean + j + 1, modes - j - 1);
  for (int j = 0; j < modes; ++j)
    for (int r = 0; r < curved; ++r) coefficients[r] += mean[j] * plan_->smooth[k].in_terms[j][r];
}

bool Processes::infer(const V* samples, double least_chance, Posterior& posterior) {
  V parts[terms], total{};
  const auto weighted = [&](std::size_t i) { return precisions_[i] * samples[i]; };
  for (int first = 0; first < terms; first += together)
    project(plan_->basis, first, weighted, parts);
  orthonormal_parts(parts, terms);
  for (std::size_t i = 0; i < plan_->shares.size(); ++i) total += weighted(i) * samples[i];
  const V rest = larger(total - dot(parts, parts, terms), V{});

  V scores[all_processes];  // twice the log of each likelihood
  for (int k = 0; k < lengths; ++k) score(k, parts, scores + k * sizes);
  for (int first = 0; first < rough_processes; first += sizes) {
    V sums[sizes];
    for (int p = 0; p < sizes; ++p) sums[p] = rest * rest_gains_[first + p];
    for (int r = 0; r < curved; ++r) {
      const V square = parts[line + r] * parts[line + r];
      BESOVFIT_UNROLL
      for (int p = 0; p < sizes; ++p) sums[p] += square * plan_->rough_gains[r][first + p];
    }
    std::copy_n(sums, sizes, scores + smooth_processes + first);
  }
  V best[2] = {broadcast<double>(-INFINITY), broadcast<double>(-INFINITY)};  // smooth, and rough
  for (int p = 0; p < all_processes; ++p)
    best[p >= smooth_processes] = larger(scores[p] -= prices_[p], best[p >= smooth_processes]);
  if (!exceeds(best[0] - best[1], broadcast(2 * std::log(least_chance / rough_processes))))
    return false;

  // The floor is far above the smallest doubles, with which a processor is slow.
  V* const weights = scores;
  for (int p = 0; p < all_processes; ++p)
    weights[p] = larger((scores[p] - larger(best[0], best[1])) / 2, broadcast(-100.0));
  as_array<all_processes>(weights) = as_array<all_processes>(weights).exp();
  V sums[2] = {};
  for (int p = 0; p < all_processes; ++p) sums[p >= smooth_processes] += weights[p];
  posterior.chance = sums[0] / (sums[0] + sums[1] * (double(smooth_processes) / rough_processes));

  std::fill_n(posterior.coefficients, curved, V{});
  for (int k = 0; k < lengths; ++k) add_mean(k, weights + k * sizes, posterior.coefficients);
  const V per_weight = 1 / sums[0];
  for (V& coefficient : posterior.coefficients) coefficient *= per_weight;
  constexpr int cubic = SmoothLevel::cubic;
  posterior.off_cubic =
      (rest + dot(parts + cubic, parts + cubic, terms - cubic)) / (observed_ - double(cubic));
  return true;
}

}  // namespace besovfit
