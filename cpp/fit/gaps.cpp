#include "fit/gaps.hpp"

#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "fit/block.hpp"

namespace besovfit {
namespace {

// A term is determined if this share of its square falls on observed samples, apart from what
// lower terms explain. The root has no parent to fall back on, and takes what rounding allows.
// A fill magnifies a misfit by the inverse root of that share, so it is high unless a leaf must be
// least squares itself.
constexpr double least_share = 0.25, least_share_of_leaf = 0.01, least_share_of_root = 1e-11;
constexpr double significance = 3;  // standard deviations

using Sums = Eigen::Map<Eigen::MatrixXd>;
using ConstSums = Eigen::Map<const Eigen::MatrixXd>;

// A cell's sums over its observed samples: of Q Q^T, and then of Q y.
Index sum_layers(const DyadicTree& tree) { return tree.term_count() * (tree.term_count() + 1); }

class GapFiller {
 public:
  // `cells` holds a box of level `fine`: samples, whose finest cells are on level `leaf`, or the
  // sums of a coarser level, which is then `leaf` too. The box is taken up to level `coarse`.
  GapFiller(const DyadicTree& tree, const Window& cells, int fine, int leaf, int coarse,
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

  const DyadicTree& tree_;
  Window cells_;
  bool from_samples_;
  Workers& workers_;
  std::vector<Table> sums_;  // from level `leaf` up
  std::vector<Index> by_degree_;
};

Extents GapFiller::Table::cell(Index column) const {
  Extents position = box.size.unravel(column);
  for (int a = 0; a < box.rank(); ++a) position[a] += box.begin[a];
  return position;
}

Index GapFiller::Table::column(const Extents& cell) const {
  const Extents stride = box.size.strides();
  return cell.dot(stride) - box.begin.dot(stride);
}

View GapFiller::Table::view() const {
  return View::of(columns.data(), box.size.inserted(0, columns.rows()),
                  box.size.strides(columns.rows()).inserted(0, 1));
}

void GapFiller::for_each_cell(const Table& table,
                              const std::function<void(Index, const Extents&)>& visit) {
  const Index count = table.columns.cols(), step = std::max<Index>(1, 1024 / table.columns.rows());
  workers_.for_each(ceil_div(count, step), [&](Index task, int) {
    for (Index c = task * step; c < std::min((task + 1) * step, count); ++c)
      visit(c, table.cell(c));
  });
}

// Calls visit(box, values, basis) for runs of a cell's samples; `basis()` has a column for each.
template <class Visit>
void GapFiller::for_each_sample(int k, const Extents& cell, Visit&& visit) const {
  constexpr Index run = 256;
  const Level& level = tree_.level(k);
  const int axes = tree_.axes(), order = tree_.order();
  Box box{cell, cell};
  for (int a = 0; a < axes; ++a)
    box.begin[a] *= level.side, box.size[a] = level.basis(a, cell[a]).length();
  Extents piece(axes, 1);
  for (int a = axes - 1; a >= 0; --a)
    piece[a] = std::clamp<Index>(run / piece.product(), 1, box.size[a]);

  thread_local Eigen::VectorXd values;
  thread_local Eigen::MatrixXd basis;
  const Tiling pieces(box, piece);
  for (Index p = 0; p < pieces.count(); ++p) {
    const Box part = pieces[p];
    values.resize(part.size.product());
    convert(cells_[part], View::of(values.data(), part.size.inserted(0, 1)));
    visit(part, values, [&]() -> Eigen::MatrixXd& {
      basis.resize(tree_.term_count(), values.size());
      Degrees along[max_axes];
      Index column = 0;
      for_each_index(part.size, [&](const Extents& position) {
        // Only the axes that have just moved need new values.
        for (int a = axes - 1; a >= 0 && (a == axes - 1 || position[a + 1] == 0); --a)
          level.basis(a, cell[a])
              .evaluate(double(part.begin[a] - box.begin[a] + position[a]), order, 0,
                        along[a].data());
        for (Index t = 0; t < basis.rows(); ++t) {
          double product = 1;
          for (int a = 0; a < axes; ++a) product *= along[a][tree_.terms()[t][a]];
          basis(t, column) = product;
        }
        ++column;
      });
      return basis;
    });
  }
}

// Entry (j, i) is the coefficient of a child's term j in its parent's term i.
Eigen::MatrixXd GapFiller::restriction(int k, const Extents& child) const {
  const Level& above = tree_.level(k - 1);
  const std::vector<Term>& terms = tree_.terms();
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Ones(tree_.term_count(), tree_.term_count());
  for (int a = 0; a < child.rank(); ++a) {
    const DegreeMatrix& along = above.restriction(a, child[a]);
    for (Index i = 0; i < matrix.cols(); ++i)
      for (Index j = 0; j < matrix.rows(); ++j) matrix(j, i) *= along(terms[j][a], terms[i][a]);
  }
  return matrix;
}

GapFiller::GapFiller(const DyadicTree& tree, const Window& cells, int fine, int leaf, int coarse,
                     Workers& workers)
    : tree_(tree),
      cells_(cells),
      from_samples_(cells.layers() == 1),
      workers_(workers),
      by_degree_(tree.term_count()) {
  const Index terms = tree.term_count();
  const auto degree = [&](Index t) {
    return std::accumulate(tree.terms()[t].begin(), tree.terms()[t].end(), 0);
  };
  std::iota(by_degree_.begin(), by_degree_.end(), 0);
  std::stable_sort(by_degree_.begin(), by_degree_.end(),
                   [&](Index a, Index b) { return degree(a) < degree(b); });
  for (int k = leaf; k >= coarse; --k)
    sums_.emplace_back(k, ancestors(cells.box(), fine - k), sum_layers(tree));

  if (!from_samples_) convert(cells.view, sums_[0].view());
  if (from_samples_) {
    for_each_cell(sums_[0], [&](Index c, const Extents& cell) {
      Sums sums(sums_[0].columns.col(c).data(), terms, terms + 1);
      for_each_sample(leaf, cell, [&](const Box&, Eigen::VectorXd& values, auto&& make_basis) {
        if (values.array().isInf().any()) throw NotFinite();
        if (values.array().isNaN().all()) return;
        Eigen::MatrixXd& basis = make_basis();
        for (Index i = 0; i < values.size(); ++i)
          if (std::isnan(values[i])) values[i] = 0, basis.col(i).setZero();
        sums.leftCols(terms).noalias() += basis * basis.transpose();
        sums.col(terms).noalias() += basis * values;
      });
    });
  }
  for (std::size_t s = 1; s < sums_.size(); ++s) {
    const Table& children = sums_[s - 1];
    for_each_cell(sums_[s], [&](Index c, const Extents& cell) {
      Sums sums(sums_[s].columns.col(c).data(), terms, terms + 1);
      for_each_index(Extents(cell.rank(), 2), [&](Extents child) {
        for (int a = 0; a < cell.rank(); ++a)
          if ((child[a] += 2 * cell[a]) >= children.box.end(a)) return;
        const Eigen::MatrixXd down = restriction(children.level, child);
        const Eigen::MatrixXd up =
            down.transpose() *
            ConstSums(children.columns.col(children.column(child)).data(), terms, terms + 1);
        sums.leftCols(terms).noalias() += up.leftCols(terms) * down;
        sums.col(terms) += up.col(terms);
      });
    });
  }
}

void GapFiller::write_sums(const View& to) const { convert(sums_.back().view(), to); }

// Cholesky's factorisation by rising degree, passing over the terms that are not determined.
void GapFiller::correct(const Table& table, Index column, double sigma, double share,
                        Eigen::Ref<Eigen::VectorXd> polynomial) const {
  const Index terms = tree_.term_count();
  const ConstSums sums(table.columns.col(column).data(), terms, terms + 1);
  if (sums(0, 0) == 0) return;
  const bool root = table.level == 0;
  Eigen::MatrixXd lower = sums.leftCols(terms)(by_degree_, by_degree_);
  Eigen::VectorXd misfit = (sums.col(terms) - sums.leftCols(terms) * polynomial).eval()(by_degree_);
  for (Index j = 0; j < terms; ++j) {
    auto rest = lower.col(j).tail(terms - j);
    rest -= lower.bottomLeftCorner(terms - j, j) * lower.row(j).head(j).transpose();
    if (rest[0] > (j || root ? share : 0)) {
      rest /= std::sqrt(rest[0]);
      misfit[j] = (misfit[j] - lower.row(j).head(j).dot(misfit.head(j))) / rest[0];
    } else {
      rest.setZero(), lower.row(j).setZero(), lower(j, j) = 1, misfit[j] = 0;
    }
  }
  // Under noise alone these are now independent, with variance sigma^2.
  if (!root) misfit = (misfit.array().abs() > significance * sigma).select(misfit, 0);
  lower.triangularView<Eigen::Lower>().transpose().solveInPlace(misfit);
  polynomial(by_degree_) += misfit;
}

void GapFiller::fill(const View& above, double sigma, bool exact_leaves, const View& to) {
  const Index terms = tree_.term_count();
  Table parents(sums_.back().level, sums_.back().box, terms);
  if (above.data) convert(above, parents.view());
  if (!above.data) correct(sums_.back(), 0, sigma, least_share_of_root, parents.columns.col(0));
  for (auto sums = sums_.rbegin() + 1; sums != sums_.rend(); ++sums) {
    Table children(sums->level, sums->box, terms);
    for_each_cell(*sums, [&](Index c, const Extents& cell) {
      const Extents parent = ancestors({cell, Extents(cell.rank(), 1)}, 1).begin;
      children.columns.col(c) =
          restriction(sums->level, cell) * parents.columns.col(parents.column(parent));
      const bool exact = exact_leaves && from_samples_ && sums->level == sums_[0].level;
      correct(*sums, c, sigma, exact ? least_share_of_leaf : least_share, children.columns.col(c));
    });
    parents = std::move(children);
  }
  if (!from_samples_) return convert(parents.view(), to);
  for_each_cell(parents, [&](Index c, const Extents& cell) {
    for_each_sample(
        parents.level, cell, [&](const Box& part, Eigen::VectorXd& values, auto&& make_basis) {
          if (values.hasNaN())
            values = values.array()
                         .isNaN()
                         .select(make_basis().transpose() * parents.columns.col(c), values)
                         .eval();
          convert(View::of(values.data(), part.size.inserted(0, 1)),
                  Window{to, cells_.origin}[part]);
        });
  });
}

}  // namespace

Extents shape_of_sums(const DyadicTree& tree, const GappedCells& gapped) {
  const Box top = ancestors(gapped.cells.box(), gapped.fine - gapped.coarse);
  return top.size.inserted(0, sum_layers(tree));
}

void sum_observed(const DyadicTree& tree, const GappedCells& gapped, const View& sums,
                  Workers& workers) {
  GapFiller(tree, gapped.cells, gapped.fine, gapped.leaf, gapped.coarse, workers).write_sums(sums);
}

void fill_gaps(const DyadicTree& tree, const GappedCells& gapped, const Filling& filling,
               const View& filled, Workers& workers) {
  GapFiller(tree, gapped.cells, gapped.fine, gapped.leaf, gapped.coarse, workers)
      .fill(filling.above, filling.sigma, filling.exact_leaves, filled);
}

}  // namespace besovfit
