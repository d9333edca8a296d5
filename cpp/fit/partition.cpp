#include "fit/partition.hpp"

#include <bit>
#include <stdexcept>

namespace besovfit {
namespace {

constexpr Index cells_between_polls = 4096;

Extents shifted_down(Extents cell, int levels) {
  for (int a = 0; a < cell.rank(); ++a) cell[a] >>= levels;
  return cell;
}

}  // namespace

Partition::Partition(const DyadicTree& tree, const Coefficients& kept, Index tame_length,
                     Workers& workers)
    : tree_(tree),
      tame_length_(tame_length),
      nodes_(1),
      children_(std::size_t{1} << tree.axes()),
      polynomials_(tree.term_count()) {
  // Coarse levels first: a node's polynomial is then complete before its children copy it.
  for (int k = 0; k <= tree.depth(); ++k)
    insert_level(k, kept.between(tree.first_key(k), tree.first_key(k + 1)), workers);
  build_shortcuts();
}

Index Partition::add_child(Index parent, const Extents& cell) {
  const int k = nodes_[parent].level + 1;
  const Level& level = tree_.level(k);
  const Index n = Index(nodes_.size()), terms = tree_.term_count();
  if (n > UINT32_MAX) throw std::length_error("the partition has more than 2^32 cells");
  bool rough = false;
  for (int a = 0; a < cell.rank(); ++a)
    rough |= level.basis(a, cell[a]).length() < std::min(tame_length_, tree_.shape()[a]);
  has_rough_cells_ |= rough;
  nodes_[parent].branches = true;
  nodes_.push_back({std::int8_t(k), rough, false});
  children_.resize((n + 1) << cell.rank());
  children_[slot(parent, cell, 0)] = std::uint32_t(n);

  polynomials_.resize((n + 1) * terms);
  if (rough) return n;
  std::copy_n(polynomial(parent), terms, &polynomials_[n * terms]);
  tree_.restrict_to(k, cell, &polynomials_[n * terms]);
  return n;
}

void Partition::insert_level(int k, const Coefficients& kept, Workers& workers) {
  const Level& level = tree_.level(k);
  const Index terms = tree_.term_count();
  // The path from the root to the previous cell, of which the next usually shares most.
  std::vector<Index> path{0};
  Extents previous(tree_.axes());
  for (Index i = 0, visits = 0; i < kept.size; ++visits) {
    if (visits % cells_between_polls == 0) workers.poll_if_due();
    const Index flat = (kept.keys[i] - level.first_key) / terms;
    const Extents cell = level.cells.unravel(flat);
    std::uint64_t changed = 0;
    for (int a = 0; a < cell.rank(); ++a) changed |= cell[a] ^ previous[a];
    previous = cell;
    // Two cells share their ancestors as far down as their indices share their leading bits.
    path.resize(std::min<Index>(Index(path.size()), k + 1 - std::bit_width(changed)));
    while (int(path.size()) <= k && !nodes_[path.back()].rough) {
      const Extents ancestor = shifted_down(cell, k - int(path.size()));
      const Index known = children_[slot(path.back(), ancestor, 0)];
      path.push_back(known ? known : add_child(path.back(), ancestor));
    }

    const Index n = path.back();
    const std::int64_t first = level.first_key + flat * terms;
    if (nodes_[n].rough) {
      // All that this row keeps under the rough node is passed over.
      const Index span = Index{1} << (k - nodes_[n].level);
      const Index left = std::min(span - cell.back() % span, level.cells.back() - cell.back());
      while (i < kept.size && kept.keys[i] < first + left * terms) ++i;
    } else {
      for (; i < kept.size && kept.keys[i] < first + terms; ++i)
        polynomials_[n * terms + kept.keys[i] - first] += kept.values[i];
    }
  }
}

void Partition::build_shortcuts() {
  shortcuts_.assign(1, 0);
  shortcut_stride_ = tree_.level(0).cells.strides();
  int k = 0;
  // The table stays in proportion to the nodes, or else within a page of memory.
  const Index limit = 2 * Index(nodes_.size()) + 1024;
  for (; k < tree_.depth() && tree_.level(k + 1).cells.product() <= limit; ++k) {
    const Extents& cells = tree_.level(k + 1).cells;
    std::vector<std::uint32_t> finer;
    finer.reserve(cells.product());
    for_each_index(cells, [&](const Extents& cell) {
      const std::uint32_t n = shortcuts_[shifted_down(cell, 1).dot(shortcut_stride_)];
      const std::uint32_t child = nodes_[n].level == k ? children_[slot(n, cell, 0)] : 0;
      finer.push_back(child ? child : n);
    });
    shortcuts_ = std::move(finer);
    shortcut_stride_ = cells.strides();
  }
  shortcut_shift_ = tree_.depth() - k;
}

void Partition::for_each_piece(const std::function<void(Index, int, const Extents&)>& visit) const {
  const auto walk = [&](const auto& self, Index n, const Extents& cell) -> void {
    const int k = nodes_[n].level;
    if (!nodes_[n].branches) return visit(n, k, cell);
    for_each_index(Extents(cell.rank(), 2), [&](Extents child) {
      for (int a = 0; a < cell.rank(); ++a) {
        child[a] += 2 * cell[a];
        if (child[a] >= tree_.level(k + 1).cells[a]) return;
      }
      const Index next = children_[slot(n, child, 0)];
      next ? self(self, next, child) : visit(n, k + 1, child);
    });
  };
  walk(walk, 0, Extents(tree_.axes()));
}

std::vector<std::int64_t> list_pieces(const DyadicTree& tree, const Coefficients& kept,
                                      Workers& workers) {
  std::vector<std::int64_t> rows;
  Partition(tree, kept, 0, workers).for_each_piece([&](Index, int level, const Extents& cell) {
    rows.push_back(level);
    rows.insert(rows.end(), cell.begin(), cell.end());
  });
  return rows;
}

}  // namespace besovfit
