#include "spline/blocks.hpp"

#include "spline/synthesis.hpp"

namespace besovfit::spline {
namespace {

// A level is dense if it is small, or has at most so many B-splines for each that it and the finer
// levels keep. Blocks overlap, the more so the more axes there are, and would then cost as much.
constexpr Index small_level = 4096, splines_per_kept[max_axes] = {64, 64, 128, 512, 4096, 16384};
// The side of a block in cells, as a power of two, for one axis, two and so on.
constexpr int log2_sides[max_axes] = {7, 4, 3, 2, 1, 1};

}  // namespace

Blocks::Blocks(const Basis& basis, const Coefficients& kept, Workers& workers)
    : basis_(basis),
      finest_(basis.finest_level(kept)),
      log2_side_(log2_sides[basis.rank() - 1]),
      parents_{0},
      grid_(basis.rank()) {
  int dense = finest_;
  for (; dense > 0; --dense) {
    const Index size = basis.splines(dense).product();
    const Index finer = kept.size - kept.find(basis.first_key(dense));
    if (size <= small_level || size / splines_per_kept[basis.rank() - 1] <= finer) break;
  }
  dense_ = synthesised(basis, kept, dense, workers);
  blocks_.push_back({dense, dense_.box, dense_.data});
  if (dense == finest_) return;

  for (int a = 0; a < basis.rank(); ++a)
    grid_[a] = ((basis.axis(a).cells - 1) >> shift(dense + 1)) + 1;
  children_.resize(first_slots_ = grid_.product());
  for (int level = dense + 1; level <= finest_; ++level)
    for_each_term(kept, level, [](Index, const Extents&, double) {});
  memories_.resize(blocks_.size());
  const auto tensor_of = [&](Index i) {
    return Tensor(blocks_[i].splines, i ? memories_[i].data() : dense_.data);
  };
  for (int level = dense + 1; level <= finest_; ++level) {
    workers.for_each(Index(blocks_.size()), [&](Index i, int) {
      Block& block = blocks_[i];
      if (block.level != level) return;
      Workers alone;
      const Tensor sum = refined(basis, tensor_of(parents_[i]), level, block.splines, alone);
      memories_[i].assign(sum.data, sum.data + sum.box.size.product());
      block.coefficients = memories_[i].data();
    });
    for_each_term(kept, level, [&](Index i, const Extents& index, double value) {
      *tensor_of(i).at(index) += value;
    });
  }
}

// The block of a level over a finest cell. It and those above it are made if they are missing.
Index Blocks::made_over(int level, const Extents& cell) {
  Index block = 0;
  for (int k = coarsest() + 1; k <= level; ++k) {
    const Index place = slot(block, k, cell);
    if (!children_[place]) {
      Box splines = dense_.box;
      for (int a = 0; a < cell.rank(); ++a) {
        const Knots knots = basis_.knots(k, a);
        const Index first = cell[a] >> shift(k) << shift(k),
                    last = first + (Index(1) << shift(k)) - 1;
        splines.set(a, {knots.cell_over(first), knots.cell_over(last) + knots.order()});
      }
      children_[place] = std::int32_t(blocks_.size());
      children_.resize(children_.size() + (1 << cell.rank()));
      blocks_.push_back({k, splines, nullptr}), parents_.push_back(block);
    }
    block = children_[place];
  }
  return block;
}

// Calls visit(block, index, value) for each kept B-spline of a level and each block that it
// reaches.
template <class Visit>
void Blocks::for_each_term(const Coefficients& kept, int level, const Visit& visit) {
  const Extents counts = basis_.splines(level);
  Box splines = Box::whole(counts);
  for (int a = 0; a < basis_.rank(); ++a)
    splines.size[a] = basis_.knots(level, a).cells() + basis_.axis(a).order - 1;
  basis_.for_each(kept, level, [&](const Extents& index, double value) {
    for_each_copy(basis_, counts, splines, index, [&](const Extents& copy) {
      Box reached = splines;
      for (int a = 0; a < basis_.rank(); ++a) {
        const Knots knots = basis_.knots(level, a);
        const Index first = std::max(copy[a] + 1 - knots.order(), Index(0)) << knots.shift();
        const Index end =
            copy[a] + 1 < knots.cells() ? (copy[a] + 1) << knots.shift() : knots.axis().cells;
        reached.set(a, {first >> shift(level), ((end - 1) >> shift(level)) + 1});
      }
      for_each_index(reached.size, [&](Extents cell) {
        for (int a = 0; a < basis_.rank(); ++a)
          cell[a] = (reached.begin[a] + cell[a]) << shift(level);
        visit(made_over(level, cell), copy, value);
      });
    });
  });
}

}  // namespace besovfit::spline
