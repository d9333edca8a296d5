#include "noise/differences.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;
// Slower cycles are smooth within a leaf, and do not pass for white noise.
constexpr Index longest_distance = 24;
// Half a leaf, over which most correlated noise has lost its likeness.
constexpr Index far_distance = 4;
// With fewer, a level is too often low by chance.
constexpr float fewest_pairs = 6;

// It keeps equal samples, and their rounding, from deciding a mean of logarithms.
float least_square(float reference) { return std::exp2(reference - 14); }

}  // namespace

template <class T>
void Differences<T>::load_lines(const Excerpt& excerpt, int axis, double scale,
                                const double* usual) {
  const Selection& selection = excerpt.selections[1 + axis];
  const Index length = selection.lengths[axis];
  samples_.resize(selection.shape().product());
  excerpt.copy(1 + axis, selection.as_lines(samples_.data(), axis));

  // A signal's lines come in pairs that may overlap. Gaps leave few samples, so then all count.
  const Index step = excerpt.has_runs() ? length : 2 * length;
  const Index pitch = round_up(length + longest_distance, width);
  count_ = (ceil_div(Index(samples_.size()), step) - 1) * pitch + length;
  values_.assign(count_ + longest_distance + width, NAN);
  constexpr double largest = std::numeric_limits<T>::max();
  const T low = T(std::max(usual[0], -largest)), high = T(std::min(usual[1], largest));
  const auto is_usual = [=](T value) { return (value >= low) & (value <= high); };
  for (Index first = 0; first < Index(samples_.size()); first += step) {
    const T* const line = &samples_[first];
    const T* const found = std::find_if(line, line + length, is_usual);
    if (found == line + length) continue;
    const T anchor = *found;
    float* const out = &values_[first / step * pitch];
    for (Index x = 0; x < length; ++x)
      out[x] = is_usual(line[x]) ? float((line[x] - anchor) * T(scale)) : NAN;
  }
}

template <class T>
Variogram::Spread Differences<T>::spread(Index distance, float reference) {
  const float least = least_square(reference);
  weights_.resize(count_ - distance), squares_.resize(count_ - distance);
  for (Index i = 0; i < weights_.size(); i += width) {
    const V difference = load(&values_[i + distance]) - load(&values_[i]);
    const auto is_pair = difference == difference;
    weights_.set(i, is_pair ? broadcast(1.f) : 0);
    squares_.set(i, (is_pair ? difference * difference / 2 : 0) + least);
  }
  Variogram::Spread found{.pairs = weights_.normalise()};
  if (found.pairs == 0) return found;
  found.mean = rough_log(weights_.sum_of(squares_)) - reference;
  found.typical = weights_.sum_of([&](Index i) { return rough_log(squares_(i)); }) - reference;
  // The mean of a squared Gaussian is 3.56 times its geometric mean.
  float level = 3.56f * std::exp2(found.typical + reference);
  for (int round = 0; round < 2; ++round) {
    // A difference counts half at 2.2 deviations.
    const auto weight = [&, scale = 1 / (5 * level)](Index i) {
      return fading(smaller(squares_(i) * scale, broadcast(1e4f)));
    };
    found.share = weights_.sum_of(weight);
    level = weights_.sum_of([&](Index i) { return weight(i) * squares_(i); }) / found.share;
  }
  found.cluster = rough_log(level) - reference;
  return found;
}

template <class T>
Variogram Differences<T>::variogram(const Excerpt& excerpt, int axis, double scale,
                                    const double* usual, float reference) {
  if (excerpt.selections[1 + axis].shape().product() == 0) return {};
  load_lines(excerpt, axis, scale, usual);
  Variogram found;
  const float least = least_square(reference);
  V lowest = broadcast(INFINITY), levels{}, distances{};
  // A vector of distances at a time, whose sums are added across by turning them round.
  for (Index first = 1; first <= std::min(longest_distance, count_); first += width) {
    V counts[width], sums[width], squares[width];
    for (Index k = 0; k < width; ++k) {
      const Index distance = first + k, end = distance <= longest_distance ? count_ - distance : 0;
      V count{}, sum{}, square{};
      for (Index i = 0; i < end; i += width) {
        V difference = load(&values_[i + distance]) - load(&values_[i]);
        const auto is_pair = difference == difference;
        difference = is_pair ? difference : 0;
        count += is_pair ? broadcast(1.f) : 0, sum += difference, square += difference * difference;
      }
      counts[k] = count, sums[k] = sum, squares[k] = square;
    }
    const V pairs = lane_sums(counts), sum = lane_sums(sums), total = lane_sums(squares);
    // A slope is no noise, so the mean is taken off; but never down to the rounding of the sums.
    const V scatter = larger(total - sum * sum / pairs, 1e-3f * total);
    const V level = rough_log(scatter / (2 * (pairs - 1)) + least) - reference;
    const auto counts_too = pairs >= fewest_pairs;
    lowest = counts_too ? smaller(level, lowest) : lowest;
    levels += counts_too ? level : 0, distances += counts_too ? broadcast(1.f) : 0;
  }
  if (lane_sum(distances) == 0) return {};
  found.least = -lane_max(-lowest), found.usual = lane_sum(levels) / lane_sum(distances);
  found.near = spread(1, reference), found.far = spread(far_distance, reference);
  return found;
}

template class Differences<float>;
template class Differences<double>;

}  // namespace besovfit
