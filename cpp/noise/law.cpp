#include "noise/law.hpp"

#include <Eigen/Cholesky>

#include "base/thread_memory.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// Bins are a third of an octave of the distance from the quiet end, over 26 octaves.
constexpr int bins_per_octave = 3, octaves = 26, most_bins = bins_per_octave * octaves + 2;
// What a bin's level may be off by, however many leaves it has: texture, and a law that bends.
constexpr double bin_tolerance = 0.12;

using Bins = Eigen::Array<double, Eigen::Dynamic, 1, 0, most_bins>;
struct Binned {
  Bins distance, level, precision;
};

// How many standard errors the levels' correlation with the means is from zero.
double trend(const LeafLevels& levels, const Row& means) {
  const Row& weight = levels.weight;
  const float count = weight.sum();
  const float x0 = weight.sum_of(means) / count, y0 = weight.sum_of(levels.level) / count;
  const auto x = [&](Index i) { return means(i) - x0; };
  const auto y = [&](Index i) { return levels.level(i) - y0; };
  const double xx = weight.sum_of([&](Index i) { return x(i) * x(i); });
  const double yy = weight.sum_of([&](Index i) { return y(i) * y(i); });
  const double xy = weight.sum_of([&](Index i) { return x(i) * y(i); });
  return xx * yy > 0 ? xy * std::sqrt(count / (xx * yy)) : 0;
}

// A decay over decades has its quiet leaves at nearly one mean, so its trend shows only against the
// logarithm. This is Student's t for that, which a close fit takes beyond the root of the count.
double trend_over_decades(const LeafLevels& levels, const Row& means, const VarianceLaw& law) {
  Row& logarithms = of_this_thread<Row>([] {});
  logarithms.assign(means, [&](Index i) {
    return rough_log(larger(float(law.direction) * (means(i) - float(law.offset)), V{}) +
                     1.f / (1 << 20));
  });
  const double errors = trend(levels, logarithms), count = levels.weight.sum();
  return errors / std::sqrt(std::max(1 - errors * errors / count, 1e-3));
}

// A leaf is shared between the two nearest bins, so that the bins change smoothly with the data.
Binned binned(const LeafLevels& levels, const Row& means, const VarianceLaw& law, float centre) {
  std::array<std::array<float, 3>, most_bins> sums{};
  for (Index first = 0; first < means.size(); first += lane_count<float>) {
    const V distance = larger(float(law.direction) * (means(first) - float(law.offset)), V{});
    const V place =
        (rough_log(smaller(distance + 1.f / (1 << octaves), broadcast(1.f))) + octaves) *
        bins_per_octave;
    for (Index i = 0; i < lane_count<float>; ++i) {
      const int bin = int(place[i]);
      const float weight = levels.weight[first + i], upper = weight * (place[i] - float(bin));
      const float values[] = {1, distance[i], levels.level[first + i] - centre};
      for (int k = 0; k < 3; ++k)
        sums[bin][k] += (weight - upper) * values[k], sums[bin + 1][k] += upper * values[k];
    }
  }
  const auto is_used = [](const auto& sum) { return sum[0] > 1e-3f; };
  const Index count = std::ranges::count_if(sums, is_used);
  Binned bins{Bins(count), Bins(count), Bins(count)};
  Index b = 0;
  for (const auto& sum : sums) {
    if (!is_used(sum)) continue;
    bins.distance[b] = sum[1] / sum[0], bins.level[b] = sum[2] / sum[0];
    bins.precision[b++] = 1 / (levels.variance / sum[0] + bin_tolerance * bin_tolerance);
  }
  return bins;
}

// Least squares with no negative factor: a power that comes out negative is dropped. The constant
// stays at `least` at least.
Eigen::Vector3d nonnegative(Eigen::Matrix3d normal, Eigen::Vector3d right, int powers,
                            double least) {
  right -= normal.col(0) * least;
  const Eigen::Vector3d scale = (normal.diagonal().array() + 1e-300).rsqrt();
  normal = scale.asDiagonal() * normal * scale.asDiagonal(), right = right.cwiseProduct(scale);
  Eigen::Vector3d best = Eigen::Vector3d::Zero();
  for (int used = 1; used < 1 << powers; ++used) {
    const Eigen::Vector3d mask(used & 1, used >> 1 & 1, used >> 2);
    const Eigen::Matrix3d part = mask.asDiagonal() * normal * mask.asDiagonal();
    const Eigen::Vector3d tried =
        (part + 1e-9 * Eigen::Matrix3d::Identity()).llt().solve(right.cwiseProduct(mask));
    if (tried.minCoeff() >= 0 && tried.dot(right) > best.dot(right)) best = tried;
  }
  return best.cwiseProduct(scale) + Eigen::Vector3d(least, 0, 0);
}

