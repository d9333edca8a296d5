// What a call of `denoise` does, whatever the data: its levels, rules and reach.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "base/view.hpp"
#include "denoise/plan/ladder.hpp"
#include "denoise/plan/smooth_model.hpp"
#include "denoise/plan/spike_rule.hpp"
#include "denoise/plan/spot_rule.hpp"
#include "denoise/plan/stage.hpp"

namespace besovfit {

// Boxes have the ladder's axes, of which there are at least two, and may have one more: items of
// a batch, which then share the vector lanes.
class Plan {
 public:
  // `small_stages` serve the top level, and the coarse ones below the constant small_level.
  Plan(const Ladder& ladder, const Constants& constants, const Stages& stages,
       const Stages& small_stages, bool removes_outliers, bool imputes = false);

  // The same for weighted jobs: each level starts by imputing what was not observed.
  const Plan& weighted() const;

  const Ladder& ladder() const { return ladder_; }
  const Constants& constants() const { return constants_; }
  const SpikeRule& spike_rule() const { return spike_rule_; }
  const SpotRule& spot_rule() const { return spot_rule_; }
  // The level on which a signal is tried as one smooth curve, if it is.
  const std::optional<SmoothLevel>& smooth_level() const { return smooth_level_; }
  bool smooths(int level) const { return smooth_level_ && smooth_level_->level == level; }
  int axes() const { return ladder_.axes(); }
  const Extents& leaf() const { return ladder_.geometry().leaf; }
  const Stages& stages(int level) const { return stages_[level]; }
  // Each stage reads all but one sample of a leaf beyond both ends of what it gives.
  Index halo(int level, int axis) const {
    return axis < axes() ? Index(stages(level).size()) * (leaf()[axis] - 1) : 0;
  }

  // For the estimate on `box` of a level, what is read of ...
  Box level_samples(int level, Box box) const;  // ... the level itself,
  Box leaf_centres(int level, Box box) const;   // ... the parent's roughness,
  Box parent(int level, const Box& box) const;  // ... and the next level's estimate.
  // The estimate that a result on `box` needs, which is more than the box for a derivative, and
  // on the smooth level is all of it.
  Box estimated(int level, const Box& box) const;
  // For a result on `box`, the samples that are read when the levels before `coarse` are made
  // from them, and the part of level `coarse` that is read.
  std::pair<Box, Box> reach(int level, int coarse, const Box& box) const;
  // The samples that are read to find the spikes in a box. Only level 0 has any.
  Box with_spike_margin(int level, Box box) const;
  // The same for all rounds of the search.
  Box read_for_spikes(int level, const Box& box) const {
    const Box once = with_spike_margin(level, box);
    return spike_rule_.searches_twice() ? with_spike_margin(level, once) : once;
  }
  // For the spots that touch a box: what is read of level 0, and of the next stored level.
  std::pair<Box, Box> read_for_spots(const Box& box) const;

  // As (item, level), from each item's correlation at each lag from 0. All have one shape.
  std::vector<LevelNoise> coloured_noises(std::span<const View> correlations) const;
  const std::vector<LevelNoise>& white_noises() const { return white_noises_; }
  // The typical variance of the coefficients of a leaf that begins at `start` along an axis.
  float overhang(int level, int axis, Index start) const;

 private:
  void set_variances(LevelNoise& noise, std::span<const double> variances) const;

  Ladder ladder_;
  Constants constants_;
  SpikeRule spike_rule_;
  SpotRule spot_rule_;
  std::optional<SmoothLevel> smooth_level_;
  std::array<Stages, 2> given_stages_;
  std::vector<Stages> stages_;  // by level
  mutable std::once_flag weighted_made_;
  mutable std::unique_ptr<Plan> weighted_;
  std::vector<LevelNoise> white_noises_;
  // [level][axis][start]
  std::vector<std::array<std::vector<float>, max_axes>> overhangs_;
};

}  // namespace besovfit
