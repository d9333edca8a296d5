// The adaptive partition that kept coefficients define, with the polynomial on each piece.
#pragma once

#include "base/parallel.hpp"
#include "fit/tree.hpp"

namespace besovfit {

// A node is a cell that kept a coefficient, or an ancestor of one. It holds the sum of the
// differences down to itself, which is the estimate wherever it has no child.
class Partition {
 public:
  struct Node {
    std::int8_t level;
    bool rough;     // too small for its polynomial to be used between the samples
    bool branches;  // has a child
  };

  // Cells with fewer than `tame_length` samples along an axis are rough, and are not refined.
  Partition(const DyadicTree& tree, const Coefficients& kept, Index tame_length, Workers& workers);

  bool has_rough_cells() const { return has_rough_cells_; }
  const Node& node(Index n) const { return nodes_[n]; }
  const double* polynomial(Index n) const { return &polynomials_[n * tree_.term_count()]; }

  // The deepest node that holds a sample, in two steps so that the first can be prefetched.
  const std::uint32_t* shortcut(const Extents& sample) const {
    Index flat = 0;
    for (int a = 0; a < sample.rank(); ++a)
      flat += (sample[a] >> shortcut_shift_) * shortcut_stride_[a];
    return &shortcuts_[flat];
  }
  Index descend(Index n, const Extents& sample) const {
    while (nodes_[n].branches) {
      const Index next = children_[slot(n, sample, tree_.depth() - nodes_[n].level - 1)];
      if (next == 0) break;
      n = next;
    }
    return n;
  }

  // Calls visit(node, level, cell) for each piece. Where a node has children, each child that
  // it lacks is a piece.
  void for_each_piece(const std::function<void(Index, int, const Extents&)>& visit) const;

 private:
  // Where the child of node n is recorded that holds `position`, shifted down by `shift` bits.
  Index slot(Index n, const Extents& position, int shift) const {
    for (int a = 0; a < position.rank(); ++a) n = 2 * n + (position[a] >> shift & 1);
    return n;
  }
  Index add_child(Index parent, const Extents& cell);
  void insert_level(int level, const Coefficients& kept, Workers& workers);
  void build_shortcuts();

  const DyadicTree& tree_;
  Index tame_length_;
  bool has_rough_cells_ = false;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> children_;  // 2^axes for each node; 0 for none
  std::vector<double> polynomials_;
  // The deepest node over each cell of one level, which saves the walk from the root.
  std::vector<std::uint32_t> shortcuts_;
  Extents shortcut_stride_;
  int shortcut_shift_ = 0;
};

// For each piece of the partition, its level and then its position on that level.
std::vector<std::int64_t> list_pieces(const DyadicTree& tree, const Coefficients& kept,
                                      Workers& workers);

}  // namespace besovfit
