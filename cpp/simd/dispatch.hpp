// From a number known at run time to code compiled for it.
#pragma once

#include <type_traits>

#include "simd/hints.hpp"

namespace besovfit {

// Calls run(std::integral_constant<int, value>) for the one of Choices that equals `value`.
template <int... Choices, class Run>
BESOVFIT_INLINE void dispatch(int value, Run&& run) {
  (void)((value == Choices && (run(std::integral_constant<int, Choices>{}), true)) || ...);
}

}  // namespace besovfit
