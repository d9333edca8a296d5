// The two-scale relation: a parent's polynomial, in the bases of its children, is R times its
// coefficients. R is a product of one factor for each axis, so every map between two levels goes
// one axis at a time.
#pragma once

#include "fit/family.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// A *block* is a Patch of the coefficients of a box of cells, in cache, with a layer for each term.
// The box is in the cell indices of the whole level. What is half done waits in these by turns.
template <class T>
using Scratch = std::array<Patch<T>, 2>;

// Applies the map to every family along one axis. Here and below, `level` is the parents'.
template <class T>
void apply_along(const FamilyMap<T>& map, const Level& level, int axis, const Patch<T>& children,
                 const Patch<T>& parents);

// The parents' polynomials in the bases of their children, which fill `box`, along the axes from
// `first_axis` on. `children` may be scratch[first_axis % 2].
template <class T>
void restrict_to_children(const Level& level, const Patch<T>& parents, const Box& box,
                          Patch<T>& children, Scratch<T>& scratch, int first_axis = 0);

}  // namespace besovfit
