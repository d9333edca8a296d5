// Applies the plan's stencils to patches.
#pragma once

#include "denoise/plan/stencil.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// Computes `box` of the first `layers` layers, or of all. Along other axes `from` may be larger
// than the box.
template <class T>
void apply(const Stencil& stencil, int axis, const Patch<T>& from, const Box& box, Patch<T>& to,
           Index layers = 0);

// Applies the stencils in the order of `axes`, with `spare` for what lies between.
template <class T>
void apply(const Separable& stencils, const Extents& axes, const Patch<T>& from, const Box& box,
           Patch<T>& to, Patch<T>& spare, Index layers = 0);

}  // namespace besovfit
