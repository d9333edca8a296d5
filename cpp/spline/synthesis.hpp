// From kept coefficients to dense ones, and to values on a grid.
#pragma once

#include "spline/basis.hpp"
#include "spline/tensor.hpp"

namespace besovfit::spline {

// The B-splines of a whole level. Along a periodic axis they cover one cell of the next turn too,
// so some come more than once.
Box all_splines(const Basis& basis, int level);

// Calls visit(index) for each time that a B-spline comes in a box.
void for_each_copy(const Basis& basis, const Extents& counts, const Box& box, const Extents& index,
                   const auto& visit) {
  Extents first = index, copies(basis.rank(), 1);
  for (int a = 0; a < basis.rank(); ++a) {
    if (!basis.axis(a).is_periodic) continue;
    first[a] = box.begin[a] + modulo(index[a] - box.begin[a], counts[a]);
    copies[a] = ceil_div(box.end(a) - first[a], counts[a]);
  }
  if (!box.contains(first)) return;
  if (copies.product() == 1) return visit(first);
  for_each_index(copies, [&](Extents copy) {
    for (int a = 0; a < basis.rank(); ++a) copy[a] = first[a] + copy[a] * counts[a];
    visit(copy);
  });
}

// A function of the level before, in a box of this level's B-splines.
Tensor refined(const Basis& basis, const Tensor& coarse, int level, const Box& box,
               Workers& workers);

// The sum of levels 0 to `level`, in all the B-splines of that.
Tensor synthesised(const Basis& basis, const Coefficients& kept, int level, Workers& workers);

// The values on a grid, through one dense level. Returns false, and does nothing, if that or its
// matrices would be far larger than the grid.
bool synthesise_grid(const Basis& basis, const Coefficients& kept,
                     const std::vector<Positions>& sites, const View& values, Workers& workers);

}  // namespace besovfit::spline
