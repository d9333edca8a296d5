// How large the differences are on each level: what the radius rests on.
#pragma once

#include "fit/analysis.hpp"
#include "fit/differences.hpp"

namespace besovfit {

// Every total is exact or added in a fixed order, whatever the threads.
class Surveyor final : public Consumer {
 public:
  // Levels 1 to floors.size() - 1 are surveyed; differences with |z| > floor are binned.
  Surveyor(const Differences& differences, double unit, std::vector<double> floors, int threads);

  bool wants(int level, Index) const override { return level > 0 && level < int(floors_.size()); }
  double resolution(int) const override { return unit_; }
  void take(int level, Index tile, const Patch<float>& differences, int thread) override {
    take_block(level, tile, differences, thread);
  }
  void take(int level, Index tile, const Patch<double>& differences, int thread) override {
    take_block(level, tile, differences, thread);
  }

  Survey result() const;
  // The largest |z| * unit, or a bound on it.
  double peak(int level, Index tile) const;

 private:
  template <class T>
  void take_block(int level, Index tile, const Patch<T>& differences, int thread);

  struct TileTotals {
    double bulk = 0, peak = 0;
  };
  struct Tally {
    std::uint64_t count = 0, moment = 0;  // the second in fixed point
  };

  static void add(std::vector<Tally>& tallies, double square);
  std::vector<Tally> tallies_of_all_threads(int level) const;

  double unit_;
  std::vector<double> floors_;
  std::vector<std::vector<TileTotals>> totals_;           // [level][tile]
  std::vector<std::vector<std::vector<Tally>>> tallies_;  // [thread][level][bin]
};

}  // namespace besovfit
