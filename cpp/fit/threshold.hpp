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
  double resolution(int finest_tier) const override;
  void take(int level, Index tile, const Patch<float>& differences, int thread) override {
    take_block(level, tile, differences, thread);
  }
  void take(int level, Index tile, const Patch<double>& differences, int thread) override {
    take_block(level, tile, differences, thread);
  }

  const KeptStore& kept() const { return kept_; }

 private:
  template <class T>
  void take_block(int level, Index tile, const Patch<T>& differences, int thread);

  const DyadicTree& tree_;
  std::vector<double> thresholds_;
  const Surveyor* surveyor_;
  std::vector<Buffer<std::byte>> shrunk_;  // for each thread, a pack of each term
  KeptStore kept_;
};

}  // namespace besovfit
