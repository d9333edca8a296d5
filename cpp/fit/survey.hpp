// How large the differences are on each level: what the radius, order and thresholds rest on.
#pragma once

#include "fit/difference_noise.hpp"
#include "fit/differences.hpp"

namespace besovfit {

// Every total is exact or added in a fixed order, whatever the threads.
class Surveyor final : public Consumer {
 public:
  // Levels 1 to floors.size() - 1 are surveyed; differences with |z| > floor are binned.
  Surveyor(const DyadicTree& tree, const Differences& differences, double unit,
           std::vector<double> floors, Variance variance, int threads);

  bool wants(int level, Index) const override { return level > 0 && level < int(floors_.size()); }
  void take(int level, Index tile, const Block& differences, int thread) override;

  Survey result() const;
  // The largest |z| * unit, or a bound on it.
  double peak(int level, Index tile) const;

 private:
  struct TileTotals {
    double bulk = 0, peak = 0;
  };
  struct Tally {
    std::uint64_t weight = 0, moment = 0;  // in fixed point
  };

  static void add(std::vector<Tally>& tallies, double square, double variance);
  std::vector<Tally> tallies_of_all_threads(int level) const;

  double unit_;
  std::vector<double> floors_;
  std::vector<DifferenceNoise> noises_;
  std::vector<std::vector<TileTotals>> totals_;           // [level][tile]
  std::vector<std::vector<std::vector<Tally>>> tallies_;  // [thread][level][bin]
};

}  // namespace besovfit
