// Step 2 of the paper's section 3: keep the differences that stand out.
#pragma once

#include "fit/survey.hpp"

namespace besovfit {

class Threshold final : public Consumer {
 public:
  // One threshold for each level from 0; finer levels are dropped. A `surveyor` that measured in
  // the same way, if there is one, spares the tiles in which nothing would be kept.
  Threshold(const DyadicTree& tree, std::vector<double> thresholds, Shrinkage shrinkage,
            const Surveyor* surveyor, int threads);

  bool wants(int level, Index tile) const override;
  void take(int level, Index tile, const Block& differences, int thread) override;

  Index kept_count() const;
  // Writes what was kept, by increasing key.
  void collect(std::int64_t* keys, double* values, Workers& workers) const;

 private:
  // What one row of a block kept: its keys are in order, and no other row's lie between them.
  struct Run {
    const std::int64_t* keys;
    const double* values;
    Index size;
  };
  struct Page {
    Buffer<std::int64_t> keys;
    Buffer<double> values;
    Index used = 0, capacity = 0;
  };
  struct alignas(64) Kept {
    std::vector<Page> pages;
    std::vector<Run> runs;
    std::vector<DifferenceNoise::Row> rows;
    Buffer<double> shrunk;
    Page& page_with_room(Index size);
  };

  const DyadicTree& tree_;
  std::vector<double> thresholds_;
  Shrinkage shrinkage_;
  const Surveyor* surveyor_;
  std::vector<DifferenceNoise> noises_;
  std::vector<Kept> kept_;  // by thread
};

}  // namespace besovfit
