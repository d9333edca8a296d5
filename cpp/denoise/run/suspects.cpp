#include "denoise/run/suspects.hpp"

#include <bit>

#include "denoise/rules/line.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;
constexpr int side = SpikeRule::side;
// The bars are lowered by far more than single precision rounds.
constexpr double slack = 0.99;

// Two axes are enough, as even a track is sharp along one of any two. They may be the same.
std::array<int, 2> axes_looked_along(const SpikeRule& rule) {
  return {rule.axes[std::max(int(rule.axes.size()) - 2, 0)], rule.axes.back()};
}

// Bit i is set where low <= i < high.
unsigned lanes_between(Index low, Index high) {
  low = std::clamp<Index>(low, 0, width);
  return (1u << std::clamp(high, low, width)) - (1u << low);
}

// The two bounds that a height must pass: on its square over the variance, and over the roughness.
struct LeastHeight {
  float square, factor;
  explicit LeastHeight(const SpikeBar& bar)
      : square(float(slack * bar.threshold * bar.threshold)),
        factor(float(slack * bar.least_factor())) {}
};

// The neighbours of one row along one axis.
struct Neighbours {
  Index before[side], after[side];  // their offsets in memory
  Range tested;  // within the row; the others are too near its ends for these offsets

  Neighbours(Index index, Index length, Index stride, bool along_row, Index row_length)
      : tested(along_row ? Range{std::max<Index>(side - index, 0),
                                 std::min(row_length, length - side - index)}
                         : Range{0, row_length}) {
    for (int k = 0; k < side; ++k) {
      before[k] = along_row ? -k - 1 : (reflected(index - k - 1, length) - index) * stride;
      after[k] = along_row ? k + 1 : (reflected(index + k + 1, length) - index) * stride;
    }
  }
};

// The first vector from x on in which a sample may be far from a nearest neighbour. Nearly all
// vectors end here, so this loop has nothing else in it.
template <class T>
BESOVFIT_INLINE Index past_calm(const T* row, const Neighbours& near, Index x,
                                typename PerItem<T>::Row scale, float least_square) {
  using Wide = WideLanes<T>;
  if (x < near.tested.low) return x;
  const T *const before = row + near.before[0], *const after = row + near.after[0];
  const Index ahead = std::max<Index>(2 * near.after[0], 256);  // this is the first look at them
  for (const Index last = near.tested.high - width; x <= last; x += width) {
    prefetch_to_read(row + x + ahead);
    const Wide sample = load_as<Wide>(row + x);
    const V down = converted<V>((load_as<Wide>(before + x) - sample) * scale.at(x));
    const V up = converted<V>((load_as<Wide>(after + x) - sample) * scale.at(x));
    if (exceeds(down * down, broadcast(least_square)) | exceeds(up * up, broadcast(least_square)))
      break;
  }
  return x;
}

}  // namespace

template <class T>
Box Suspects<T>::read_for(const Job& job, const Box& box) {
  Box read = box;
  for (const int a : axes_looked_along(job.plan.spike_rule()))
    read.set(a, job.plan.with_spike_margin(0, box)[a]);
  return read;
}

template <class T>
const std::vector<Extents>& Suspects<T>::find(const Job& job, const Patch<T>& samples,
                                              const Box& box, const Patch<float>* factors) {
  using Wide = WideLanes<T>;
  const SpikeRule& rule = job.plan.spike_rule();
  const Extents& shape = job.plan.ladder().shape(0);
  const std::array<int, 2> axes = axes_looked_along(rule);
  const LeastHeight lone(rule.lone), cluster(rule.cluster);
  const bool follows_signal = job.follows_signal(), seeks_clusters = rule.largest_cluster > 0;
  const Index length = box.size.back();
  scale_.assign_inverse(job, [&](Index item) { return job.laws[item].unit; });
  if (follows_signal) {
    datum_.assign(job, [&](Index item) { return job.laws[item].anchor; });
    laws_.assign(job, 0);
  }
  found_.clear();
  for_each_row(box, [&, scale = scale_.row()](const Extents& position) {
    const T* const row = samples.layer() + samples.offset(position);
    const float* const factor = factors ? factors->layer() + factors->offset(position) : nullptr;
    const auto along = [&](int a) BESOVFIT_INLINE_LAMBDA {
      return Neighbours(position[a], shape[a], samples.stride[a], a == box.rank() - 1, length);
    };
    // A bit for each sample from x on that may be sharp along an axis.
    const auto sharp = [&](const Neighbours& near, Index x,
                           LeastHeight least) BESOVFIT_INLINE_LAMBDA {
      const Index low = near.tested.low - x, high = near.tested.high - x;
      const Wide sample = load_between<Wide>(row + x, low, high);
      const auto at = [&](Index offset) BESOVFIT_INLINE_LAMBDA {  // less the sample, over the noise
        return converted<V>((load_between<Wide>(row + x + offset, low, high) - sample) *
                            scale.at(x));
      };
      const V before = at(near.before[0]), after = at(near.after[0]);
      V bar = factor ? least.square * load(factor + x) : broadcast(least.square);
      // One of the nearest two is at least as far away as the median.
      unsigned bits = exceeds(before * before, bar) | exceeds(after * after, bar);
      if (bits || follows_signal) [[unlikely]] {
        Line<V> line{};
        line.set(0, before, after);
        for (int k = 1; k < side; ++k) line.set(k, at(near.before[k]), at(near.after[k]));
        const V median = line.median();
        if (follows_signal) {
          const V signal = converted<V>((sample - datum_.row().at(x)) * scale.at(x));
          bar *= laws_.template at<V>(x).at(bounded(signal + median / 2));
        }
        bits = exceeds(median * median, bar) &
               ~exceeds(least.factor * line.roughness(), larger(median, -median));
      }
      if (low <= 0 && high >= width) [[likely]]
        return bits;
      return (bits | ~lanes_between(low, high)) & lanes_between(0, length - x);
    };
    const Neighbours first = along(axes[0]);
    const bool is_plain = !follows_signal && !seeks_clusters && !factor;
    for (Index x = 0; x < length; x += width) {
      if (is_plain) x = past_calm(row, first, x, scale, lone.square);
      if (x >= length) break;
      unsigned bits = sharp(first, x, lone);
      if (!bits && !seeks_clusters) [[likely]]
        continue;
      const bool has_second = axes[1] != axes[0];
      const Neighbours second = along(axes[1]);
      if (bits && has_second) bits &= sharp(second, x, lone);
      if (seeks_clusters) bits |= sharp(first, x, cluster);
      if (seeks_clusters && has_second) bits |= sharp(second, x, cluster);
      for (; bits; bits &= bits - 1)
        found_.push_back(
            position.with(box.rank() - 1, position.back() + x + std::countr_zero(bits)));
    }
  });
  return found_;
}

template class Suspects<float>;
template class Suspects<double>;

}  // namespace besovfit
