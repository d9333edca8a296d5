#include "noise/law.hpp"

#include <Eigen/Core>
#include <cmath>

#include "simd/lanes.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;

// A leaf counts half when its probe is this many times the level.
constexpr float quiet_probe = 1.5f;
// A gain is adopted if it is this many standard errors from zero, changes the variance by this
// factor over the data, and leaves at most this share of the bins' squared log deviations.
constexpr double gain_significance = 4.5, least_variance_ratio = 1.5, most_unexplained = 0.3;
// What a bin's variance may be off by, however many leaves it has: texture, and a law that bends.
constexpr double bin_tolerance = 0.07;
constexpr int most_bins = 12;

// Averaging the bits of positive floats averages their logarithms, near enough. Shifted
// down by 20 they are eighths of an octave, counted from an exponent of -127.
double typical(const std::vector<float>& values, const std::vector<float>& valid) {
  using Bits = decltype(V{} < V{});
  V sum{}, count{};
  for (std::size_t i = 0; i < values.size(); i += width) {
    const V value = load(&values[i]), weight = value > 0 ? load(&valid[i]) : 0;
    sum += weight * converted<V>(Bits(value) >> 20), count += weight;
  }
  return lane_sum(count) > 0 ? std::exp2(lane_sum(sum) / lane_sum(count) / 8 - 127) : 0;
}

// How many standard errors the measure's correlation with the mean is from zero.
double trend(const LeafEnergies& e, const QuietLevel& level) {
  const float scale = float(1 / level.measure), centre = float(level.mean);
  V n{}, x{}, y{}, xx{}, xy{}, yy{};
  for (std::size_t i = 0; i < e.mean.size(); i += width) {
    const V weight = load(&e.valid[i]), ratio = load(&e.measure[i]) * scale;
    const V a = weight > 0 ? load(&e.mean[i]) - centre : 0,
            b = weight > 0 ? ratio / (1 + ratio) : 0;
    n += weight, x += a, y += b, xx += a * a, xy += a * b, yy += b * b;
  }
  const double count = lane_sum(n), sx = lane_sum(x), sy = lane_sum(y);
  const double spread = (lane_sum(xx) - sx * sx / count) * (lane_sum(yy) - sy * sy / count);
  return spread > 0 ? std::abs(lane_sum(xy) - sx * sy / count) * std::sqrt(count / spread) : 0;
}

// The quiet level of each range of means. Ranges are half way between equal in width and in count.
std::vector<QuietLevel> binned(const LeafEnergies& e, double& lowest, double& highest) {
  std::vector<std::pair<float, int>> order;
  for (int i = 0; i < int(e.mean.size()); ++i)
    if (e.valid[i] > 0) order.emplace_back(e.mean[i], i);
  std::sort(order.begin(), order.end());
  const Index count = Index(order.size()), fewest = std::max<Index>(8, Index(80 / e.freedom));
  // The ends of the data, less a few stray leaves. A bin has 8 leaves and 80 coefficients at least.
  lowest = order[count / 500].first, highest = order[count - 1 - count / 500].first;

  std::vector<QuietLevel> bins;
  LeafEnergies bin{
      .mean = {}, .probe = {}, .measure = {}, .top = {}, .valid = {}, .freedom = e.freedom};
  const auto place = [&](Index i) {
    return double(i) / double(count) + (order[i].first - lowest) / (highest - lowest);
  };
  for (Index first = 0, last; first + fewest <= count && highest > lowest; first = last) {
    last = first + fewest;
    while (last < count && place(last) - place(first) < 2.0 / most_bins) ++last;
    bin.resize(last - first);
    for (Index i = 0; i < last - first; ++i) {
      const int leaf = order[first + i].second;
      bin.mean[i] = e.mean[leaf], bin.probe[i] = e.probe[leaf], bin.measure[i] = e.measure[leaf];
      bin.valid[i] = 1;
    }
    if (const QuietLevel level = quiet_level(bin); level.measure > 0) bins.push_back(level);
  }
  return bins;
}

}  // namespace

void LeafEnergies::resize(Index leaves) {
  for (auto* values : {&mean, &probe, &measure, &top, &valid})
    values->assign(round_up(leaves, width), 0);
}

