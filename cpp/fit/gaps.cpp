// Everything here is sums of columns and their dot products. Eigen's general matrix products would
// treble the time to compile this file, and use neither the symmetry of the sums nor R's factors.
#include "fit/gaps.hpp"

#include <cmath>
#include <numeric>

#include "fit/cell_samples.hpp"

namespace besovfit {
namespace {

// A term is determined if this share of its square falls on observed samples, apart from what
// lower terms explain. The root has no parent to fall back on, and takes what rounding allows.
// A fill magnifies a misfit by the inverse root of that share, so it is high unless a leaf must be
// least squares itself.
constexpr double least_share = 0.25, least_share_of_leaf = 0.01, least_share_of_root = 1e-11;
constexpr double significance = 3;  // standard deviations
constexpr Index numbers_per_task = 1024;

// A matrix for each cell of a box of one level.
struct Table {
  int level;
  Box box;
  Index rows, columns;
  std::vector<double> numbers = std::vector<double>(rows * columns * box.size.product());

  Matrix operator[](const Extents& cell) {
    const Extents stride = box.size.strides(rows * columns);
    return {&numbers[cell.dot(stride) - box.begin.dot(stride)], rows, columns};
  }
  View view() const {
    return View::of(numbers.data(), box.size.inserted(0, rows * columns),
                    box.size.strides(rows * columns).inserted(0, 1));
  }
};

// What one thread works in.
struct alignas(64) Workspace {
  CellSamples samples;
  Eigen::MatrixXd square = {}, tall = {};
  Eigen::VectorXd misfit = {};
};

// Times R, the restriction to `child` of level k, from the right and in place.
void times_restriction(const DyadicTree& tree, int k, const Extents& child,
                       Eigen::MatrixXd& matrix) {
  for (int a = 0; a < tree.axes(); ++a) {
    const DegreeMatrix& along = tree.level(k - 1).restriction(a, child[a]);
    for (const Fibre& fibre : tree.fibres(a))
      for (int i = fibre.child_count - 1; i >= 0; --i) {
        Vector target = column(matrix, fibre.child[i]);
        target *= along(i, i);
        for (int j = 0; j < i; ++j) target += along(j, i) * column(matrix, fibre.child[j]);
      }
  }
}

// Cholesky's factorisation L L^T of `lower`, in place, with `misfit` becoming L^-1 misfit. Terms
// whose pivot is not above their share are left out; the first needs only `first_share`.
void factorise(Eigen::MatrixXd& lower, Eigen::VectorXd& misfit, double first_share, double share) {
  for (Index j = 0; j < lower.cols(); ++j) {
    Vector rest = column(lower, j, j);
    for (Index k = 0; k < j; ++k) {
      rest += -lower(j, k) * column(lower, k, j);
      misfit[j] -= lower(j, k) * misfit[k];
    }
    if (rest[0] > (j == 0 ? first_share : share)) {
      rest /= std::sqrt(rest[0]);
      misfit[j] /= rest[0];
    } else {
      for (Index k = 0; k < j; ++k) lower(j, k) = 0;
      rest.setZero(), rest[0] = 1, misfit[j] = 0;
    }
  }
}

class GapFiller {
 public:
  // Makes the sums of every level.
  GapFiller(const DyadicTree& tree, const GappedCells& gapped, Workers& workers);

  View coarsest_sums() const { return sums_.back().view(); }
  void fill(const Filling& filling, const View& filled);

 private:
  bool from_samples() const { return cells_.layers() == 1; }
  void for_each_cell(const Table& table,
                     const std::function<void(const Extents&, Workspace&)>& visit);
  void add_children(Table& children, const Extents& cell, Matrix sums, Workspace& space) const;
  void correct(Matrix sums, double noise, double first_share, double share, Matrix polynomial,
               Workspace& space) const;

