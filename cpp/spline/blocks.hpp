// A sum of B-splines of all levels, arranged so that a point needs those of one level only.
//
// The coarse levels are added up in one dense array. Each finer level is cut into blocks of cells.
// A block exists if a B-spline of its level or a finer one reaches it, and holds the sum of its
// level and all coarser ones. So the last block that a point is in has its value.
#pragma once

#include "spline/basis.hpp"
#include "spline/tensor.hpp"

namespace besovfit::spline {

class Blocks {
 public:
  struct Block {
    int level;
    Box splines;
    const double* coefficients;
  };

  // The basis must outlive this.
  Blocks(const Basis& basis, const Coefficients& kept, Workers& workers);

  int coarsest() const { return blocks_.front().level; }
  int finest() const { return finest_; }

  // The last block over one of the finest cells.
  const Block& over(const Extents& cell) const {
    Index block = 0;
    for (int level = coarsest() + 1; level <= finest_; ++level) {
      const Index child = children_[slot(block, level, cell)];
      if (!child) break;
      block = child;
    }
    return blocks_[block];
  }

 private:
  // A block's side is 2^shift of the finest cells.
  int shift(int level) const { return basis_.depth() - level + log2_side_; }
  // Where `children_` has the block of `level` that lies over a finest cell.
  Index slot(Index parent, int level, const Extents& cell) const {
    Index place = parent ? parent - 1 : 0;
    for (int a = 0; a < cell.rank(); ++a) {
      const Index position = cell[a] >> shift(level);
      place = parent ? 2 * place + position % 2 : place * grid_[a] + position;
    }
    return parent ? first_slots_ + place : place;
  }
  Index made_over(int level, const Extents& cell);
  template <class Visit>
  void for_each_term(const Coefficients& kept, int level, const Visit& visit);

  const Basis& basis_;
  int finest_, log2_side_;
  std::vector<Block> blocks_;  // the dense array first
  std::vector<Index> parents_;
  Tensor dense_;
  std::vector<std::vector<double>> memories_;
  // The blocks of the next level, or 0: a grid of them for the dense array, and then 2^d for each
  // other block.
  std::vector<std::int32_t> children_;
  Extents grid_;
  Index first_slots_ = 0;
};

}  // namespace besovfit::spline
