#include "noise/blind.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "base/leaf_transform.hpp"
#include "base/patch.hpp"
#include "noise/law.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;
constexpr int most_terms = 64;

// The data's range is scaled to this, which leaves room for squares above and noise below.
constexpr double scaled_range = 1e12;
// Noise alone has a probe as large as its measure. Beyond the first ratio correlation is looked
// for; beyond the second, what was measured is taken for texture unless correlation explains it.
constexpr double coloured_ratio = 1.3, textured_ratio = 2.5;

// Up to 64 samples, shared among the axes that have room.
Extents leaf_sides(const Extents& shape) {
  Extents sides(shape.rank(), 1);
  for (int round = 0; round < 3; ++round)
    for (int a = shape.rank() - 1; a >= 0; --a)
      if (2 * sides[a] <= shape[a] && sides.product() < most_terms) sides[a] *= 2;
  return sides;
}

// Each term's weight in the probe, the measure and its top. The measure is the finer half of the
// terms, and the probe the rest above degree one.
struct Bands {
  Extents sides;
  int terms;
  std::array<float, most_terms> weights[3] = {};
  float counts[3] = {};

  explicit Bands(const Extents& shape) : sides(leaf_sides(shape)), terms(int(sides.product())) {
    const Index highest = std::accumulate(sides.begin(), sides.end(), Index{0}) - sides.rank();
    for (int j = 1; j < terms; ++j) {
      const Extents term = sides.unravel(j);
      const Index degree = std::accumulate(term.begin(), term.end(), Index{0});
      const bool measured = 2 * degree > highest;
      const bool member[] = {!measured && degree > 1, measured, 4 * degree >= 3 * highest};
      for (int band = 0; band < 3; ++band) {
        counts[band] += weights[band][j] = member[band];
        for (int a = 0; a < sides.rank(); ++a)
          weights[band][j] *= float(leaf_inverse_norm(int(sides[a]), int(term[a])));
      }
    }
    for (int band = 0; band < 3; ++band)
      for (float& weight : weights[band]) weight /= std::max(counts[band], 1.f);
  }
};

template <class T>
class Estimator {
 public:
  BlindNoise run(const Bands& bands, const std::vector<Box>& strips, const Window& item,
                 bool stacked);
  Patch<T> group;

 private:
  struct Tally {
    double complete = 0, varying = 0,
           repeats = 0;                      // leaves, and the sum of their shares of repeats
    double stuck[2] = {}, touching[2] = {};  // constant, and other, leaves at each extreme
  };
  Tally measure(const Bands& bands, T low, T high);

  std::vector<Patch<T>> strips_;
  LeafEnergies energies_;
  std::vector<float> saturated_;
};

