// The dyadic tree over a grid: its cells, their bases and the maps between levels. No data.
//
// Level `depth` is the samples, and a cell of level k has 2^(depth - k) samples a side; the last
// cell along an axis may be shorter. Coefficients refer to products of Gram polynomials with a
// unit sum of squares, so they are sqrt(samples in the cell) times those under (39). White noise
// then has the same size on every level, and restriction is the transpose of least squares.
#pragma once

#include <cstdint>
#include <vector>

#include "base/coefficients.hpp"
#include "basis/gram.hpp"

namespace besovfit {

using Term = std::array<std::uint8_t, max_axes>;  // a degree for each axis

// Terms that differ only in their degree along one axis, as positions in the list of terms on
// the children's side and on the parents' side of a pass along that axis.
struct Fibre {
  int child_count = 0, parent_count = 0;
  std::array<int, max_order> child, parent;
};

// How one axis of a level relates to that of the next finer level.
struct AxisLink {
  // [the parent is the last cell][which child]. `full` restricts any polynomial; `sampled` has
  // zeros for the terms that vanish on the samples, and for a child that does not exist.
  DegreeMatrix full[2][2], sampled[2][2];
  bool ragged = false;  // the last parent differs from the others
  // Axes are merged first to last, so the earlier axes are the parents' on both sides.
  std::vector<Fibre> fibres;
  int child_terms = 0, parent_terms = 0;
};

struct Level {
  Index side;                                      // samples along a full cell
  Extents cells;                                   // cells along each axis
  std::array<std::array<Gram, 2>, max_axes> gram;  // [axis][the cell is the last]
  std::vector<int> terms;                          // those that a full cell can determine
  std::vector<AxisLink> links;                     // to level + 1, for each axis
  // Coefficient `term` of row-major cell c has the key first_key + c * (all terms) + term.
  std::int64_t first_key;

  Index term_count() const { return Index(terms.size()); }
  // From a cell of this level to its child, which has this index on the next.
  const DegreeMatrix& restriction(int axis, Index child) const {
    return links[axis].full[child / 2 == cells[axis] - 1][child % 2];
  }
  const Gram& basis(int axis, Index cell) const { return gram[axis][cell == cells[axis] - 1]; }
};

class DyadicTree {
 public:
  DyadicTree(const Extents& shape, int order);

  const Extents& shape() const { return shape_; }
  int axes() const { return shape_.rank(); }
  int order() const { return order_; }
  int depth() const { return int(levels_.size()) - 1; }
  const Level& level(int k) const { return levels_[k]; }
  // All degrees that sum to less than the order, in lexicographic order.
  const std::vector<Term>& terms() const { return terms_; }
  Index term_count() const { return Index(terms_.size()); }
  // The fibres of all terms along an axis.
  const std::vector<Fibre>& fibres(int axis) const { return fibres_[axis]; }
  // The first key of level k, for k up to depth + 1.
  std::int64_t first_key(int k) const { return k > depth() ? key_count_ : levels_[k].first_key; }

  // Rewrites all terms of a polynomial in the basis of `child`, a cell of level k, from that of
  // its parent: R times the polynomial, in place.
  void restrict_to(int k, const Extents& child, double* polynomial) const;

 private:
  std::vector<int> terms_below(const Extents& caps) const;
  std::vector<Fibre> fibres_between(const std::vector<int>& child, const std::vector<int>& parent,
                                    int axis) const;
  void link(Level& parent, const Level& child) const;

  Extents shape_;
  int order_;
  std::vector<Term> terms_;
  std::vector<std::vector<Fibre>> fibres_;
  std::vector<Level> levels_;
  std::int64_t key_count_ = 0;
};

// The cells `levels` levels above `box`, which must begin on their boundaries.
inline Box ancestors(Box box, int levels) {
  for (int a = 0; a < box.rank(); ++a) {
    box.begin[a] >>= levels;
    box.size[a] = (box.size[a] + (Index{1} << levels) - 1) >> levels;
  }
  return box;
}

}  // namespace besovfit
