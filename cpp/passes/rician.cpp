#include "passes/rician.hpp"

#include <array>
#include <numbers>
#include <optional>

#include "passes/piece_field.hpp"

namespace besovfit {
namespace {

// (sigma / mean)^2, the *weakness*, runs from 0 under a strong signal to this at the floor.
constexpr double at_floor = 2 / std::numbers::pi;

// The amplitude rises from the floor as a square root, which would magnify every error of the mean
// without bound. Below this many sigma, where the mean is within 6% of the floor, the chord of that
// root stands for it.
constexpr double faint = 0.5;

// The mean for a unit sigma: sqrt(pi / 2) e^-x 1F1(3/2; 1; x), with x half the squared amplitude.
// The series has positive terms, and fits a double for x below 700.
double mean_of(double squared_amplitude) {
  const double x = squared_amplitude / 2;
  double sum = 1, term = 1;
  for (double k = 1; term > 1e-17 * sum; ++k) sum += term *= (k + 0.5) * x / (k * k);
  return std::exp(-x) * sum / std::sqrt(at_floor);
}

// The variance for a unit sigma, which is smooth in the weakness: lines between these are within
// 1e-6 of it.
class Variances {
 public:
  Variances() {
    values_[0] = 1;
    for (int k = 1; k <= steps; ++k) {
      // Each round of a^2 += m^2 - mean_of(a^2)^2 leaves at most 1 - pi / 4 of the error.
      const double square = steps / (k * at_floor);
      double variance = values_[k - 1];
      for (int round = 0; round < 10; ++round) {
        const double amplitude = std::max(square + variance - 2, 0.0), mean = mean_of(amplitude);
        variance = amplitude + 2 - mean * mean;
      }
      values_[k] = variance;
    }
  }
  // A weakness that is NaN counts as the floor's.
  double operator()(double weakness) const {
    const double place = weakness < at_floor ? weakness * (steps / at_floor) : steps;
    const int k = std::min(int(place), steps - 1);
    return values_[k] + (place - k) * (values_[k + 1] - values_[k]);
  }

 private:
  static constexpr int steps = 512;
  std::array<double, steps + 1> values_;
};

const Variances& variances() {
  static const Variances table;
  return table;
}

// Leaves in `sigma` the amplitudes. Only ratios are squared, so no size overflows.
void amplitudes(const double* mean, double* sigma, Index size) {
  const Variances& variance = variances();
  for (Index i = 0; i < size; ++i) {
    const double ratio = std::abs(sigma[i]) / mean[i], weakness = ratio * ratio;
    const double share = std::max(1 - weakness * (2 - variance(weakness)), 0.0);  // (a / m)^2
    const double amplitude = mean[i] * std::min(std::sqrt(share), share / (faint * ratio));
    const bool is_above = mean[i] > 0 && weakness < at_floor;
    sigma[i] = is_above ? amplitude : mean[i] == mean[i] ? 0 : NAN;
  }
}

}  // namespace

void rician_deviations(const View& means, const View& sigma, const View& result, Workers& workers) {
  const Variances& variance = variances();
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double* const mean = piece.load(means);
    double* const row = piece.load(sigma);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      const double ratio = row[i] / std::max(mean[i], 0.0);
      row[i] = mean[i] == mean[i] ? row[i] * std::sqrt(variance(ratio * ratio)) : NAN;
    }
    piece.store(row, result);
  });
}

void remove_floor(const View& means, const View& samples, const std::vector<View>& factors,
                  const std::vector<View>& flat, const View& field, const Extents& shape,
                  const Extents& origin, const Finishing& finishing, const View& result,
                  Workers& workers) {
  std::optional<PieceField> by_place;
  if (field.data) by_place.emplace(field, shape, origin, workers.threads());
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int thread) {
    const Index size = piece.size();
    const double* const mean = piece.load(means);
    double* const row = piece.product(factors);
    if (by_place) by_place->multiply(piece, row, thread);
    for (const View& view : flat) {
      const double* const value = piece.load(view);
      for (Index i = 0; i < size; ++i) row[i] = mean[i] == value[i] ? 0 : row[i];
    }
    amplitudes(mean, row, size);
    if (samples.data) {
      const double* const sample = piece.load(samples);
      for (Index i = 0; i < size; ++i) row[i] = sample[i] - (mean[i] - row[i]);
    }
    finishing.apply(row, size);
    piece.store(row, result);
  });
}

}  // namespace besovfit