template <class T>
auto Estimator<T>::measure(const Bands& bands, T low, T high) -> Tally {
  const Extents& sides = bands.sides;
  const int last = sides.rank() - 1, side = int(sides[last]), terms = bands.terms;
  const Index per_strip = strips_[0].box.size[last] / side;
  energies_.resize(Index(strips_.size()) * per_strip + width);
  energies_.freedom = bands.counts[1];
  saturated_.assign(energies_.valid.size(), 0);
  const T scale = T(scaled_range / (double(high) - double(low)));
  const V ceiling = broadcast(float((high - low) * scale));
  V complete{}, varying{}, repeats{}, stuck[2] = {}, touching[2] = {};
  Index at = 0;
  for (const Patch<T>& strip : strips_) {
    for (Index first = 0; first < per_strip; first += width) {
      // Differences are taken before the rounding to single precision.
      V v[most_terms], level{}, same{}, full{}, darkest{};
      dispatch<1, 2, 4, 8>(side, [&](auto n) {
        WideLanes<T> anchor{};
        int j = 0;
        for_each_run(strip.box.size, strip.stride, strip.stride, [&](Index row, Index) {
          WideLanes<T> wide[n()];
          const Index left = strip.box.size[last] - first * n;
          for (int q = 0; q < n; ++q)
            wide[q] = load_between<WideLanes<T>>(strip.layer() + row + first * n + q * width, 0,
                                                 left - q * width);
          deinterleave<n()>(wide);
          if (j == 0) anchor = wide[0];
          for (int q = 0; q < n; ++q)
            v[j++] = __builtin_convertvector((wide[q] - anchor) * scale, V);
        });
        level = __builtin_convertvector((anchor - low) * scale, V);
      });
      for (int j = 0; j < terms; ++j) {
        if (j > 0) same = v[j] == v[j - 1] ? same + 1 : same;
        darkest = smaller(v[j], darkest);
        full = v[j] + level > ceiling * 0.999999f ? full + 1 : full;
      }
      for (int a = last, step = 1; a >= 0; step *= int(sides[a--])) {
        dispatch<2, 4, 8>(int(sides[a]), [&](auto n) {
          for (int block = 0; block < terms; block += step * n) {
            for (int j = block; j < block + step; ++j) {
              V line[n()];
              for (int q = 0; q < n; ++q) line[q] = v[j + q * step];
              LeafTransform<n()>::forward(line);
              for (int q = 0; q < n; ++q) v[j + q * step] = line[q];
            }
          }
        });
      }
      V sums[3] = {};
      for (int j = 1; j < terms; ++j)
        for (int band = 0; band < 3; ++band) sums[band] += bands.weights[band][j] * (v[j] * v[j]);

      const V mean = level + v[0] / float(terms), one = broadcast(1.f);
      const V whole =
          (mean * 0 == 0) & (lane_numbers<float>() < float(per_strip - first)) ? one : 0;
      const V valid = same < float(terms - 1) ? whole : 0;
      complete += whole, varying += valid, repeats += valid * same;
      const V at_extreme[] = {darkest + level < ceiling * 1e-6f ? one : 0, full > 0 ? one : 0};
      for (int k = 0; k < 2; ++k)
        stuck[k] += (whole - valid) * at_extreme[k], touching[k] += valid * at_extreme[k];
      store(&energies_.valid[at], valid);
      store(&energies_.mean[at], valid > 0 ? mean : 0);
      store(&energies_.probe[at], valid > 0 ? sums[0] : 0);
      store(&energies_.measure[at], valid > 0 ? sums[1] : 0);
      store(&energies_.top[at], valid > 0 ? sums[2] : 0);
      store(&saturated_[at], full > float(std::max(terms / 8, 1)) ? valid : 0);
      at += std::min(width, per_strip - first);
    }
  }
  return {lane_sum(complete),
          lane_sum(varying),
          lane_sum(repeats) / float(terms - 1),
          {lane_sum(stuck[0]), lane_sum(stuck[1])},
          {lane_sum(touching[0]), lane_sum(touching[1])}};
}

template <class T>
BlindNoise Estimator<T>::run(const Bands& bands, const std::vector<Box>& strips, const Window& item,
                             bool stacked) {
  strips_.resize(strips.size());
  Lanes<T> lows = broadcast(T(INFINITY)), highs = -lows;
  for (std::size_t s = 0; s < strips.size(); ++s) {
    Patch<T>& strip = strips_[s];
    Box box = strips[s];
    if (stacked) box.begin = Extents(box.rank()).with(0, Index(s) * box.size[0]);
    if (!strip.borrow(item, box, lane_count<T>)) strip.load(item, box);
    const Index length = box.size.back();
    for_each_run(box.size, strip.stride, strip.stride, [&](Index row, Index) {
      for (Index x = 0; x < length; x += lane_count<T>) {
        Lanes<T> value = load(strip.layer() + row + x);
        value =
            lane_numbers<T>() < T(length - x) ? value + value * 0 : T(NAN);  // infinity too is NaN
        lows = smaller(value, lows), highs = larger(value, highs);
      }
    });
  }
  const T low = -lane_max(-lows), high = lane_max(highs);
  if (!(high > low) || bands.counts[1] == 0)
    return {0, 0, 0, 0, double(high < low ? Doubt::gaps : Doubt::none)};
  const Tally tally = measure(bands, low, high);
  const double leaves = double(strips.size()) * double(strips[0].size.product() / bands.terms);
  if (tally.complete < std::min(leaves / 3, 4000.0 / bands.terms))
    return {0, 0, 0, 0, double(Doubt::gaps)};

  // Leaves that touch the largest value often are clipped, unless nearly all are: then it is just
  // the upper of a few levels.
  const double clipped = std::accumulate(saturated_.begin(), saturated_.end(), 0.0);
  if (clipped > 0 && clipped < 0.8 * tally.varying)
    for (std::size_t i = 0; i < saturated_.size(); ++i) energies_.valid[i] -= saturated_[i];
  const QuietLevel level = quiet_level(energies_);
  // A few leaves that vary in a constant array are its features.
  if (level.leaves == 0 || level.measure == 0 ||
      tally.varying < std::min(16.0, 0.05 * tally.complete))
    return {};
  VarianceLaw law = fit_law(energies_, level);

  // Mostly repeated values are noise below one count if they are common and white. Otherwise they
  // are the edges of a clean drawing.
  const bool stepped = tally.repeats > 0.5 * tally.varying;
  const double error = std::sqrt(2 / (level.leaves * bands.counts[1]));
  if (stepped && (tally.varying < 0.15 * tally.complete || law.probe_ratio > 1.5 + 4 * error))
    return {};

  const bool coloured =
      !stepped && (bands.counts[0] == 2 ? probe_is_steadily_loud(energies_, tally.varying)
                                        : law.probe_ratio > coloured_ratio * (1 + 2 * error));
  // Signal that reaches the measure shows less in its top. If the spectrum is still falling
  // there, no floor of noise has been reached, and the fall is followed two steps further.
  const double top_error =
      std::sqrt(2 / level.leaves * (1 / bands.counts[2] - 1 / bands.counts[1]));
  const double fall = std::min(level.top / level.measure * (1 + 2 * top_error), 1.0);
  if (law.probe_ratio > textured_ratio * (1 + 2 * error)) law = {level.measure};
  if (law.gain == 0)
    law.base *= coloured ? std::pow(std::min(level.top / level.measure, 1.0), 3) : fall;

  const double unit = (double(high) - double(low)) / scaled_range;
  const double typical = law.base + std::max(law.gain * (level.mean - law.offset), 0.0);
  BlindNoise noise{std::sqrt(law.base) * unit, law.gain * unit,
                   law.gain != 0 ? low + law.offset * unit : 0, std::sqrt(typical) * unit,
                   double(coloured ? Doubt::coloured : Doubt::none)};
  // Solid areas, as opposed to noise that often happens to reach the extreme.
  for (int k = 0; k < 2 && !stepped; ++k)
    if (tally.stuck[k] > std::max(0.01 * tally.complete, 0.7 * tally.touching[k]))
      noise.flat[k] = k ? high : low;
  return noise;
}

