#include "fit/block.hpp"

namespace besovfit {
namespace {

enum class Pass { merge, split, subtract };

// One fibre's terms, over runs of pairs of children.
struct Runs {
  double* child[max_order];
  double* parent[max_order];
  Index count, child_step, parent_step;  // of runs
  Index length;                          // parents in a run
  Index sibling;                         // from a first child to the second; 0 if there is none
  const DegreeMatrix* matrices;          // for the first and the second child
};

// With `Woven`, siblings alternate along the run; otherwise they lie `sibling` apart.
template <Pass What, bool Woven, class V, int Children, int Parents>
void run_kernel(const Runs& runs) {
  constexpr Index width = sizeof(V) / sizeof(double);
  const Runs r = runs;
  const Index second = Woven && width > 1 ? width : r.sibling;
  double m[2][Children][Parents];
  for (int j = 0; j < Children; ++j)
    for (int i = j; i < Parents; ++i)
      m[0][j][i] = r.matrices[0](j, i), m[1][j][i] = r.matrices[1](j, i);

  for (Index run = 0; run < r.count; ++run) {
    for (Index x = 0; x < r.length; x += width) {
      const Index c = run * r.child_step + (Woven ? 2 * x : x), p = run * r.parent_step + x;
      // A row of children may end half way through the last pair of vectors.
      const bool both = Woven && width > 1 ? 2 * x + width < r.sibling : r.sibling != 0;
      V parent[Parents];
      BESOVFIT_UNROLL
      for (int i = 0; i < Parents; ++i)
        parent[i] = What == Pass::merge ? V{} : load_as<V>(r.parent[i] + p);
      BESOVFIT_UNROLL
      for (int j = 0; j < Children; ++j) {
        double* const at = r.child[j] + c;
        if constexpr (What == Pass::merge) {
          V a = load_as<V>(at), b = load_as<V>(at + second);
          if constexpr (Woven) deinterleave(a, b);
          BESOVFIT_UNROLL
          for (int i = j; i < Parents; ++i) parent[i] = parent[i] + m[0][j][i] * a + m[1][j][i] * b;
        } else {
          V a{}, b{};
          BESOVFIT_UNROLL
          for (int i = j; i < Parents; ++i)
            a += m[0][j][i] * parent[i], b += m[1][j][i] * parent[i];
          if constexpr (Woven) interleave(a, b);
          store(at, What == Pass::subtract ? load_as<V>(at) - a : a);
          if (both) store(at + second, What == Pass::subtract ? load_as<V>(at + second) - b : b);
        }
      }
      if constexpr (What == Pass::merge) {
        BESOVFIT_UNROLL
        for (int i = 0; i < Parents; ++i) store(r.parent[i] + p, parent[i]);
      }
    }
  }
}

template <Pass What, bool Woven, class V>
void run_fibre(const Fibre& fibre, const Runs& runs) {
  dispatch<1, 2, 3, 4, 5, 6, 7, 8>(fibre.parent_count, [&](auto parents) {
    // A full child has as many terms as its parent, or as many as its 1, 2 or 4 samples.
    constexpr int p = parents();
    dispatch<p, (p > 4   ? 4
                 : p > 2 ? 2
                         : 1)>(
        fibre.child_count, [&](auto children) { run_kernel<What, Woven, V, children(), p>(runs); });
  });
}

template <Pass What>
void pass(const Level& level, int axis, const Block& children, const Block& parents) {
  using V = Lanes<double>;
  const AxisLink& link = level.links[axis];
  const Index count = parents.box.size[axis], outer = parents.box.size.product(0, axis);
  const bool ragged = link.ragged && parents.box.end(axis) == level.cells[axis];
  const bool lonely = children.box.size[axis] % 2 == 1;
  const Index regular = count - ragged, step = children.stride[axis];

  for (const Fibre& fibre : link.fibres) {
    Runs runs;
    const auto start_at = [&](Index slab, Index cell) {
      const Index c = (axis ? slab * children.stride[axis - 1] : 0) + 2 * cell * step;
      const Index p = (axis ? slab * parents.stride[axis - 1] : 0) + cell * step;
      for (int j = 0; j < fibre.child_count; ++j)
        runs.child[j] = children.layer(fibre.child[j]) + c;
      for (int i = 0; i < fibre.parent_count; ++i)
        runs.parent[i] = parents.layer(fibre.parent[i]) + p;
    };
    // Parent `cell` of every slab, or along the last axis all parents from `cell` on.
    const auto select = [&](Index cell, bool last, Index length, Index sibling) {
      start_at(0, cell);
      runs.count = outer, runs.length = length, runs.sibling = sibling;
      runs.child_step = axis ? children.stride[axis - 1] : 0;
      runs.parent_step = axis ? parents.stride[axis - 1] : 0;
      runs.matrices = link.sampled[last];
    };
    if (axis + 1 < parents.box.size.rank()) {
      for (Index cell = 0; cell < count; ++cell) {
        const bool last = cell >= regular;
        select(cell, last, step, last && lonely ? 0 : step);
        run_fibre<What, false, V>(fibre, runs);
      }
    } else if constexpr (What != Pass::subtract) {
      // Vectors run over the last cell too, which is then done again with its own matrices.
      select(0, false, regular, children.box.size[axis]);
      run_fibre<What, true, V>(fibre, runs);
      if (!ragged) continue;
      select(regular, true, 1, lonely ? 0 : 1);
      run_fibre<What, true, double>(fibre, runs);
    }
  }
}

}  // namespace

Box ancestors(Box box, int levels) {
  for (int a = 0; a < box.size.rank(); ++a) {
    box.begin[a] >>= levels;
    box.size[a] = ceil_div(box.size[a], Index{1} << levels);
  }
  return box;
}

void TwoScale::merge(int k, const Block& children, Block& parents) {
  const Level& level = tree_.level(k);
  const Box target = ancestors(children.box, 1);
  const Block* from = &children;
  for (int a = 0; a < tree_.axes(); ++a) {
    Block& to = a + 1 == tree_.axes() ? parents : between_[a % 2];
    to.reshape({from->box.begin.with(a, target.begin[a]), from->box.size.with(a, target.size[a])},
               level.links[a].parent_terms);
    pass<Pass::merge>(level, a, *from, to);
    from = &to;
  }
}

void TwoScale::descend(int k, const Block& parents, Block& children, bool subtract) {
  const Level& level = tree_.level(k);
  // Only a pass across rows can subtract as it goes.
  const bool direct = !subtract || tree_.axes() > 1;
  const Block* from = &parents;
  for (int a = tree_.axes() - 1; a >= 0; --a) {
    Block& to = a == 0 && direct ? children : between_[a % 2];
    to.reshape({from->box.begin.with(a, children.box.begin[a]),
                from->box.size.with(a, children.box.size[a])},
               level.links[a].child_terms);
    if (subtract && &to == &children) {
      pass<Pass::subtract>(level, a, to, *from);
    } else {
      pass<Pass::split>(level, a, to, *from);
    }
    from = &to;
  }
  if (direct) return;
  using Flat = Eigen::Map<Eigen::ArrayXd, Eigen::AlignedMax>;
  const Index size = children.layers * children.layer_stride;
  Flat(children.layer(0), size) -= Flat(from->layer(0), size);
}

void TwoScale::split(int level, const Block& parents, const Box& box, Block& children) {
  children.box = box;
  descend(level, parents, children, false);
}

void TwoScale::subtract(int level, const Block& parents, Block& children) {
  descend(level, parents, children, true);
}

}  // namespace besovfit
