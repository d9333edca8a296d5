#include "noise/usual.hpp"

#include <cmath>

namespace besovfit {
namespace {

// Far samples are signal if this many in a row each differ from the last: a plateau with noise on
// it, or a tall peak. Fill values repeat, and wild readings come alone.
constexpr int varying_run = 8;
// An array is spiked from this share of lone unusual samples on, if there are this many. Each
// spoils the denoising of a hundred neighbours or more, while leaving them out costs as much time
// as gaps.
constexpr double spiked_share = 1e-3, fewest_spikes = 8;

// Whether most of eight steps along a row are so large that all samples are within reach. This
// settles most short items, which cannot afford more.
template <class T>
bool steps_span_all(std::span<const T> row, T low, T high) {
  constexpr std::size_t steps = 8;
  const std::size_t stride = (row.size() - 1) / steps;
  const T least = (high - low) / T(unusual_distance);
  std::size_t large = 0;
  for (std::size_t k = 0; k < steps; ++k) {
    const T a = smaller(row[k * stride], row[(k + 1) * stride]);
    const T b = larger(row[(k + 1) * stride], row[k * stride]);
    large += (b - a > least) & (a > low) & (b < high);
  }
  return 2 * large > steps;
}

// The quartiles of the distinct values among a few samples. A fill value counts once in them,
// however much of the array it covers.
template <class T>
std::pair<T, T> quartiles_of_a_few(const Sheet<T>& sheet) {
  // Quartiles of nine stand two outliers at each end. Larger arrays can afford more.
  constexpr Index fewest = 9, most = 41;
  std::array<T, most> values;
  const Index wanted = std::min(fewest + sheet.shape().product() / 512, most);
  Index count = 0;
  for (Index k = 0; k < wanted; ++k)
    if (const T value = sheet.pick(k, wanted); std::isfinite(value)) values[count++] = value;
  std::sort(values.begin(), values.begin() + count);
  count = std::unique(values.begin(), values.begin() + count) - values.begin();
  if (count < 4) return {0, 0};  // the quartiles would be the extremes
  return {values[count / 4], values[count - 1 - count / 4]};
}

// The range, widened to the samples of varying runs that lie beyond two limits.
template <class T>
std::pair<T, T> with_far_signal(const Sheet<T>& sheet, std::pair<T, T> range, T below, T above) {
  sheet.for_each_row([&](const T* values, Index length) {
    T last = NAN;
    for (Index x = 0, run = 0; x < length; ++x) {
      const T value = values[x];
      if (!std::isfinite(value)) continue;
      run = value >= below && value <= above ? 0 : value == last ? 1 : run + 1;
      if (run >= varying_run) range = {std::min(range.first, value), std::max(range.second, value)};
      last = value;
    }
  });
  return range;
}

// Where a few samples do not tell: all but the extremes, or with three values the nearer two.
template <class T>
std::pair<T, T> inner_range(const Sheet<T>& sheet, T low, T high) {
  const auto [least, largest] = sheet.extremes(low, high);
  if (least != largest) return {least, largest};
  return least - low < high - largest ? std::pair{low, least} : std::pair{largest, high};
}

// Whether many samples beyond two limits have none beside them, and few lie in solid areas.
template <class T>
bool is_spiked(const Sheet<T>& sheet, const double* limits, double observed) {
  double far = 0, lone = 0;
  sheet.for_each_row([&](const T* values, Index length) {
    const auto is_far = [&](Index x) {
      return x >= 0 && x < length && (values[x] < limits[0] || values[x] > limits[1]);
    };
    for (Index x = 0; x < length; ++x)
      if (is_far(x)) ++far, lone += !is_far(x - 1) && !is_far(x + 1);
  });
  // A quarter are lone even where every other sample, at random, is far.
  return lone >= std::max({spiked_share * observed, fewest_spikes, far / 4});
}

// The range grows from the middle of the data, for as long as further samples are within reach.
template <class T>
std::pair<T, T> usual_extremes(const Sheet<T>& sheet, T low, T high) {
  if (!(high > low) ||
      steps_span_all(std::span<const T>(sheet.samples().layer(), sheet.shape().back()), low, high))
    return {low, high};
  std::pair<T, T> range = quartiles_of_a_few(sheet);
  if (!(range.second > range.first)) range = inner_range(sheet, low, high);
  for (int round = 0; range.second > range.first; ++round) {
    const T reach = T(unusual_distance) * (range.second - range.first);
    const T below = std::nextafter(range.first - reach, T(-INFINITY));
    const T above = std::nextafter(range.second + reach, T(INFINITY));
    if (below < low && above > high) break;
    std::pair<T, T> grown = sheet.extremes(below, above);
    // Runs are dearer to look for, so they wait for the third round, but cross many decades.
    if (grown == range || round > 1) grown = with_far_signal(sheet, grown, below, above);
    if (grown == range) return range;
    range = grown;
  }
  return {low, high};
}

}  // namespace

template <class T>
SampleRange sample_range(const Sheet<T>& sheet, double& observed) {
  SampleRange range;
  const auto [least, largest] = sheet.extremes(T(-INFINITY), T(INFINITY), &observed);
  if (largest < least) observed = 0;
  if (observed == 0) return range;
  std::tie(range.low, range.high) = usual_extremes(sheet, least, largest);
  if (least == range.low && largest == range.high) return range;
  range.fill[0] = least < range.low ? least : NAN;
  range.fill[1] = largest > range.high ? largest : NAN;
  range.is_spiked = is_spiked(sheet, range.limits(0).usual, observed);
  return range;
}

template SampleRange sample_range(const Sheet<float>&, double&);
template SampleRange sample_range(const Sheet<double>&, double&);

}  // namespace besovfit