template <class T>
void estimate_all(const View& items, const Extents& shape, bool stacked, BlindNoise* results,
                  Workers& workers) {
  const Bands bands(shape);
  const std::vector<Box> strips = noise_strips(shape);
  constexpr Index group = 16;
  // Small items that lie side by side are first turned round together.
  const bool turn = items.shape[0] > 1 && shape.product() <= 1 << 14 &&
                    std::abs(items.stride[0]) < std::abs(items.stride.back());
  const Index step = turn || shape.product() < 1 << 12 ? group : 1;
  std::vector<Estimator<T>> estimators(std::min<Index>(workers.threads(), items.shape[0]));
  workers.for_each(ceil_div(items.shape[0], step), [&](Index task, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    Estimator<T>& estimator = estimators[thread];
    const Range range{task * step, std::min((task + 1) * step, items.shape[0])};
    Window some{items.window(Box::whole(items.shape).with(0, range)), Extents(shape.rank())};
    if (turn) {
      estimator.group.load(some, Box::whole(items.shape.erased(0)));
      some = estimator.group.window();
    }
    for (Index i = range.low; i < range.high; ++i)
      results[i] = estimator.run(bands, strips, some.layer(i - range.low), stacked);
  });
}

}  // namespace

std::vector<Box> noise_strips(const Extents& shape) {
  // A strip is a row of leaves with about 1,024 samples, or 256 where leaves are small.
  const Extents sides = leaf_sides(shape);
  const Index terms = sides.product(), fitting = shape.back() / sides.back();
  const Index wanted = shape.product() <= 4096 ? 512 : terms < most_terms ? 32 : 16;
  const Index across = ceil_div(fitting, wanted);
  Extents size = sides, places = shape;
  size.back() *= fitting / across;
  for (int a = 0; a < shape.rank(); ++a) places[a] = shape[a] / size[a];
  const Index available = places.product();
  const Index count = std::min(available, std::clamp<Index>(available / 2, 128, 256));

  // One from each run of the places, at golden-ratio steps so as not to fall in step with rows.
  std::vector<Box> strips;
  for (Index s = 0; s < count; ++s) {
    const Index first = s * available / count, next = (s + 1) * available / count;
    const double jitter = std::fmod(double(s) * 0.6180339887498949, 1.0);
    Box& strip = strips.emplace_back(
        Box{places.unravel(first + Index(jitter * double(next - first))), size});
    for (int a = 0; a < shape.rank(); ++a) strip.begin[a] *= size[a];
  }
  return strips;
}

void estimate_noise(const View& items, const Extents& shape, bool stacked, BlindNoise* results,
                    Workers& workers) {
  (items.type == Scalar::f32 ? estimate_all<float> : estimate_all<double>)(items, shape, stacked,
                                                                           results, workers);
}

}  // namespace besovfit
