// The singular vectors of a patch that stand above those of its noise.
#pragma once

#include <cmath>

#include "sharing/matrix.hpp"

namespace besovfit {

// The noise of a matrix, whose singular values reach level * (sqrt(rows) + sqrt(columns)).
struct Bulk {
  double rows, columns;                        // that are not left at zero
  double rows_as_one = 1, columns_as_one = 1;  // under correlated noise
  double least_level, most_level;              // between which it is measured
  // Above this level the bulk is mostly errors, which are uneven, and so reach further.
  double most_even_level = INFINITY;
};

struct Components {
  Floats courses;  // orthonormal, from the strongest
  Floats maps;     // the matrix times those
  // A course has followed the noise a little, so its map has more than the level, by this factor.
  FloatColumn excess;
  double level;
};

// Block Lanczos, which reads the matrix a few times more for every few components.
Components leading_components(const Floats& matrix, const Bulk& bulk);

}  // namespace besovfit
