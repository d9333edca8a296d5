#include "noise/selection.hpp"

namespace besovfit {
namespace {

// `count` runs at the centres of as many equal cells, as far as the ends allow.
std::vector<Index> centred(Index n, Index length, Index count) {
  std::vector<Index> starts(count);
  for (Index j = 0; j < count; ++j)
    starts[j] = std::clamp<Index>((2 * j + 1) * n / (2 * count) - length / 2, 0, n - length);
  return starts;
}

Selection blocks(const Extents& shape) {
  const int rank = shape.rank(), axes = std::max(leaf_axes(shape), 1);
  // A block is one leaf of the coarsest level. Beyond four axes that would leave too few.
  const Index side = axes == 1 ? 128 : axes == 2 ? 32 : rank <= 4 ? 8 : 4;
  // Half of the array, within bounds that give a level to about a percent at a fixed cost.
  const Index most = axes == 1 ? 1 << 15 : std::clamp<Index>(shape.product() / 2, 1 << 16, 1 << 17);
  Extents taken = shape;
  if (shape.product() > most) {
    for (int a = 0; a < rank; ++a) taken[a] = std::min(side, shape[a]);
    for (;;) {
      int least = 0;  // the axis that is covered least
      for (int a = 1; a < rank; ++a)
        if (double(taken[a]) / double(shape[a]) < double(taken[least]) / double(shape[least]))
          least = a;
      const Extents more = taken.with(least, std::min(taken[least] + side, shape[least]));
      if (more.product() > most) break;
      taken = more;
    }
  }
  Selection selection{taken, {}};
  for (int a = 0; a < rank; ++a) {
    if (taken[a] < shape[a]) selection.lengths[a] = side;
    selection.starts[a] = centred(shape[a], selection.lengths[a], taken[a] / selection.lengths[a]);
  }
  return selection;
}

// Lines come in pairs, which share a transform.
Selection lines(const Extents& shape, int axis) {
  constexpr Index shortest = 12, most_lines = 8;
  const int rank = shape.rank();
  const bool is_signal = shape.product() == shape[axis];
  Selection selection{Extents(rank, 1), {}};
  if (shape[axis] < shortest) return selection;
  const Index length = selection.lengths[axis] =
      std::min<Index>(shape[axis], is_signal ? 512 : 256);
  Extents counts(rank, 1);
  if (is_signal) counts[axis] = std::min(round_up(ceil_div(shape[axis], length), 2), most_lines);
  for (int round = 0; round < 3; ++round)
    for (int a = 0; a < rank; ++a)
      if (a != axis && counts.product() < most_lines && 2 * counts[a] <= shape[a]) counts[a] *= 2;
  for (int a = 0; a < rank; ++a)
    selection.starts[a] = centred(shape[a], selection.lengths[a], counts[a]);
  return selection;
}

}  // namespace

Extents Selection::shape() const {
  Extents shape = lengths;
  for (int a = 0; a < shape.rank(); ++a) shape[a] *= Index(starts[a].size());
  return shape;
}

void Selection::gather(const View& whole, const View& to) const {
  if (lengths == whole.shape && to.shape == lengths) return convert(whole, to);
  Extents counts = lengths;
  for (int a = 0; a < counts.rank(); ++a) counts[a] = Index(starts[a].size());
  Box from{counts, lengths}, into = from;
  for_each_index(counts, [&](const Extents& run) {
    for (int a = 0; a < run.rank(); ++a)
      from.begin[a] = starts[a][run[a]], into.begin[a] = run[a] * lengths[a];
    convert(whole.window(from), to.window(into));
  });
}

int leaf_axes(const Extents& shape) {
  for (int axes = 3; axes > 0; --axes)
    if (std::ranges::count_if(shape, [&](Index n) { return n >= leaf_side(axes); }) >= axes)
      return axes;
  return 0;
}

std::vector<Selection> noise_selections(const Extents& shape) {
  std::vector<Selection> all{blocks(shape)};
  for (int a = 0; a < shape.rank(); ++a) all.push_back(lines(shape, a));
  return all;
}

}  // namespace besovfit
