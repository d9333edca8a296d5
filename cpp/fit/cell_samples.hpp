// One cell's samples, a piece at a time, with the cell's basis at them.
#pragma once

#include "base/errors.hpp"
#include "base/view.hpp"
#include "fit/tree.hpp"

namespace besovfit {

using Vector = Eigen::Map<Eigen::VectorXd>;
using Matrix = Eigen::Map<Eigen::MatrixXd>;

// Part of a column. One type for all of them keeps the expressions few.
Vector column(auto& matrix, Index j, Index first = 0) {
  return {matrix.data() + j * matrix.rows() + first, matrix.rows() - first};
}

class CellSamples {
 public:
  explicit CellSamples(const DyadicTree& tree) : tree_(tree) {}

  // Calls visit(box) for each piece of a cell of level k, for which the others then work.
  template <class Visit>
  void for_each_piece(const Window& samples, int k, const Extents& cell, Visit&& visit) {
    level_ = &tree_.level(k), cell_ = cell;
    const Tiling pieces = cut_cell();
    for (Index p = 0; p < pieces.count(); ++p) {
      piece_ = pieces[p];
      values_.resize(piece_.size.product());
      convert(samples[piece_], view());
      visit(piece_);
    }
  }

  // Adds Q Q^T and Q y over the piece's observed samples.
  void add_observed(Matrix sums) {
    if (values_.array().isInf().any()) throw NotFinite();
    if (values_.array().isNaN().all()) return;
    evaluate_basis();
    const Index terms = basis_.cols();
    for (Index x = 0; x < values_.size(); ++x)
      if (std::isnan(values_[x])) values_[x] = 0, basis_.row(x).setZero();
    for (Index i = 0; i < terms; ++i) {
      for (Index j = 0; j <= i; ++j)
        sums(i, j) = sums(j, i) += column(basis_, i).dot(column(basis_, j));
      sums(i, terms) += column(basis_, i).dot(column(values_, 0));
    }
  }

  // The piece's samples, with a polynomial's values in its gaps.
  View filled(const Matrix& polynomial) {
    if (!values_.hasNaN()) return view();
    evaluate_basis();
    fitted_.setZero(values_.size());
    for (Index t = 0; t < basis_.cols(); ++t)
      column(fitted_, 0) += polynomial(t) * column(basis_, t);
    values_ = values_.array().isNaN().select(fitted_, values_);
    return view();
  }

 private:
  View view() const { return View::of(values_.data(), piece_.size.inserted(0, 1)); }

  // A row for each of the values, and a column for each term.
  void evaluate_basis() {
    const int axes = tree_.axes();
    for (int a = 0; a < axes; ++a) {
      along_[a].resize(piece_.size[a]);
      const Index first = piece_.begin[a] - cell_[a] * level_->side;
      for (Index x = 0; x < piece_.size[a]; ++x)
        level_->basis(a, cell_[a])
            .evaluate(double(first + x), tree_.order(), 0, along_[a][x].data());
    }
    basis_.resize(values_.size(), tree_.term_count());
    for (Index t = 0; t < basis_.cols(); ++t) {
      // An outer product, grown in place from the last axis to the first.
      double* const column = &basis_(0, t);
      column[0] = 1;
      Index done = 1;
      for (int a = axes - 1; a >= 0; done *= piece_.size[a--])
        for (Index x = piece_.size[a] - 1; x >= 0; --x) {
          const double factor = along_[a][x][tree_.terms()[t][a]];
          for (Index i = 0; i < done; ++i) column[x * done + i] = factor * column[i];
        }
    }
  }

  Tiling cut_cell() const {
    constexpr Index most = 256;  // samples in a piece, whose basis then stays in cache
    Box box{cell_, cell_};
    Extents piece(cell_.rank(), 1);
    for (int a = cell_.rank() - 1; a >= 0; --a) {
      box.begin[a] *= level_->side, box.size[a] = level_->basis(a, cell_[a]).length();
      piece[a] = std::clamp<Index>(most / piece.product(), 1, box.size[a]);
    }
    return {box, piece};
  }

  const DyadicTree& tree_;
  const Level* level_ = nullptr;
  Extents cell_;
  Box piece_;
  std::vector<Degrees> along_[max_axes];  // the basis of each axis at the piece's positions
  Eigen::VectorXd values_, fitted_;
  Eigen::MatrixXd basis_;
};

}  // namespace besovfit
