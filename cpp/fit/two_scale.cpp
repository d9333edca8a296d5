#include "fit/two_scale.hpp"

namespace besovfit {
namespace {

// P_child = R P_parent.
struct Restrict {
  static constexpr bool writes_parent = false;
  static void apply(const auto& family, const auto& to_first, const auto& to_second) {
    const auto parent = family.parent();
    family.set_children(to_first.times(parent), to_second.times(parent));
  }
};

// A row for each position on the earlier axes, from parent `cell` of this axis on.
template <class T>
FamilyRows<T> rows_from(Index cell, const Fibre& fibre, int axis, const Patch<T>& children,
                        const Patch<T>& parents) {
  FamilyRows<T> rows;
  const Index step = children.stride[axis];
  rows.child_terms = fibre.child_count, rows.parent_terms = fibre.parent_count;
  for (int j = 0; j < rows.child_terms; ++j)
    rows.child[j] = children.layer(fibre.child[j]) + 2 * cell * step;
  for (int i = 0; i < rows.parent_terms; ++i)
    rows.parent[i] = parents.layer(fibre.parent[i]) + cell * step;
  rows.count = parents.box.size.product(0, axis);
  rows.child_step = axis ? children.stride[axis - 1] : 0;
  rows.parent_step = axis ? parents.stride[axis - 1] : 0;
  rows.length = step;
  rows.children = children.box.size[axis];
  rows.sibling = 2 * cell + 1 < rows.children ? step : 0;
  return rows;
}

// For rows of one family each, which are copied side by side so that they fill packs.
template <class T>
void apply_to_column(const FamilyMap<T>& map, const FamilyRows<T>& column) {
  constexpr Index batch = 64;
  alignas(Pack<T>) T children[max_order][2][batch], parents[max_order][batch];
  FamilyRows<T> row = column;
  row.count = 1, row.sibling = column.sibling ? batch : 0;
  for (int t = 0; t < max_order; ++t) row.child[t] = children[t][0], row.parent[t] = parents[t];

  for (Index first = 0; first < column.count; first += batch) {
    row.length = std::min(batch, column.count - first);
    const auto gather = [&](const T* term, Index step, T* packed) {
      store_pack(packed + round_up(row.length, lane_count<T>) - lane_count<T>, Pack<T>::Zero());
      for (Index x = 0; x < row.length; ++x) packed[x] = term[(first + x) * step];
    };
    const auto scatter = [&](T* term, Index step, const T* packed) {
      for (Index x = 0; x < row.length; ++x) term[(first + x) * step] = packed[x];
    };
    const auto for_children = [&](const auto& copy) {
      for (int j = 0; j < row.child_terms; ++j)
        for (Index which = 0; which <= column.sibling; ++which)
          copy(column.child[j] + which, column.child_step, children[j][which]);
    };
    const auto for_parents = [&](const auto& copy) {
      for (int i = 0; i < row.parent_terms; ++i)
        copy(column.parent[i], column.parent_step, parents[i]);
    };
    map.writes_parent ? for_children(gather) : for_parents(gather);
    map.apart(row);
    map.writes_parent ? for_parents(scatter) : for_children(scatter);
  }
}

}  // namespace

template <class T>
void apply_along(const FamilyMap<T>& map, const Level& level, int axis, const Patch<T>& children,
                 const Patch<T>& parents) {
  const AxisLink& link = level.links[axis];
  const Index count = parents.box.size[axis];
  const Index regular = count - (link.ragged && parents.box.end(axis) == level.cells[axis]);
  for (const Fibre& fibre : link.fibres) {
    const auto rows_at = [&](Index cell) {
      FamilyRows<T> rows = rows_from(cell, fibre, axis, children, parents);
      rows.restrictions = link.sampled[cell >= regular];
      return rows;
    };
    if (axis + 1 < parents.box.rank()) {
      for (Index cell = 0; cell < count; ++cell) map.apart(rows_at(cell));
      continue;
    }
    // Packs run over a ragged last parent too, which is then done again with the right matrices.
    FamilyRows<T> rows = rows_at(0);
    rows.length = regular;
    if (regular > 0) map.alternating(rows);
    if (regular < count) apply_to_column(map, rows_at(regular));
  }
}

template <class T>
void restrict_to_children(const Level& level, const Patch<T>& parents, const Box& box,
                          Patch<T>& children, Scratch<T>& scratch, int first_axis) {
  const Patch<T>* from = &parents;
  for (int a = box.rank() - 1; a >= first_axis; --a) {
    Patch<T>& to = a == first_axis ? children : scratch[a % 2];
    to.reshape(from->box.with(a, box[a]), level.links[a].child_terms);
    apply_along(map_of<T, Restrict>, level, a, to, *from);
    from = &to;
  }
}

template void apply_along(const FamilyMap<float>&, const Level&, int, const Patch<float>&,
                          const Patch<float>&);
template void restrict_to_children(const Level&, const Patch<float>&, const Box&, Patch<float>&,
                                   Scratch<float>&, int);
template void apply_along(const FamilyMap<double>&, const Level&, int, const Patch<double>&,
                          const Patch<double>&);
template void restrict_to_children(const Level&, const Patch<double>&, const Box&, Patch<double>&,
                                   Scratch<double>&, int);

}  // namespace besovfit
