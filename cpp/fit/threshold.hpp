// Step 2 of the paper's section 3: keep the differences that stand out.
#pragma once

#include "fit/kept_store.hpp"
#include "fit/survey.hpp"

namespace besovfit {

class Threshold final : public Consumer {
 public:
  // One threshold for each level from 0; finer levels are dropped. A `surveyor`, if there is
  // one, spares the tiles in which nothing would be kept.
  Threshold(const DyadicTree& tree, std::vector<double> thresholds, const Surveyor* surveyor,
            int threads);

  bool wants(int level, Index tile) const override;
  void take(int level, Index tile, const Block& differences, int thread) override;

  const KeptStore& kept() const { return kept_; }

 private:
  const DyadicTree& tree_;
  std::vector<double> thresholds_;
  const Surveyor* surveyor_;
  std::vector<Buffer<double>> shrunk_;  // for each thread, a pack of each term
  KeptStore kept_;
};

}  // namespace besovfit
