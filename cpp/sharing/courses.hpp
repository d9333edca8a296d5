// Takes the noise out of a patch's courses, which have a row for each member. The first is that of
// the constant map.
#pragma once

#include "sharing/patch.hpp"
#include "sharing/regression.hpp"

namespace besovfit {

// A mixture of the courses may be constant but for its noise, and then becomes so. That of a still
// scene is, and the offsets are mostly such a mixture of the others. `basis` has the maps.
void flatten_mixtures(const StackPatch& patch, const Floats& basis, float variance,
                      Floats& courses);

// From over the members' levels to the layers' units, and along the items if those have an order.
Floats denoised_courses(const Stack& stack, const StackPatch& patch, const Fitted& courses);

}  // namespace besovfit