  const DyadicTree& tree_;
  const Index terms_;
  Window cells_;
  Workers& workers_;
  std::vector<Workspace> spaces_;
  std::vector<Table> sums_;  // from level `leaf` up
  std::vector<Index> by_degree_;
};

GapFiller::GapFiller(const DyadicTree& tree, const GappedCells& gapped, Workers& workers)
    : tree_(tree),
      terms_(tree.term_count()),
      cells_(gapped.cells),
      workers_(workers),
      spaces_(workers.threads(), Workspace{CellSamples(tree)}) {
  for (int degree = 0; degree < tree.order(); ++degree)
    for (Index t = 0; t < terms_; ++t)
      if (std::accumulate(tree.terms()[t].begin(), tree.terms()[t].end(), 0) == degree)
        by_degree_.push_back(t);
  for (int k = gapped.leaf; k >= gapped.coarse; --k)
    sums_.push_back({k, ancestors(cells_.box(), gapped.fine - k), terms_, terms_ + 1});

  if (from_samples()) {
    for_each_cell(sums_[0], [&](const Extents& cell, Workspace& space) {
      space.samples.for_each_piece(cells_, gapped.leaf, cell,
                                   [&](const Box&) { space.samples.add_observed(sums_[0][cell]); });
    });
  } else {
    convert(cells_.view, sums_[0].view());
  }
  for (std::size_t s = 1; s < sums_.size(); ++s)
    for_each_cell(sums_[s], [&](const Extents& cell, Workspace& space) {
      add_children(sums_[s - 1], cell, sums_[s][cell], space);
    });
}

void GapFiller::for_each_cell(const Table& table,
                              const std::function<void(const Extents&, Workspace&)>& visit) {
  const Index count = table.box.size.product();
  const Index step = std::max<Index>(1, numbers_per_task / (table.rows * table.columns));
  workers_.for_each(ceil_div(count, step), [&](Index task, int thread) {
    for (Index c = task * step; c < std::min((task + 1) * step, count); ++c) {
      Extents cell = table.box.size.unravel(c);
      for (int a = 0; a < cell.rank(); ++a) cell[a] += table.box.begin[a];
      visit(cell, spaces_[thread]);
    }
  });
}

// A child's sums S and b are R^T S R and R^T b in its parent's basis.
void GapFiller::add_children(Table& children, const Extents& cell, Matrix sums,
                             Workspace& space) const {
  Eigen::MatrixXd &square = space.square, &tall = space.tall;
  square.resize(terms_, terms_), tall.resize(terms_ + 1, terms_);
  for_each_index(Extents(cell.rank(), 2), [&](Extents child) {
    for (int a = 0; a < cell.rank(); ++a)
      if ((child[a] += 2 * cell[a]) >= children.box.end(a)) return;
    const Matrix of_child = children[child];
    std::copy_n(of_child.data(), square.size(), square.data());
    times_restriction(tree_, children.level, child, square);
    // R^T S is the transpose of that, and b^T goes below it.
    for (Index j = 0; j < terms_; ++j)
      for (Index i = 0; i <= terms_; ++i) tall(i, j) = i < terms_ ? square(j, i) : of_child(j, i);
    times_restriction(tree_, children.level, child, tall);
    for (Index j = 0; j < terms_; ++j)
      for (Index i = 0; i <= terms_; ++i) sums(j, i) += tall(i, j);
  });
}

// Adds least squares on the polynomial's misfit, by rising degree, in the terms that are determined
// and where it exceeds `noise`.
void GapFiller::correct(Matrix sums, double noise, double first_share, double share,
                        Matrix polynomial, Workspace& space) const {
  if (sums(0, 0) == 0) return;
  Eigen::MatrixXd& lower = space.square;
  Eigen::VectorXd& misfit = space.misfit;
  lower.resize(terms_, terms_), misfit.resize(terms_);
  for (Index j = 0; j < terms_; ++j) {
    const Index term = by_degree_[j];
    misfit[j] = sums(term, terms_) - column(sums, term).dot(column(polynomial, 0));
    for (Index i = j; i < terms_; ++i) lower(i, j) = sums(by_degree_[i], term);
  }
  factorise(lower, misfit, first_share, share);
  // Under noise alone the misfits are now independent, with variance sigma^2. Then L^-T.
  for (Index j = terms_ - 1; j >= 0; --j) {
    if (std::abs(misfit[j]) <= noise) misfit[j] = 0;
    misfit[j] = (misfit[j] - column(lower, j, j + 1).dot(column(misfit, 0, j + 1))) / lower(j, j);
    polynomial(by_degree_[j]) += misfit[j];
  }
}

void GapFiller::fill(const Filling& filling, const View& filled) {
  Table parents{sums_.back().level, sums_.back().box, terms_, 1};
  if (filling.above.data) {
    convert(filling.above, parents.view());
  } else {
    const Extents& root = parents.box.begin;
    correct(sums_.back()[root], 0, least_share_of_root, least_share_of_root, parents[root],
            spaces_[0]);
  }
  for (auto sums = sums_.rbegin() + 1; sums != sums_.rend(); ++sums) {
    const bool exact = filling.exact_leaves && from_samples() && sums->level == sums_[0].level;
    const double share = exact ? least_share_of_leaf : least_share;
    Table children{sums->level, sums->box, terms_, 1};
    for_each_cell(*sums, [&](const Extents& cell, Workspace& space) {
      const Extents parent = ancestors({cell, Extents(cell.rank(), 1)}, 1).begin;
      Matrix polynomial = children[cell];
      std::copy_n(parents[parent].data(), terms_, polynomial.data());
      tree_.restrict_to(sums->level, cell, polynomial.data());
      correct((*sums)[cell], significance * filling.sigma, 0, share, polynomial, space);
    });
    parents = std::move(children);
  }
  if (!from_samples()) return convert(parents.view(), filled);
  for_each_cell(parents, [&](const Extents& cell, Workspace& space) {
    space.samples.for_each_piece(cells_, parents.level, cell, [&](const Box& piece) {
      convert(space.samples.filled(parents[cell]), Window{filled, cells_.origin}[piece]);
    });
  });
}

}  // namespace

Extents shape_of_sums(const DyadicTree& tree, const GappedCells& gapped) {
  const Box top = ancestors(gapped.cells.box(), gapped.fine - gapped.coarse);
  return top.size.inserted(0, tree.term_count() * (tree.term_count() + 1));
}

void sum_observed(const DyadicTree& tree, const GappedCells& gapped, const View& sums,
                  Workers& workers) {
  convert(GapFiller(tree, gapped, workers).coarsest_sums(), sums);
}

void fill_gaps(const DyadicTree& tree, const GappedCells& gapped, const Filling& filling,
               const View& filled, Workers& workers) {
  GapFiller(tree, gapped, workers).fill(filling, filled);
}

}  // namespace besovfit
