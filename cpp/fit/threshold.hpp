// Step 2 of the paper's section 3: keep the differences that stand out.
#pragma once

#include "fit/kept_store.hpp"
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

  const KeptStore& kept() const { return kept_; }

 private:
  // What one thread holds of the row that it is at.
  struct alignas(64) RowMemory {
    std::vector<DifferenceNoise::Row> noises;  // of each term
    Buffer<double> shrunk;                     // a pack for each term
  };

  const DyadicTree& tree_;
  std::vector<double> thresholds_;
  Shrinkage shrinkage_;
  const Surveyor* surveyor_;
  std::vector<DifferenceNoise> noises_;
  std::vector<RowMemory> memories_;
  KeptStore kept_;
};

}  // namespace besovfit
