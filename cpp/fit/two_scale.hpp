// The two-scale relation: a parent's polynomial, in the bases of its children, is R times its
// coefficients. R is a product of one factor for each axis, so every map between two levels goes
// one axis at a time.
#pragma once

#include "fit/family.hpp"
#include "simd/patch.hpp"

namespace besovfit {

// The coefficients of a box of cells, in cache: a layer for each term. The box is in the cell
// indices of the whole level.
using Block = Patch<double>;
// What is half done waits in these by turns.
using Scratch = std::array<Block, 2>;

// Applies the map to every family along one axis. Here and below, `level` is the parents'.
void apply_along(const FamilyMap& map, const Level& level, int axis, const Block& children,
                 const Block& parents);

// The parents' polynomials in the bases of their children, which fill `box`, along the axes from
// `first_axis` on. `children` may be scratch[first_axis % 2].
void restrict_to_children(const Level& level, const Block& parents, const Box& box, Block& children,
                          Scratch& scratch, int first_axis = 0);

}  // namespace besovfit
