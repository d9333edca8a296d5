// The low-rank part of a patch: a few maps over its positions, each with a course over its members.
#pragma once

#include "sharing/patch.hpp"

namespace besovfit {

// Both are denoised. The first map is constant, so that offsets and planes pass through.
Factors low_rank(const Stack& stack, StackPatch& patch);

}  // namespace besovfit
