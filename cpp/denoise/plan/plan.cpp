#include "denoise/plan/plan.hpp"

#include <numbers>

#include "basis/gram.hpp"
#include "basis/leaf_basis.hpp"

namespace besovfit {
namespace {

// Noise that slips through costs a derivative more than it costs the values, so its variance is
// overstated by this factor. `bench/derivatives.py` has the signals that it was chosen on.
constexpr double derivative_caution = 1.44;

// Row x holds the orthonormal polynomials of a leaf at its sample x.
DegreeMatrix leaf_values(Index side) {
  DegreeMatrix values = DegreeMatrix::Zero();
  const Gram gram(side);
  for (int x = 0; x < side; ++x) gram.evaluate(x, int(side), 0, &values(x, 0));
  return values;
}

// Mirroring repeats noise: some coefficients get up to twice the variance, and others none.
float mirrored_variance(Index n, Index start, const DegreeMatrix& values, Index side) {
  DegreeMatrix folded = DegreeMatrix::Zero();
  const Index first = mirrored({start, start + side}, n).low;
  for (int x = 0; x < side; ++x) folded.row(mirrored(start + x, n) - first) += values.row(x);
  const auto variances = folded.colwise().squaredNorm().eval();
  return float(variances.squaredNorm() / variances.sum());
}

}  // namespace

Plan::Plan(const Ladder& ladder, std::vector<std::vector<ShrinkStage>> stages)
    : ladder_(ladder), stages_(std::move(stages)), overhangs_(ladder_.top()) {
  for (std::vector<ShrinkStage>& level : stages_) {
    for (ShrinkStage& stage : level) {
      int j = 0;
      for_each_index(leaf(), [&](const Extents& position) {
        double taper = 1;
        for (int a = 0; a < axes(); ++a)
          taper *= std::sin(std::numbers::pi * (double(position[a]) + 0.5) / double(leaf()[a]));
        stage.window[j++] = float(std::pow(taper, stage.numbers[0]));
      });
    }
  }
  stages_.resize(ladder_.top(), std::vector(stages_.back()));
  white_noises_ = level_noises({});
  for (int a = 0; a < axes(); ++a) {
    const Index side = leaf()[a];
    const DegreeMatrix values = leaf_values(side);
    for (int level = 0; level < ladder_.top(); ++level) {
      // The mirrored array has period 2n. A long axis stands in as one of two leaves.
      const Index n = std::min(ladder_.shape(level)[a], 2 * side);
      for (Index start = 0; start < 2 * n; ++start)
        overhangs_[level][a].push_back(mirrored_variance(n, start, values, side));
    }
  }
}

const Plan& Plan::weighted() const {
  std::call_once(weighted_made_, [&] {
    std::vector<std::vector<ShrinkStage>> stages = stages_;
    const ShrinkStage kinds[] = {imputation_stage(leaf(), 0), imputation_stage(leaf(), 1),
                                 imputation_stage(leaf(), 2)};
    for (int level = 0; level < ladder_.top(); ++level)
      stages[level].insert(stages[level].begin(), kinds[std::min(level, 2)]);
    weighted_ = std::make_unique<Plan>(ladder_, std::move(stages));
  });
  return *weighted_;
}

float Plan::overhang(int level, int axis, Index start) const {
  const Index n = ladder_.shape(level)[axis], side = leaf()[axis];
  const std::vector<float>& table = overhangs_[level][axis];
  if (n <= 2 * side) return table[modulo(start, 2 * n)];
  if (start >= 0 && start + side <= n) return 1;
  const Index past = modulo(start, n) - n;  // from the next mirror
  return past > -side ? table[2 * side + past] : 1;
}

Box Plan::own_samples(int level, Box box) const {
  for (int a = 0; a < axes(); ++a)
    box.set(a, mirrored({box.begin[a] - halo(level, a), box.end(a) + halo(level, a)},
                        ladder_.shape(level)[a]));
  return box;
}

Box Plan::leaf_centres(int level, Box box) const {
  const Rung& rung = ladder_[level];
  for (int a = 0; a < axes(); ++a) {
    const Index side = leaf()[a];
    const auto cell = [&](Index start) {
      return floor_div(start + side / 2 - rung.skips[a], rung.factors[a]);
    };
    box.set(a, mirrored({cell(box.begin[a] - halo(level, a)),
                         cell(box.end(a) + halo(level, a) - side) + 1},
                        rung.coarse_shape[a]));
  }
  return box;
}

Box Plan::parent(int level, const Box& box) const {
  const Rung& rung = ladder_[level];
  const Box own = own_samples(level, box);
  const Box blurred = besovfit::reach(rung.blur, leaf_centres(level, box));
  Box result = besovfit::reach(rung.roughness, blurred).hull(besovfit::reach(rung.slope, blurred));
  result = result.hull(besovfit::reach(rung.prediction, own));
  for (int a = 0; a < axes(); ++a)
    if (rung.factors[a] == 1)
      result = result.hull(result.with(a, rung.gradient[a][a].reach(own[a])));
  return result;
}

Box Plan::estimated(int level, const Box& box) const {
  return besovfit::reach(ladder_[level].derivative, box).hull(box);
}

std::pair<Box, Box> Plan::reach(int level, int coarse, const Box& box) const {
  const Box wanted = estimated(level, box);
  const Box own = own_samples(level, wanted), above = parent(level, wanted);
  if (level + 1 == coarse) return {own, above};
  const auto [samples, top] = reach(level + 1, coarse, above);
  return {own.hull(ladder_[level].covered_by(samples)), top};
}

std::vector<LevelNoise> Plan::level_noises(const View& correlation) const {
  const int size = int(leaf().product());
  std::vector<LevelNoise> noises(ladder_.top());
  for (int level = 0; level < ladder_.top(); ++level) {
    // A variance is the sum over lags of the noise's correlation times the basis function's.
    // On level 0 a coarse basis function is a staircase, whose correlation is piecewise linear.
    std::array<Eigen::MatrixXd, max_axes> overlaps;
    for (int a = 0; correlation.data && a < axes(); ++a) {
      const DegreeMatrix values = leaf_values(leaf()[a]);
      const auto overlap = [&](Index lag) -> Eigen::RowVectorXd {
        const Index rows = std::max<Index>(max_order - lag, 0);
        return values.topRows(rows).cwiseProduct(values.bottomRows(rows)).colwise().sum();
      };
      const Index width = ladder_[level].widths[a];
      overlaps[a].resize(correlation.shape[a], max_order);
      for (Index lag = 0; lag < correlation.shape[a]; ++lag) {
        const double t = double(lag % width) / double(width);
        overlaps[a].row(lag) =
            (lag ? 2 : 1) * ((1 - t) * overlap(lag / width) + t * overlap(lag / width + 1));
      }
    }

    LevelNoise& noise = noises[level];
    double sum = 0, squares = 0;
    for (int j = 0; j < size; ++j) {
      const Extents term = leaf().unravel(j);
      double norm = 1, variance = correlation.data ? 0 : 1;
      for (int a = 0; a < axes(); ++a) norm *= leaf_inverse_norm(int(leaf()[a]), int(term[a]));
      if (correlation.data) {
        for_each_index(correlation.shape, [&](const Extents& lag) {
          double product = correlation.at<double>(lag);
          for (int a = 0; a < axes(); ++a) product *= overlaps[a](lag[a], term[a]);
          variance += product;
        });
      }
      variance = std::max(variance, 1e-4);  // a truncated correlation need not be positive definite
      if (ladder_.differentiates()) variance *= derivative_caution;
      noise.inverse_norm[j] = float(norm), noise.to_square[j] = float(norm / variance);
      sum += variance, squares += variance * variance;
    }
    // The chi-squared tail bound at one leaf in the level, for the leaf's effective freedom.
    double log_size = std::log(double(ladder_.shape(level).product()));
    // With one axis a false alarm is not averaged away. On a fine level it is a spike that
    // outweighs all other error in L_q for q > 2, so there they must be rarer still.
    if (size == 8) log_size += 0.6 * std::max(log_size - 7, 0.0);
    const double ratio = log_size * squares / (sum * sum);
    noise.mean_variance = float(sum / size);
    noise.quiet_energy = float(1 + 1.6 * std::sqrt(ratio) + 1.6 * ratio);
    noise.quiet_scale = float(1 / std::sqrt(ratio + 1e-3));
    noise.universal = float(std::max(size == 8 ? 2 * log_size - 6 : 3 * log_size - 8, 0.0));
  }
  return noises;
}

}  // namespace besovfit