QuietLevel quiet_level(const LeafEnergies& e) {
  QuietLevel level{typical(e.measure, e.valid), typical(e.probe, e.valid)};
  // A spike or an edge in the measure alone: beyond what chi-squared does once in 10,000.
  const double outlier = 2 + 6 / std::sqrt(e.freedom) + 6 / e.freedom;
  for (int round = 0; round < 4 && level.measure > 0; ++round) {
    // Where every probe is loud, the quietest are taken.
    const float scale = float(1 / std::max(quiet_probe * level.measure, 0.8 * level.probe));
    const float limit = float(outlier * level.measure * (round ? 1 : 2));
    V total{}, squares{}, sums[4] = {};
    for (std::size_t i = 0; i < e.mean.size(); i += width) {
      const V values[] = {load(&e.measure[i]), load(&e.probe[i]), load(&e.top[i]),
                          load(&e.mean[i])};
      V loudness = values[1] * scale;
      loudness *= loudness;
      const V weight = values[0] < limit ? load(&e.valid[i]) / (1 + loudness * loudness) : 0;
      total += weight, squares += weight * weight;
      for (int k = 0; k < 4; ++k) sums[k] += weight * values[k];
    }
    const double sum = lane_sum(total);
    if (!(lane_sum(squares) > 0)) break;
    level = {lane_sum(sums[0]) / sum, lane_sum(sums[1]) / sum, lane_sum(sums[2]) / sum,
             lane_sum(sums[3]) / sum, sum * sum / lane_sum(squares)};
  }
  return level;
}

bool probe_is_steadily_loud(const LeafEnergies& e, double leaves) {
  // For white noise, the log of the ratio has mean log(0.735) and variance 2.3 in each leaf.
  const double probe = typical(e.probe, e.valid);
  if (probe <
      typical(e.measure, e.valid) * std::max(1.1, 0.735 * std::exp(5 * std::sqrt(2.3 / leaves))))
    return false;
  // Noise leaves next to no leaf this far above the typical probe, where edges leave many.
  const auto loud = std::count_if(e.probe.begin(), e.probe.end(),
                                  [&](float value) { return value > 15 * probe; });
  return double(loud) < 0.035 * leaves;
}

VarianceLaw fit_law(const LeafEnergies& e, const QuietLevel& level) {
  const VarianceLaw constant{level.measure, 0, 0,
                             level.measure > 0 ? level.probe / level.measure : 1};
  if (level.measure <= 0 || trend(e, level) < gain_significance) return constant;
  double lowest, highest;
  const std::vector<QuietLevel> bins = binned(e, lowest, highest);
  const Index count = Index(bins.size());
  if (count < 2) return constant;
  double cleanest = INFINITY;
  for (const QuietLevel& bin : bins)
    cleanest = std::min(cleanest, std::max(bin.probe / bin.measure, 1.0));
  Eigen::ArrayXd x(count), y(count), precision(count), ratio(count);
  for (Index b = 0; b < count; ++b) {
    x[b] = bins[b].mean, y[b] = bins[b].measure, ratio[b] = bins[b].probe / bins[b].measure;
    // Texture that lifts a bin's probe above the cleanest bin's lifts its measure about half as
    // much.
    const double texture = std::max(std::log(ratio[b] / cleanest), 0.0);
    const double sampling = 2 / (bins[b].leaves * e.freedom), doubt = bin_tolerance + texture / 2;
    precision[b] = 1 / (sampling + doubt * doubt);
  }

  // A line with relative errors, reweighted so that a bin 4 standard errors off counts half.
  Eigen::ArrayXd fitted = y, misfit = Eigen::ArrayXd::Zero(count);
  double slope = 0, x0 = 0, y0 = 0, information = 0;
  for (int round = 0; round < 8; ++round) {
    const Eigen::ArrayXd weight = precision / fitted.square() / (1 + misfit * precision / 16);
    x0 = (weight * x).sum() / weight.sum(), y0 = (weight * y).sum() / weight.sum();
    information = (weight * (x - x0).square()).sum();
    slope = (weight * (x - x0) * (y - y0)).sum() / information;
    fitted = (y0 + slope * (x - x0)).max(y.minCoeff() / 2);
    misfit = (y / fitted).log().square();
  }
  const auto average = [&](const auto& values) {
    return (precision * values).sum() / precision.sum();
  };
  const double spread = average((y.log() - average(y.log())).square());
  if (!(std::abs(slope) * std::sqrt(information) > gain_significance &&
        fitted.maxCoeff() > least_variance_ratio * fitted.minCoeff() &&
        average(misfit) < most_unexplained * spread))
    return constant;

  // The line is followed to the quiet end of the data, but not far below what was measured.
  const double end = slope > 0 ? lowest : highest;
  const double base = std::max(y0 + slope * (end - x0), y.minCoeff() / 2);
  return {base, slope, x0 + (base - y0) / slope, std::exp(average(ratio.log()))};
}

}  // namespace besovfit
