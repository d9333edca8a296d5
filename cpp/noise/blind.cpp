#include "noise/blind.hpp"

#include <numeric>

#include "noise/usual.hpp"

namespace besovfit {
namespace {

// Noise alone has a probe as large as its measure. Beyond the first ratio correlation is looked
// for; beyond the second, what was measured is taken for texture unless correlation explains it.
constexpr double coloured_ratio = 1.3, textured_ratio = 2.5;
// Below this share of the range, a level is the rounding of a stretch without noise.
constexpr double rounding_share = 1e-5;
// With this many levels, rounding is noise that can be removed without harm to a clean drawing.
constexpr double many_levels = 24;
// Fewer coefficients than this cannot tell noise from a feature.
constexpr double fewest_coefficients = 12;
// Complete leaves serve if they are one in so many, or have this many samples.
constexpr double one_complete_in = 3, enough_complete_samples = 4000;
// Leaves that vary in a constant array are its features, if they are below both of these.
constexpr double fewest_varying = 16, least_varying_share = 0.05;
// An extreme is flat if this share of the leaves is stuck at it, and this many for each that only
// touches it: solid areas, as opposed to noise that often reaches it.
constexpr double least_flat_share = 0.01, flat_over_touching = 0.7;

// The level of the leaves that are neither clipped nor, beside noisy ones, exactly smooth.
QuietLevel honest_level(LeafEnergies& energies, const std::vector<float>& saturated,
                        const Tally& tally, double range) {
  // If nearly all touch the largest value, it is just the upper of a few levels.
  const double clipped = std::accumulate(saturated.begin(), saturated.end(), 0.0);
  if (clipped > 0 && clipped < 0.8 * tally.varying)
    for (std::size_t i = 0; i < saturated.size(); ++i) energies.valid[i] -= saturated[i];
  const QuietLevel level = quiet_level(energies);
  const double rounding = rounding_share * range * rounding_share * range;
  if (level.measure > rounding) return level;

  // Padding and interpolated stretches. The other leaves count if they are many, and white.
  LeafEnergies rest = energies;
  double count = 0;
  for (std::size_t i = 0; i < rest.valid.size(); ++i)
    count += rest.valid[i] *= rest.measure[i] > rounding;
  const QuietLevel other = quiet_level(rest);
  if (count < 0.15 * tally.varying || other.leaves < std::max(0.5 * count, 8.0) ||
      other.probe > coloured_ratio * other.measure)
    return level;
  energies = std::move(rest);
  return other;
}

// Mostly repeated values are noise below one count if the changes are common, white and not
// sparse spikes on a floor. Otherwise they are a drawing, or a slow signal that was rounded.
bool is_sub_count_noise(const Tally& tally, const QuietLevel& level, double error, double range) {
  const bool on_a_floor = std::min(level.mean, range - level.mean) < 0.2 * range;
  const bool sparse = tally.varying - tally.repeats < 0.17 * tally.complete;
  return tally.varying >= std::max(0.15 * tally.complete, 8.0) && !(on_a_floor && sparse) &&
         level.probe < (1.5 + 4 * error) * level.measure;
}

// The relative standard error of a level's variance.
double error_of(const QuietLevel& level, const Bands& bands) {
  return std::sqrt(2 / (level.leaves * bands.counts[Bands::measure]));
}

// The law of white noise, and whether the spectrum suggests that it is not white.
std::pair<VarianceLaw, bool> white_law(const LeafEnergies& energies, const QuietLevel& level,
                                       const Bands& bands, const Tally& tally, bool stepped) {
  const double error = error_of(level, bands);
  VarianceLaw law = fit_law(energies, level);
  const bool coloured = !stepped && (bands.counts[Bands::probe] == 2
                                         ? probe_is_steadily_loud(energies, tally.varying)
                                         : law.probe_ratio > coloured_ratio * (1 + 2 * error));
  // Signal that reaches the measure shows less in its top. If the spectrum is still falling
  // there, no floor of noise has been reached, and the fall is followed two steps further.
  const double top_error = std::sqrt(
      2 / level.leaves * (1 / bands.counts[Bands::top] - 1 / bands.counts[Bands::measure]));
  const double fall = level.top / level.measure;
  if (law.probe_ratio > textured_ratio * (1 + 2 * error)) law = {level.measure};
  if (law.gain == 0)
    law.base *= std::min(coloured ? fall * fall * fall : fall * (1 + 2 * top_error), 1.0);
  return {law, coloured};
}

template <class T>
BlindNoise judge(Strips<T>& strips, const Bands& bands, double leaves, bool range_only) {
  BlindNoise noise;
  noise.magnitudes.range = sample_range(strips, noise.observed);
  noise.observed /= leaves * bands.terms;
  const T low = T(noise.magnitudes.range.low), high = T(noise.magnitudes.range.high);
  if (range_only) return noise;
  if (noise.observed == 0 || (low == high && noise.observed < 1)) noise.doubt = Doubt::gaps;
  if (noise.observed == 0 || low == high ||
      leaves * bands.counts[Bands::measure] < fewest_coefficients)
    return noise;

  constexpr double range = Strips<T>::scaled_range;
  const Tally tally = strips.measure(bands, low, high);
  if (tally.complete < std::min(leaves / one_complete_in, enough_complete_samples / bands.terms)) {
    noise.doubt = Doubt::gaps;
    return noise;
  }
  const QuietLevel level = honest_level(strips.energies, strips.saturated, tally, range);
  const bool stepped = tally.repeats > 0.5 * tally.varying;
  if (stepped && !is_sub_count_noise(tally, level, error_of(level, bands), range)) {
    const auto [step, mean] = strips.steps();
    // Rounding to steps of one size, whose error is uniform.
    if (mean < 1.5 * step && double(high) - double(low) >= many_levels * step)
      noise.sigma = noise.magnitudes.noise = step / std::sqrt(12.0);
    return noise;
  }
  if (level.leaves == 0 || level.measure == 0 ||
      tally.varying < std::min(fewest_varying, least_varying_share * tally.complete))
    return noise;

  const auto [law, coloured] = white_law(strips.energies, level, bands, tally, stepped);
  const double unit = (double(high) - double(low)) / range;
  noise.sigma = std::sqrt(law.base) * unit, noise.gain = law.gain * unit;
  noise.offset = law.gain != 0 ? low + law.offset * unit : 0;
  noise.magnitudes.noise =
      std::sqrt(law.base + std::max(law.gain * (level.mean - law.offset), 0.0)) * unit;
  noise.doubt = coloured ? Doubt::coloured : Doubt::none;
  for (int k = 0; k < 2 && !stepped; ++k)
    if (tally.stuck[k] >
        std::max(least_flat_share * tally.complete, flat_over_touching * tally.touching[k]))
      noise.flat[k] = k ? high : low;
  return noise;
}

template <class T>
void estimate_all(const View& items, const Extents& shape, bool stacked, bool range_only,
                  const View& results, Workers& workers) {
  const Bands bands(shape);
  const std::vector<Box> strips = noise_strips(shape);
  constexpr Index group = 16;
  // Small items that lie side by side are first turned round together.
  const bool turn = items.shape[0] > 1 && shape.product() <= 1 << 14 &&
                    std::abs(items.stride[0]) < std::abs(items.stride.back());
  // Those, and any of a few thousand samples, are too little work to be a task each.
  const Index step = turn || shape.product() < 1 << 12 ? group : 1;
  std::vector<std::pair<Strips<T>, Patch<T>>> memories(
      std::min<Index>(workers.threads(), items.shape[0]));
  workers.for_each(ceil_div(items.shape[0], step), [&](Index task, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    auto& [sampled, turned] = memories[thread];
    const Range range{task * step, std::min((task + 1) * step, items.shape[0])};
    Window some{items.window(Box::whole(items.shape).with(0, range)), Extents(shape.rank())};
    if (turn) {
      turned.load(some, Box::whole(items.shape.erased(0)));
      some = turned.window();
    }
    for (Index i = range.low; i < range.high; ++i) {
      sampled.load(strips, some.layer(i - range.low), stacked);
      results.entry<BlindNoise>(i) =
          judge(sampled, bands,
                double(strips.size()) * double(strips[0].size.product() / bands.terms), range_only);
    }
  });
}

}  // namespace

void estimate_noise(const View& items, const Extents& shape, bool stacked, bool range_only,
                    const View& results, Workers& workers) {
  (items.type == Scalar::f32 ? estimate_all<float> : estimate_all<double>)(items, shape, stacked,
                                                                           range_only, results,
                                                                           workers);
}

}  // namespace besovfit
