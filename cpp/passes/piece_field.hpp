// One item's field, as a factor on the pieces of a pass.
#pragma once

#include "passes/field.hpp"
#include "passes/pieces.hpp"

namespace besovfit {

class PieceField {
 public:
  // The pass goes over a box that lies from `origin` in an item of this shape.
  PieceField(const View& field, const Extents& shape, const Extents& origin, int threads)
      : scale_(typical_factor(field)), origin_(origin), memories_(threads) {
    load_knots({&field, 1}, {&scale_, 1}, knots_);
    for (const Index length : shape) spans_.push_back({length});
  }

  void multiply(Piece<double>& piece, double* row, int thread) {
    auto& [variances, spare] = memories_[thread];
    Box box = piece.box();
    for (int a = 0; a < box.rank(); ++a) box.begin[a] += origin_[a];
    average_knots(knots_, spans_, box, variances, spare);
    const double* const variance = piece.load_box(variances.view());
    for (Index i = 0, size = piece.size(); i < size; ++i)
      row[i] *= scale_ * std::sqrt(std::max(variance[i], 0.0));
  }

 private:
  double scale_;
  Extents origin_;
  Patch<double> knots_;
  std::vector<Spans> spans_;
  std::vector<std::array<Patch<double>, 2>> memories_;
};

}  // namespace besovfit
