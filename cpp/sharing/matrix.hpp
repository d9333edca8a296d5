// A patch is a matrix with a row for each position and a column for each member.
#pragma once

#include <Eigen/Core>

namespace besovfit {

using Floats = Eigen::MatrixXf;
using FloatColumn = Eigen::ArrayXf;

}  // namespace besovfit
