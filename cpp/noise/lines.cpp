#include "noise/lines.hpp"

#include <bit>
#include <numbers>

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;
constexpr Index shortest = 32, longest = 512;  // transforms
// Entry p of a transform has the frequency whose bits are p's in reverse. So p modulo 16 tells the
// sixteenth of the circle, and two of those, mirrored, are a band.
constexpr int sectors = 2 * LineSpectrum::bands, vectors = sectors / width;
using Sectors = std::array<V, vectors>;

// For each stage: the cosines, then the sines.
const std::vector<float>& twiddles(Index size) {
  static const auto tables = [] {
    std::array<std::vector<float>, std::bit_width(std::size_t(longest))> all;
    for (Index n = shortest; n <= longest; n *= 2)
      for (Index span = 1; span < n; span *= 2)
        for (const double phase : {0.0, std::numbers::pi / 2})
          for (Index i = 0; i < n / 2; ++i)
            all[std::countr_zero(std::size_t(n))].push_back(float(
                std::cos(2 * std::numbers::pi * double(i / span * span) / double(n) + phase)));
    return all;
  }();
  return tables[std::countr_zero(std::size_t(size))];
}

// Pease's Fourier transform, whose stages all move the data alike. Both arrays have the real parts
// and then the imaginary ones. It needs no reordering, which is half of a library's time at this
// size.
const float* fourier(float* from, float* to, Index size) {
  const Index half = size / 2;
  const float* factors = twiddles(size).data();
  for (Index span = 1; span < size; span *= 2, factors += size, std::swap(from, to)) {
    for (Index i = 0; i < half; i += width) {
      V sums[2], differences[2];
      for (int part = 0; part < 2; ++part) {
        const V a = load(from + part * size + i), b = load(from + part * size + half + i);
        sums[part] = a + b, differences[part] = a - b;
      }
      const V cosine = load(factors + i), sine = load(factors + half + i);
      V turned[] = {differences[0] * cosine - differences[1] * sine,
                    differences[0] * sine + differences[1] * cosine};
      for (int part = 0; part < 2; ++part) {
        interleave(sums[part], turned[part]);
        store(to + part * size + 2 * i, sums[part]);
        store(to + part * size + 2 * i + width, turned[part]);
      }
    }
  }
  return from;
}

// Interpolates across gaps and unusual samples, and returns their number.
template <class T>
Index bridge(T* line, Index length, T low, T high) {
  Index gaps = 0;
  for (Index x = 0; x < length; ++x) gaps += !((line[x] >= low) & (line[x] <= high));
  if (gaps == length) std::fill_n(line, length, T(0));
  for (Index x = 0, last = -1; gaps > 0 && gaps < length && x <= length; ++x) {
    if (x < length && !(line[x] >= low && line[x] <= high)) continue;
    const T left = line[last < 0 ? x : last], right = x < length ? line[x] : left;
    for (Index i = last + 1; i < x; ++i)
      line[i] = left + (right - left) * (T(i - last) / T(x - last));
    last = x;
  }
  return gaps;
}

// Less its mean and under the window (1 - t^2)^4, whose leakage falls by 30 dB an octave. Returns
// the window's sum of squares, or zero for a constant line.
template <class T>
float taper(const T* line, Index length, T scale, float* out, Index size) {
  const auto window = [&](Index x) {
    const V t = (2 * (lane_numbers<float>() + float(x)) + float(1 - length)) / float(length + 1);
    const V base = larger(1 - t * t, V{});
    return base * base * (base * base);
  };
  V sum{}, weight{}, squares{}, reach{};
  for (Index x = 0; x < size; x += width) {
    V value = converted<V>(
        (load_between<WideLanes<T>>(line + x, 0, length - x) - line[length / 2]) * scale);
    const V taper = window(x);
    store(out + x, value = taper > 0 ? value : 0);
    sum += taper * value, weight += taper, squares += taper * taper;
    reach = larger(value * value, reach);
  }
  const float mean = lane_sum(sum) / lane_sum(weight);
  for (Index x = 0; x < size; x += width) store(out + x, (load(out + x) - mean) * window(x));
  return lane_max(reach) > 0 ? lane_sum(squares) : 0;
}

// Gives each sector the mean of itself and its mirror image, whose bits are all the other way.
Sectors folded(const Sectors& values) {
  const auto flat = std::bit_cast<std::array<float, sectors>>(values);
  std::array<float, sectors> means;
  for (int s = 0; s < sectors; ++s) means[s] = (flat[s] + flat[sectors - 1 - s]) / 2;
  return std::bit_cast<Sectors>(means);
}

void to_bands(const Sectors& values, std::array<float, LineSpectrum::bands>& bands) {
  constexpr int sector_of[] = {0, 8, 4, 12, 2, 10, 6, 14};
  for (int b = 0; b < LineSpectrum::bands; ++b)
    bands[b] = values[sector_of[b] / width][sector_of[b] % width];
}

