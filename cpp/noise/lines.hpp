// The spectrum of a few long lines, which is fine enough to show the floor between tones.
#pragma once

#include "noise/rows.hpp"
#include "noise/selection.hpp"

namespace besovfit {

// Logarithms of variances, in equal bands up to the highest frequency.
struct LineSpectrum {
  static constexpr int bands = 8;
  std::array<float, bands> mean{}, typical{};
  std::array<float, bands> floor{};  // the lowest cluster of the band's frequencies
  float gaps = 0;                    // the share of the samples that was interpolated
  Index length = 0, pairs = 0;       // no pairs if there are no lines, or none varies
};

template <class T>
class Lines {
 public:
  // Those that the excerpt has along an axis. Samples outside `usual` count as gaps.
  LineSpectrum spectrum(const Excerpt& excerpt, int axis, double scale, const double* usual);
  // Two that overlap, round a place in a run of samples.
  LineSpectrum near(std::span<const T> run, Index place, double scale, const double* usual);

 private:
  LineSpectrum of_samples(Index length, double scale, const double* usual);

  std::vector<T> samples_;
  std::vector<float> work_, powers_, logs_;
};

}  // namespace besovfit
