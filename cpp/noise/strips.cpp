#include "noise/strips.hpp"

#include <cmath>
#include <numeric>

#include "basis/leaf_transform.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;
constexpr int most_terms = Bands::most_terms;

// Up to 64 samples, shared among the axes that have room.
Extents leaf_sides(const Extents& shape) {
  Extents sides(shape.rank(), 1);
  for (int round = 0; round < 3; ++round)
    for (int a = shape.rank() - 1; a >= 0; --a)
      if (2 * sides[a] <= shape[a] && sides.product() < most_terms) sides[a] *= 2;
  return sides;
}

// The coefficients of a vector of leaves, in place of their samples.
BESOVFIT_INLINE void transform(V* v, const Extents& sides, int terms) {
  for (int a = sides.rank() - 1, step = 1; a >= 0; step *= int(sides[a--])) {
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
}

}  // namespace

std::vector<Box> noise_strips(const Extents& shape) {
  // A strip is a row of leaves with about 1,024 samples, or 256 where leaves are small.
  const Extents sides = leaf_sides(shape);
  const Index terms = sides.product(), fitting = shape.back() / sides.back();
  // A small array's rows are taken whole.
  const Index wanted = shape.product() <= 4096 ? 512 : terms < most_terms ? 32 : 16;
  const Index across = ceil_div(fitting, wanted);
  Extents size = sides, places = shape;
  size.back() *= fitting / across;
  for (int a = 0; a < shape.rank(); ++a) places[a] = shape[a] / size[a];
  const Index available = places.product();
  // Half of them, but within bounds that give a level to about a percent at a fixed cost.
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

Bands::Bands(const Extents& shape) : sides(leaf_sides(shape)), terms(int(sides.product())) {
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

template <class T>
void Strips<T>::load(const std::vector<Box>& boxes, const Window& item, bool stacked) {
  strips_.resize(boxes.size());
  for (std::size_t s = 0; s < boxes.size(); ++s) {
    Box box = boxes[s];
    if (stacked) box.begin = Extents(box.rank()).with(0, Index(s) * box.size[0]);
    if (!strips_[s].borrow(item, box, lane_count<T>)) strips_[s].load(item, box);
  }
}

template <class T>
T Strips<T>::pick(Index k, Index picks) const {
  const Patch<T>& strip = strips_[k * count() / picks];
  const Extents position = strip.box.size.unravel(strip.box.size.product() * k / picks);
  return strip.layer()[position.dot(strip.stride)];
}

template <class T>
std::pair<T, T> Strips<T>::extremes(T above, T below, double* observed) const {
  Lanes<T> lows = broadcast(T(INFINITY)), highs = -lows, counts{};
  for_each_row([&](const T* values, Index length) BESOVFIT_INLINE_LAMBDA {
    for (Index x = 0; x < length; x += lane_count<T>) {
      Lanes<T> value = besovfit::load(values + x);
      if (x + lane_count<T> > length) value = lane_numbers<T>() < T(length - x) ? value : T(NAN);
      lows = (value > above) & (value < lows) ? value : lows;
      highs = (value < below) & (value > highs) ? value : highs;
      counts = value == value ? counts + 1 : counts;
    }
  });
  if (observed) *observed = lane_sum(counts);
  return {-lane_max(-lows), lane_max(highs)};
}

template <class T>
std::pair<double, double> Strips<T>::steps() const {
  double least = INFINITY, sum = 0, changes = 0;
  for_each_row([&](const T* values, Index length) {
    for (Index x = 1; x < length; ++x)
      if (const double step = std::abs(double(values[x]) - double(values[x - 1])); step > 0)
        least = std::min(least, step), sum += step, ++changes;
  });
  return {least, sum / changes};
}

template <class T>
Tally Strips<T>::measure(const Bands& bands, T low, T high) {
  const Extents& sides = bands.sides;
  const int last = sides.rank() - 1, side = int(sides[last]), terms = bands.terms;
  const Index per_strip = strips_[0].box.size[last] / side;
  energies.resize(Index(strips_.size()) * per_strip + width);
  energies.freedom = bands.counts[Bands::measure];
  saturated.assign(energies.valid.size(), 0);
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
          for (auto& values : wide) values = (values < low) | (values > high) ? T(NAN) : values;
          deinterleave<n()>(wide);
          if (j == 0) anchor = wide[0];
          for (int q = 0; q < n; ++q) v[j++] = converted<V>((wide[q] - anchor) * scale);
        });
        level = converted<V>((anchor - low) * scale);
      });
      // Counts of repeated samples, and of those at the largest value but for rounding.
      for (int j = 0; j < terms; ++j) {
        if (j > 0) same = v[j] == v[j - 1] ? same + 1 : same;
        darkest = smaller(v[j], darkest);
        full = v[j] + level > ceiling * 0.999999f ? full + 1 : full;
      }
      transform(v, sides, terms);
      V sums[3] = {};
      for (int j = 1; j < terms; ++j)
        for (int band = 0; band < 3; ++band) sums[band] += bands.weights[band][j] * (v[j] * v[j]);

      const V mean = level + v[0] / float(terms), one = broadcast(1.f);
      // A leaf with a gap has a mean of NaN.
      const V whole =
          (mean * 0 == 0) & (lane_numbers<float>() < float(per_strip - first)) ? one : 0;
      const V valid = same < float(terms - 1) ? whole : 0;
      complete += whole, varying += valid, repeats += valid * same;
      const V at_extreme[] = {darkest + level < ceiling * 1e-6f ? one : 0, full > 0 ? one : 0};
      for (int k = 0; k < 2; ++k)
        stuck[k] += (whole - valid) * at_extreme[k], touching[k] += valid * at_extreme[k];
      store(&energies.valid[at], valid);
      store(&energies.mean[at], valid > 0 ? mean : 0);
      store(&energies.probe[at], valid > 0 ? sums[0] : 0);
      store(&energies.measure[at], valid > 0 ? sums[1] : 0);
      store(&energies.top[at], valid > 0 ? sums[2] : 0);
      store(&saturated[at], full > float(std::max(terms / 8, 1)) ? valid : 0);
      at += std::min(width, per_strip - first);
    }
  }
  return {lane_sum(complete),
          lane_sum(varying),
          lane_sum(repeats) / float(terms - 1),
          {lane_sum(stuck[0]), lane_sum(stuck[1])},
          {lane_sum(touching[0]), lane_sum(touching[1])}};
}

template class Strips<float>;
template class Strips<double>;

}  // namespace besovfit