void summarise(const std::vector<float>& powers, std::vector<float>& logs, LineSpectrum& spectrum) {
  const Index count = Index(powers.size());
  const auto mean_of = [&](auto value_at) {
    Sectors sums{};
    for (Index i = 0; i < count; i += sectors)
      for (int k = 0; k < vectors; ++k) sums[k] += value_at(i + k * width, k);
    for (V& sum : sums) sum *= float(sectors) / float(count);
    return folded(sums);
  };
  logs.resize(count);
  for (Index i = 0; i < count; i += width) store(&logs[i], rough_log(load(&powers[i])));
  Sectors mean = mean_of([&](Index i, int) { return load(&powers[i]); });
  for (V& value : mean) value = rough_log(value);
  to_bands(mean, spectrum.mean);
  Sectors level = mean_of([&](Index i, int) { return load(&logs[i]); });
  to_bands(level, spectrum.typical);
  // The mean logarithm, with powers above four times that left out by degrees. Noise alone settles
  // 1.3 below the logarithm of its variance.
  for (int round = 0; round < 3; ++round) {
    const auto weight = [&](Index i, int k) {
      return smaller(larger(level[k] + 3 - load(&logs[i]), V{}), broadcast(2.f));
    };
    const Sectors total = mean_of(weight);
    level = mean_of([&](Index i, int k) { return weight(i, k) * load(&logs[i]); });
    for (int k = 0; k < vectors; ++k) level[k] /= total[k];
  }
  for (V& value : level) value += 1.3f;
  to_bands(level, spectrum.floor);
}

}  // namespace

template <class T>
LineSpectrum Lines<T>::spectrum(const Excerpt& excerpt, int axis, double scale,
                                const double* usual) {
  const Selection& selection = excerpt.selections[1 + axis];
  const Extents shape = selection.shape();
  if (shape.product() == 0) return {};
  samples_.resize(shape.product());
  excerpt.copy(1 + axis, selection.as_lines(samples_.data(), axis));
  return of_samples(selection.lengths[axis], scale, usual);
}

template <class T>
LineSpectrum Lines<T>::near(std::span<const T> run, Index place, double scale,
                            const double* usual) {
  const Index size = Index(run.size()), length = std::min<Index>(size, 112), shift = 32;
  const Index first =
      std::clamp<Index>(place - (length + shift) / 2, 0, std::max<Index>(size - length - shift, 0));
  samples_.clear();
  for (const Index start : {first, std::min(first + shift, size - length)})
    samples_.insert(samples_.end(), &run[start], &run[start] + length);
  return of_samples(length, scale, usual);
}

template <class T>
LineSpectrum Lines<T>::of_samples(Index length, double scale, const double* usual) {
  const Index count = Index(samples_.size()) / length;
  const Index size = std::max(Index(std::bit_ceil(std::size_t(length))), shortest);
  work_.resize(4 * size), powers_.clear();
  LineSpectrum spectrum{.length = length};
  constexpr double largest = std::numeric_limits<T>::max();
  // Two lines are the real and the imaginary part of one transform.
  for (Index first = 0; first + 1 < count; first += 2) {
    float squares = 0, gaps = 0;
    for (int part = 0; part < 2; ++part) {
      T* const line = &samples_[(first + part) * length];
      const float share = float(bridge(line, length, T(std::max(usual[0], -largest)),
                                       T(std::min(usual[1], largest)))) /
                          float(length);
      const float weight = taper(line, length, T(scale), &work_[part * size], size);
      squares += weight, gaps += weight * share;
    }
    if (squares == 0) continue;
    ++spectrum.pairs, spectrum.gaps += gaps / squares;
    const float* const result = fourier(work_.data(), &work_[2 * size], size);
    powers_.resize(spectrum.pairs * size);
    float* const powers = &powers_[(spectrum.pairs - 1) * size];
    V total{};
    for (Index i = 0; i < size; i += width) {
      const V real = load(result + i), imaginary = load(result + size + i);
      const V power = (real * real + imaginary * imaginary) / squares;
      store(powers + i, power), total += power;
    }
    powers[0] = powers[size / 2];  // the mean was taken off, so its neighbour stands for it
    // Well above the transform's rounding, which must not decide anything.
    const float least = 1e-11f * lane_sum(total) / float(size) + 1e-24f;
    for (Index i = 0; i < size; i += width) store(powers + i, load(powers + i) + least);
  }
  if (spectrum.pairs == 0) return spectrum;
  spectrum.gaps /= float(spectrum.pairs);
  summarise(powers_, logs_, spectrum);
  return spectrum;
}

template class Lines<float>;
template class Lines<double>;

}  // namespace besovfit
