// The floor of variation that the leaves of a level share, and how they lie on it.
//
// Noise is in every leaf and is as steady as chi-squared. Signal comes and goes.
#pragma once

#include "noise/leaves.hpp"

namespace besovfit {

using PerBand = std::array<float, most_bands>;

// All levels are logarithms of variances. Two sets of leaves are taken for noise. The *white* ones
// have a probe no louder than the measure usually is, which picks them without biasing the measure.
// The *quiet* ones are the lowest cluster once each band is scaled by its typical size, which asks
// nothing of the spectrum.
struct Floor {
  float white_level = 0;  // the measure of the white leaves
  PerBand white{}, quiet{};
  PerBand typical{}, mean{};  // over all leaves: the mean logarithm, and the logarithm of the mean
  PerBand quiet_typical{};    // below `quiet` by a known amount if the terms are Gaussian
  float white_share = 0, quiet_share = 0;
  // The shares of the leaves below some multiples of the quiet and of the white level.
  std::array<float, 6> near_quiet{};
  std::array<float, 5> near_white{};
  // As in Leaves: over the quiet ones, and over all.
  float peakedness[2] = {}, skewness[2] = {}, quietest_row = 0;
};

class FloorFinder {
 public:
  // `relative` is each leaf's expected variance up to one factor, or null if they are alike.
  Floor find(const Leaves& leaves, const Row* relative);
  // The weights of the last call's quiet leaves, which add up to 1.
  const Row& quiet() const { return quiet_; }

 private:
  void find_white(const Leaves& leaves, Floor& floor);
  void find_quiet(const Leaves& leaves, Floor& floor);
  void average(const Leaves& leaves, const Row& weights, PerBand& levels);
  void average_logs(const Leaves& leaves, const Row& weights, PerBand& levels);

  Row all_, white_, quiet_;  // weights
  Row scale_, log_scale_, probe_, measure_, loudness_, log_loudness_, scaled_;
};

// The sum of each leaf's bands, with these factors.
void combine_bands(const Leaves& leaves, const PerBand& factors, Row& sums);

}  // namespace besovfit
