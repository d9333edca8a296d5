#include "noise/floor.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

template <class N, std::size_t Count>
void shares_below(const RowOf<N>& weights, const RowOf<N>& values, N level,
                  const std::array<float, Count>& multiples, std::array<N, Count>& shares) {
  for (std::size_t k = 0; k < Count; ++k)
    shares[k] = weights.sum_of(
        [&, scale = 1 / (level * multiples[k])](Index i) { return fading(values(i) * scale); });
}

}  // namespace

template <class N>
void FloorFinder<N>::average(const Leaves<N>& leaves, const Row& weights, PerBandOf<N>& levels) {
  scaled_.assign(weights, [&](Index i) { return weights(i) * scale_(i); });
  for (int b = 0; b < leaves.bands->count; ++b) levels[b] = scaled_.sum_of(leaves.energy[b]);
  // The floor is that of each leaf's logarithms.
  const N least = (levels[leaves.bands->count - 1] + levels[leaves.bands->count - 2]) / 256;
  for (int b = 0; b < leaves.bands->count; ++b) levels[b] = rough_log(levels[b] + least);
}

template <class N>
void FloorFinder<N>::average_logs(const Leaves<N>& leaves, const Row& weights,
                                  PerBandOf<N>& levels) {
  const N shift = weights.sum_of(log_scale_);
  for (int b = 0; b < leaves.bands->count; ++b)
    levels[b] = weights.sum_of(leaves.log_energy[b]) + shift;
}

template <class N>
void FloorFinder<N>::find_white(const Leaves<N>& leaves, Floor<N>& floor) {
  const Bands& bands = *leaves.bands;
  combine_bands<N>(leaves, bands.in_probe, nullptr, probe_);
  combine_bands<N>(leaves, bands.in_measure, nullptr, measure_);
  for (Row* row : {&probe_, &measure_})
    row->assign(all_, [&](Index i) { return (*row)(i)*scale_(i); });
  const auto typical = [&](const Row& row) {
    return power_of_two(all_.sum_of([&](Index i) { return rough_log(row(i)); }));
  };
  N probe = typical(probe_), measure = typical(measure_), count{};
  // A spike or an edge in the measure alone: beyond what chi-squared does once in 10,000.
  const float outlier = 2 + 6 / std::sqrt(bands.measure_size) + 6 / bands.measure_size;
  for (int round = 0; round < 3; ++round) {
    // A leaf counts half with a probe of 1.5 times the level. If all are louder, the quietest
    // count.
    const N per_probe = 1 / larger(1.5f * measure, 0.8f * probe);
    const N per_measure = 1 / (outlier * measure * (round ? 1.2f : 2.f));
    white_.assign(all_, [&](Index i) {
      const V loudness = measure_(i) * per_measure;
      return all_(i) * fading(smaller(probe_(i) * per_probe, broadcast(1e4f))) *
             fading(smaller(loudness * loudness, broadcast(1e4f)));
    });
    count = white_.normalise();
    probe = white_.sum_of(probe_), measure = white_.sum_of(measure_);
  }
  floor.white_level = exact_log(measure), floor.white_share = count;
  average(leaves, white_, floor.white);
  shares_below(all_, measure_, measure, {0.1f, 0.4f, 1.5f, 4, 16}, floor.near_white);
}

template <class N>
void FloorFinder<N>::find_quiet(const Leaves<N>& leaves, Floor<N>& floor) {
  const Bands& bands = *leaves.bands;
  const PerBandOf<N> factors = precisions_of(bands, floor.typical);
  combine_bands(leaves, bands.sizes, &factors, loudness_);
  loudness_.assign(all_, [&](Index i) { return loudness_(i) * scale_(i); });
  log_loudness_.assign(all_, [&](Index i) { return rough_log(loudness_(i)); });
  N level = power_of_two(all_.sum_of(log_loudness_));
  for (int round = 0; round < 3; ++round) {
    // Larger leaves scatter less, and so can be cut off more sharply.
    const bool is_sharp = bands.axes > 1;
    const N scale = 1 / (level * (is_sharp ? 1.1f : 1.5f));
    quiet_.assign(all_, [&](Index i) {
      const V ratio = smaller(loudness_(i) * scale, broadcast(1e3f));
      return all_(i) * fading(is_sharp ? ratio * ratio : ratio);
    });
    floor.quiet_share = quiet_.normalise();
    level = power_of_two(quiet_.sum_of(log_loudness_));
  }
  average(leaves, quiet_, floor.quiet), average_logs(leaves, quiet_, floor.quiet_typical);
  shares_below(all_, loudness_, level, {0.3f, 0.7f, 1.5f, 3, 10, 100}, floor.near_quiet);
}

template <class N>
Floor<N> FloorFinder<N>::find(const Leaves<N>& leaves, const Row* relative) {
  Floor<N> floor;
  all_.assign(leaves.weight, leaves.weight);
  const N count = all_.normalise();
  scale_.assign(all_, [&](Index i) { return relative ? 1 / (*relative)(i) : broadcast(1.f); });
  log_scale_.assign(all_, [&](Index i) { return rough_log(scale_(i)); });
  average(leaves, all_, floor.mean), average_logs(leaves, all_, floor.typical);
  find_white(leaves, floor), find_quiet(leaves, floor);
  floor.white_share /= count, floor.quiet_share /= count;
  for (int k = 0; k < 2; ++k) {
    const Row& weights = k ? all_ : quiet_;
    floor.peakedness[k] = weights.sum_of(leaves.peakedness);
    floor.skewness[k] = weights.sum_of(leaves.skewness);
  }
  floor.quietest_row = quiet_.sum_of([&](Index i) { return leaves.quietest(i) + log_scale_(i); });
  return floor;
}

template class FloorFinder<float>;
template class FloorFinder<V>;

}  // namespace besovfit
