// Least squares on what was observed, for arrays with NaN in them.
//
// From the root down, each cell corrects its parent's polynomial by least squares on its observed
// samples, in the terms that they determine and where the correction stands clear of the noise.
// A gap takes the value of its leaf's polynomial. Least squares on the completed leaf is then least
// squares on its observed samples, and the rest of the algorithm needs no change.
#pragma once

#include "base/parallel.hpp"
#include "fit/block.hpp"

namespace besovfit {

// A cell's sums over its observed samples: of Q Q^T, and then of Q y.
inline Index sum_layers(const Pyramid& pyramid) {
  return pyramid.term_count() * (pyramid.term_count() + 1);
}

class GapFiller {
 public:
  // `cells` holds a box of level `fine`: samples, whose finest cells are on level `leaf`, or the
  // sums of a coarser level, which is then `leaf` too. The box is taken up to level `coarse`.
  GapFiller(const Pyramid& pyramid, const Window& cells, int fine, int leaf, int coarse,
            Workers& workers);

  // The sums of level `coarse`, as (layer, cell).
  void write_sums(const View& to) const;
  // `above` has the polynomials of level `coarse`, as (term, cell), or no data if that is the
  // root. `to` gets the completed samples, or the polynomials of level `fine`.
  void fill(const View& above, double sigma, bool exact_leaves, const View& to);

 private:
  // A column for each cell of a box of one level.
  struct Table {
    int level;
    Box box;
    Eigen::MatrixXd columns;

    Table(int k, const Box& cells, Index rows)
        : level(k), box(cells), columns(Eigen::MatrixXd::Zero(rows, cells.size.product())) {}
    Extents cell(Index column) const;
    Index column(const Extents& cell) const;
    View view() const;
  };

  void for_each_cell(const Table& table, const std::function<void(Index, const Extents&)>& visit);
  template <class Visit>
  void for_each_sample(int level, const Extents& cell, Visit&& visit) const;
  Eigen::MatrixXd restriction(int level, const Extents& child) const;
  void correct(const Table& sums, Index column, double sigma, double share,
               Eigen::Ref<Eigen::VectorXd> polynomial) const;

  const Pyramid& pyramid_;
  Window cells_;
  bool from_samples_;
  Workers& workers_;
  std::vector<Table> sums_;  // from level `leaf` up
  std::vector<Index> by_degree_;
};

}  // namespace besovfit
