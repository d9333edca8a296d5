// How far the samples of level 0 miss their background, which is the next stored level's estimate
// as it predicts them. A faint spot is sought in these differences.
#pragma once

#include "denoise/run/variance.hpp"
#include "denoise/run/weights.hpp"

namespace besovfit {

// All are in units of the job's noise.
namespace miss_layer {
inline constexpr int score = 0;  // the miss times the root, within `score_limit`
inline constexpr int miss = 1;
inline constexpr int root = 2;  // of the sample's precision; zero in a gap
inline constexpr int skew = 3;  // the variance's slope with the signal
inline constexpr int count = 4;
}  // namespace miss_layer

// The heavier the tails, the less one sample may count, so that no few of them make a spot.
double score_limit(const Job& job, Index item);

// The variance of the noise under a Gaussian with these variances, over that of white noise.
double colour_under(const Job& job, Index item, const std::array<float, max_axes>& variances);

template <class T>
class Misses {
 public:
  // All later boxes lie in this one, and have all its items.
  void begin(const Job& job, const Window& coarse_result, const Box& box);
  void take_samples(const Window& samples, const Box& box);
  // For a box of those samples.
  const Patch<T>& predict(const Box& box);
  // These are for a part of that box, whose corner is written to `out`.
  void write_scores(const Box& box, float* out, const Extents& stride) const;
  void write_layers(const Patch<float>& out) const;

 private:
  template <class Write>
  void measure(const Box& box, const Extents& stride, Write write) const;

  const Job* job_ = nullptr;
  bool is_plain_ = false;  // every sample has the variance 1
  Patch<T> levels_[2], widened_, background_, samples_, spare_;
  Precisions<T> precisions_;
  Patch<float> field_, spare_field_;
  PerItem<T> scale_, datum_;
  PerItem<float> limit_, rounding_;
  LawRows<float> laws_;
};

}  // namespace besovfit
