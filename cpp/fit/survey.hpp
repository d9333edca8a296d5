// How large the differences are on each level: what the radius, order and thresholds rest on.
#pragma once

#include "fit/difference_noise.hpp"
#include "fit/least_squares.hpp"

namespace besovfit {

// Differences are measured as z = difference / (unit * sqrt(variance)), and each counts with its
// variance as weight. Every total is exact or added in a fixed order, whatever the threads.
class Survey final : public Rule {
 public:
  // Levels 1 to floors.size() - 1 are surveyed; differences with |z| > floor are binned.
  Survey(const Pyramid& pyramid, const LeastSquares& fit, double unit, std::vector<double> floors,
         bool exact_noise, int threads);

  bool wants(int level, Index) const override { return level > 0 && level < int(floors_.size()); }
  void take(int level, Index tile, const Block& differences, int thread) override;

  // The weighted sum of min(z^2, floor^2).
  double bulk(int level) const;
  // The largest |z| * unit, or a bound on it.
  double peak(int level, Index tile) const;

  struct Bin {
    int level;
    double weight, mean_square;  // of z
  };
  // The bins that hold anything. Each spans a quarter of an octave of z^2.
  std::vector<Bin> bins() const;

 private:
  struct TileTotals {
    double bulk = 0, peak = 0;
  };
  struct Tally {
    std::uint64_t weight = 0, moment = 0;  // in fixed point
  };

  double unit_;
  std::vector<double> floors_;
  std::vector<DifferenceNoise> noises_;
  std::vector<std::vector<TileTotals>> totals_;           // [level][tile]
  std::vector<std::vector<std::vector<Tally>>> tallies_;  // [thread][level][bin]
};

}  // namespace besovfit