struct Fit {
  Eigen::Vector3d factors;
  double deviance;
};

// A polynomial with relative errors, reweighted so that a bin 4 standard errors off counts half.
Fit fit_powers(const Binned& bins, int powers) {
  constexpr double ln2 = 0.6931471805599453, doubtful = 16;
  const Bins& u = bins.distance;
  const Bins measured = (bins.level * ln2).exp();
  Bins fitted = measured, misfit = Bins::Zero(u.size());
  Eigen::Vector3d factors;
  for (int round = 0; round < 4; ++round) {
    const Bins weight = bins.precision / fitted.square() / (1 + misfit / doubtful);
    const Bins target = fitted * (1 + (measured / fitted).log()).max(0.1);
    Eigen::Matrix<double, Eigen::Dynamic, 3, 0, most_bins> design(u.size(), 3);
    design << Bins::Ones(u.size()), u, u.square();
    const Eigen::Matrix<double, Eigen::Dynamic, 3, 0, most_bins> weighted =
        weight.matrix().asDiagonal() * design;
    factors = nonnegative(weighted.transpose().lazyProduct(design),
                          weighted.transpose().lazyProduct(target.matrix()), powers,
                          measured.minCoeff() / 4);
    fitted = design.lazyProduct(factors);
    misfit = (bins.level - fitted.log() / ln2).square() * bins.precision;
  }
  return {factors, doubtful * (misfit / doubtful).log1p().sum()};
}

// Moves the offset towards `end` for as long as the variance keeps falling, though not to nothing.
// Empty leaves of sparse counts have no weight, and their neighbourhood has less noise than any.
VarianceLaw extended(VarianceLaw law, double end) {
  if (law.linear <= 0) return law;
  double shift = std::min(law.direction * (law.offset - end), 0.97 * law.base / law.linear);
  if (law.square > 0) shift = std::min(shift, law.linear / (2 * law.square));
  return {law.base - shift * (law.linear - shift * law.square),
          std::max(law.linear - 2 * shift * law.square, 0.0), law.square,
          law.offset - law.direction * shift, law.direction};
}

}  // namespace

VarianceLaw fit_law(const LeafLevels& levels, const Row& means, const std::array<float, 2>& ends) {
  const double errors = trend(levels, means);
  if (!(std::abs(errors) > 1.5)) return {};  // which tells no direction
  VarianceLaw law{.direction = errors > 0 ? 1.0 : -1.0};
  V nearest = broadcast(-INFINITY);
  for (Index i = 0; i < means.size(); i += lane_count<float>)
    nearest = larger(levels.weight(i) > 0 ? float(-law.direction) * means(i) : -INFINITY, nearest);
  law.offset = -law.direction * lane_max(nearest);
  // Noise with one level passes 3.5 standard errors once in 2,000 times, and the other bar less.
  const double strength =
      std::max(ramp(std::abs(errors), 3.5, 5), ramp(trend_over_decades(levels, means, law), 7, 10));
  if (strength == 0) return {};

  const float count = levels.weight.sum(), centre = levels.weight.sum_of(levels.level) / count;
  const Binned bins = binned(levels, means, law, centre);
  // Counts are commoner than speckle, which therefore has to explain more than chance would.
  const Fit line = fit_powers(bins, 2), parabola = fit_powers(bins, 3);
  const double bend = ramp(line.deviance - parabola.deviance, 8, 16);
  const Eigen::Vector3d factors = (1 - bend) * line.factors + bend * parabola.factors;
  law.base = factors[0], law.linear = factors[1], law.square = factors[2];
  law = extended(law, ends[law.direction < 0]);
  const float typical = levels.weight.sum_of([&](Index i) { return rough_log(law.at(means(i))); });
  return law.scaled(std::exp2(-typical / count)).weakened(strength);
}

}  // namespace besovfit
