// One patch of a stack in units of its noise, and the way back from those.
#pragma once

#include "sharing/columns.hpp"
#include "sharing/layers.hpp"

namespace besovfit {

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

  void find_levels();
  void find_weights();
  void remove_outliers();
  // The engine on values whose noise is 1, in place.
  void denoise_members(Floats& members) const;
  // Whether any level may differ from 1.
  bool has_levels() const { return stack_.varies() || has_gaps_ || !marks_.empty(); }
  // The factors' product on a slab, and the deviations that go with it.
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
