// A sample and its neighbours along one axis, as the test for spikes sees them.
#pragma once

#include "denoise/plan/spike_rule.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// V is a number or a vector.
template <class V>
struct Line {
  V centre;
  V before[SpikeRule::side], after[SpikeRule::side];  // from the nearest outwards

  // A gap takes the value that lies opposite.
  BESOVFIT_INLINE void set(int k, V first, V second) {
    before[k] = first == first ? first : second, after[k] = second == second ? second : first;
  }
  // Of the five in the middle. The least and the largest of the four neighbours cannot be it.
  BESOVFIT_INLINE V median() const {
    const V a = larger(smaller(before[0], after[0]), smaller(before[1], after[1])),
            b = smaller(larger(before[0], after[0]), larger(before[1], after[1]));
    return larger(smaller(a, b), smaller(larger(a, b), centre));
  }
  // The larger step between neighbours, on the calmer side: a spike may lie beside an edge, but
  // peaks and tones are rough on both sides.
  BESOVFIT_INLINE V roughness() const { return smaller(largest_step(before), largest_step(after)); }

 private:
  BESOVFIT_INLINE static V largest_step(const V* side) {
    const V inner = side[0] - side[1], outer = side[1] - side[2];
    return larger(larger(inner, -inner), larger(outer, -outer));
  }
};

}  // namespace besovfit
