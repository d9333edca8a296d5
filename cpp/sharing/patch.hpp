// One patch of a stack in units of its noise, and the way back from those.
#pragma once

#include "denoise/run/job.hpp"
#include "sharing/columns.hpp"

namespace besovfit {

// The noise of one layer, and the value from which its samples are reckoned.
struct LayerNoise {
  NoiseLaw law;
  double datum;
  SampleLimits limits;
  double typical_factor;  // of the field, which is in the law's unit
};

// What all patches of a block have in common.
struct Stack {
  Stack(const StackPlan& plan, const StackBlock& block);

  const StackPlan& plan;
  const StackBlock& block;
  std::vector<LayerNoise> layers;  // by part, and then by the block's channel
  Extents positions;               // the shape of a map
  Index items, members;            // of a patch
  View map_lags{}, course_lags{};
  bool follows_signal = false;

  // A few members that are next to each other in a patch and in the stack.
  struct Slab {
    Index first, count;  // members
    Index part;
    Box box;
  };
  std::vector<Slab> slabs(const Extents& begin) const;
  const LayerNoise& layer(const Slab& slab, Index member) const;
  // The slab's part of an array that lies as the block does.
  View of(const View& array, const Slab& slab) const;
};

// The product of maps and courses, in units of each layer's noise.
struct Factors {
  Floats maps, courses;  // NaN for a position or a member of which nothing is known
};

// The noise of a sample is taken for the product of a level for its position and one for its
// member. Over those the singular values of noise are as if it were even, whatever else it does.
class StackPatch {
 public:
  explicit StackPatch(const Stack& stack) : stack_(stack) {}

  // T is the precision of the result, in both.
  template <class T>
  void load(const Extents& begin);
  // Of the estimate, `shares` of each position go into the part of `result` that lies in `box`.
  template <class T>
  void store(const Factors& factors, const FloatColumn& shares, const std::vector<View>& results,
             const Box& box, const Box& owned);

  // Leaves in `values` what stands out of their difference from the factors.
  void keep_remainder(const Factors& factors);

  const LayerNoise& layer_of(Index member) const;

  Floats values;   // over both levels; zero where a sample has no say
  Floats weights;  // from 0 to 1. Empty if all are 1 that have both levels
  FloatColumn position_levels, member_levels;  // zero for those without a say

 private:
  using Slab = Stack::Slab;
  enum Mark : unsigned char { none, kept, unusual };  // of an observed sample

  template <class T>
  void read(const Slab& slab);
  // The variances of a slab's samples in their layers' units, if these are their means.
  void variances_at(const Slab& slab, const Eigen::Ref<const Floats>& means, Floats& variances);
  void find_levels();
  void find_weights();
  void remove_outliers();
  // Whether the variances differ from the product of the levels.
  bool varies() const;
  // The factors' product on a slab, and the deviations that go with it, over both levels.
  void predict(const Slab& slab, const Factors& factors);
  void find_deviations(const Slab& slab);
  void mark(Index member, Index position, Mark mark);

  const Stack& stack_;
  std::vector<Slab> slabs_;
  std::vector<Mark> marks_;  // laid out as the values; empty if there are none
  bool has_gaps_ = false;    // or unusual samples, so that `values` are NaN at first
  Floats predicted_, variances_;
  Buffer<double> samples_, others_;  // of one slab, in any precision
};

// The inverse of each level that is not zero.
inline FloatColumn inverse_of(const FloatColumn& levels) {
  return (levels > 0).select(levels.inverse(), 0);
}

}  // namespace besovfit
