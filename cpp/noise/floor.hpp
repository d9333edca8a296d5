// The floor of variation that the leaves of a level share, and how they lie on it.
//
// Noise is in every leaf and is as steady as chi-squared. Signal comes and goes.
#pragma once

#include "noise/leaves.hpp"

namespace besovfit {

template <class N>
using PerBandOf = std::array<N, most_bands>;
using PerBand = PerBandOf<float>;

// All levels are logarithms of variances. Two sets of leaves are taken for noise. The *white* ones
// have a probe no louder than the measure usually is, which picks them without biasing the measure.
// The *quiet* ones are the lowest cluster once each band is scaled by its typical size, which asks
// nothing of the spectrum.
template <class N>
struct Floor {
  N white_level{};  // the measure of the white leaves
  PerBandOf<N> white{}, quiet{};
  PerBandOf<N> typical{},
      mean{};  // over all leaves: the mean logarithm, and the logarithm of the mean
  PerBandOf<N> quiet_typical{};  // below `quiet` by a known amount if the terms are Gaussian
  N white_share{}, quiet_share{};
  // The shares of the leaves below some multiples of the quiet and of the white level.
  std::array<N, 6> near_quiet{};
  std::array<N, 5> near_white{};
  // As in Leaves: over the quiet ones, and over all.
  N peakedness[2] = {}, skewness[2] = {}, quietest_row{};
};

template <class N>
class FloorFinder {
 public:
  using Row = RowOf<N>;

  // `relative` is each leaf's expected variance up to one factor, or null if they are alike.
  Floor<N> find(const Leaves<N>& leaves, const Row* relative);
  // The weights of the last call's quiet leaves, which add up to 1.
  const Row& quiet() const { return quiet_; }

 private:
  void find_white(const Leaves<N>& leaves, Floor<N>& floor);
  void find_quiet(const Leaves<N>& leaves, Floor<N>& floor);
  void average(const Leaves<N>& leaves, const Row& weights, PerBandOf<N>& levels);
  void average_logs(const Leaves<N>& leaves, const Row& weights, PerBandOf<N>& levels);

  Row all_, white_, quiet_;  // weights
  Row scale_, log_scale_, probe_, measure_, loudness_, log_loudness_, scaled_;
};

// The sum of each leaf's bands. Each has the factor `shares`, times `factors` if there are any.
template <class N>
void combine_bands(const Leaves<N>& leaves, const PerBand& shares, const PerBandOf<N>* factors,
                   RowOf<N>& sums) {
  sums.assign(leaves.weight, [](Index) { return Lanes<float>{}; });
  for (int b = 1; b < leaves.bands->count; ++b) {
    const N factor = shares[b] * (factors ? (*factors)[b] : N{} + 1);
    if (shares[b] != 0)
      sums.assign(sums, [&](Index i) { return sums(i) + factor * leaves.energy[b](i); });
  }
}

// One over each variance.
template <class N>
PerBandOf<N> precisions_of(const Bands& bands, const PerBandOf<N>& levels) {
  PerBandOf<N> precisions;
  for (int b = 1; b < bands.count; ++b) precisions[b] = power_of_two(-levels[b]);
  return precisions;
}

}  // namespace besovfit
