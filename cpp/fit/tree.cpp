#include "fit/tree.hpp"

#include <bit>
#include <map>
#include <numeric>

namespace besovfit {
namespace {

Extents full_lengths(const Level& level) {
  Extents lengths = level.cells;
  for (int a = 0; a < lengths.rank(); ++a) lengths[a] = level.gram[a][0].length();
  return lengths;
}

}  // namespace

DyadicTree::DyadicTree(const Extents& shape, int order) : shape_(shape), order_(order) {
  for_each_index(Extents(axes(), order), [&](const Extents& degrees) {
    if (std::accumulate(degrees.begin(), degrees.end(), Index{0}) >= order) return;
    Term& term = terms_.emplace_back();
    for (int a = 0; a < max_axes; ++a) term[a] = a < axes() ? std::uint8_t(degrees[a]) : 0;
  });
  const std::vector<int> all = terms_below(Extents(axes(), order));
  for (int a = 0; a < axes(); ++a) fibres_.push_back(fibres_between(all, all, a));

  const int n = std::bit_width(std::uint64_t(*std::max_element(shape.begin(), shape.end()) - 1));
  levels_.resize(n + 1);
  for (int k = 0; k <= n; ++k) {
    Level& level = levels_[k];
    level.side = Index{1} << (n - k);
    level.cells = shape;
    for (int a = 0; a < axes(); ++a) {
      level.cells[a] = ceil_div(shape[a], level.side);
      level.gram[a] = {Gram(std::min(level.side, shape[a])),
                       Gram(shape[a] - (level.cells[a] - 1) * level.side)};
    }
    level.terms = terms_below(full_lengths(level));
    level.first_key = key_count_;
    key_count_ += level.cells.product() * term_count();
    if (k > 0) link(levels_[k - 1], level);
  }
}

void DyadicTree::restrict_to(int k, const Extents& child, double* polynomial) const {
  for (int a = 0; a < axes(); ++a) {
    const DegreeMatrix& matrix = levels_[k - 1].restriction(a, child[a]);
    for (const Fibre& fibre : fibres_[a]) {
      for (int j = 0; j < fibre.child_count; ++j) {
        double sum = 0;
        for (int i = j; i < fibre.child_count; ++i)
          sum += matrix(j, i) * polynomial[fibre.child[i]];
        polynomial[fibre.child[j]] = sum;
      }
    }
  }
}

std::vector<int> DyadicTree::terms_below(const Extents& caps) const {
  std::vector<int> result;
  for (int t = 0; t < term_count(); ++t)
    if (std::equal(caps.begin(), caps.end(), terms_[t].begin(), std::greater<Index>()))
      result.push_back(t);
  return result;
}

std::vector<Fibre> DyadicTree::fibres_between(const std::vector<int>& child,
                                              const std::vector<int>& parent, int axis) const {
  std::map<Term, Fibre> by_other_degrees;
  const auto fibre_of = [&](int t) -> Fibre& {
    Term others = terms_[t];
    others[axis] = 0;
    return by_other_degrees[others];
  };
  for (int i = 0; i < int(child.size()); ++i) {
    Fibre& fibre = fibre_of(child[i]);
    fibre.child[fibre.child_count++] = i;
  }
  for (int i = 0; i < int(parent.size()); ++i) {
    Fibre& fibre = fibre_of(parent[i]);
    fibre.parent[fibre.parent_count++] = i;
  }
  std::vector<Fibre> result;
  for (const auto& entry : by_other_degrees) result.push_back(entry.second);
  return result;
}

void DyadicTree::link(Level& parent, const Level& child) const {
  parent.links.resize(axes());
  Extents caps = full_lengths(child);
  std::vector<int> before = child.terms;
  for (int a = 0; a < axes(); ++a) {
    AxisLink& link = parent.links[a];
    link.ragged = shape_[a] % parent.side != 0;
    for (int last = 0; last < 2; ++last) {
      for (int which = 0; which < 2; ++which) {
        const Index cell = 2 * (last ? parent.cells[a] - 1 : 0) + which;
        link.full[last][which].setZero();
        link.sampled[last][which].setZero();
        if (cell >= child.cells[a]) continue;
        const Gram &outer = parent.gram[a][last], &inner = child.basis(a, cell);
        link.full[last][which] = outer.restricted_to(inner, which * child.side, order_);
        const Index rows = std::min<Index>(order_, inner.length());
        const Index columns = std::min<Index>(order_, outer.length());
        link.sampled[last][which].topLeftCorner(rows, columns) =
            link.full[last][which].topLeftCorner(rows, columns);
      }
    }
    caps[a] = parent.gram[a][0].length();
    std::vector<int> after = terms_below(caps);
    link.fibres = fibres_between(before, after, a);
    link.child_terms = int(before.size()), link.parent_terms = int(after.size());
    before = std::move(after);
  }
}

}  // namespace besovfit
