// A parent and its two children along one axis, in one fibre of terms: what the equations of least
// squares, the differences and restriction are written for. Neighbouring families share a pack.
#pragma once

#include <bit>

#include "fit/tree.hpp"
#include "simd/pack.hpp"

namespace besovfit {

// A row for each cell of a pack, and a column for each term of a fibre.
template <class T, int Terms>
using Polynomials = Eigen::Array<T, lane_count<T>, Terms>;

// Higher orders lose more to rounding, and are rare, so they are not compiled in single precision.
template <class T>
inline constexpr int highest_order = std::is_same_v<T, float> ? 4 : max_order;

// The two-scale matrix R along one axis, from a parent's terms to those of one child. It is upper
// triangular. Eigen's dense lazyProduct, which multiplies the zeros too, makes `fit` in cache 7%
// slower at order 3 and 28% at order 6 (one dimension, AVX2).
template <class T, int ChildTerms, int ParentTerms>
class Restriction {
 public:
  explicit Restriction(const DegreeMatrix& matrix) {
    for (int j = 0; j < ChildTerms; ++j)
      for (int i = j; i < ParentTerms; ++i) entry_[j][i] = T(matrix(j, i));
  }

  Polynomials<T, ChildTerms> times(const Polynomials<T, ParentTerms>& parent) const {
    Polynomials<T, ChildTerms> child;
    BESOVFIT_UNROLL
    for (int j = 0; j < ChildTerms; ++j) {
      Pack<T> sum = entry_[j][j] * column(parent, j);
      BESOVFIT_UNROLL
      for (int i = 1; i < ParentTerms; ++i)
        if (i > j) sum += entry_[j][i] * column(parent, i);
      set_column(child, j, sum);
    }
    return child;
  }

  Polynomials<T, ParentTerms> transposed_times(const Polynomials<T, ChildTerms>& child) const {
    Polynomials<T, ParentTerms> parent;
    BESOVFIT_UNROLL
    for (int i = 0; i < ParentTerms; ++i) {
      Pack<T> sum = entry_[0][i] * column(child, 0);
      BESOVFIT_UNROLL
      for (int j = 1; j < ChildTerms; ++j)
        if (j <= i) sum += entry_[j][i] * column(child, j);
      set_column(parent, i, sum);
    }
    return parent;
  }

 private:
  T entry_[ChildTerms][ParentTerms];
};

// Where the families of one fibre lie: in `count` rows of `length`.
template <class T>
struct FamilyRows {
  T* child[max_order];   // each term of the first row's first child
  T* parent[max_order];  // and of its parent
  int child_terms, parent_terms;
  Index count, child_step, parent_step;  // of rows
  Index length;
  Index sibling;   // if siblings lie apart, from the first to the second; 0 if there is no second
  Index children;  // if they alternate, how many a row has
  const DegreeMatrix* restrictions;  // to the first and to the second child
};

// Siblings alternate along the last axis, and lie in separate rows along any other.
enum class Siblings { apart, alternating };

template <class T, int ChildTerms, int ParentTerms, Siblings Layout>
class Family {
 public:
  // The pack that starts at family x of a row.
  Family(const FamilyRows<T>& rows, Index row, Index x)
      : rows_(rows),
        parent_(row * rows.parent_step + x),
        first_(row * rows.child_step + (alternating ? 2 * x : x)),
        second_(first_ + (alternating ? lane_count<T> : rows.sibling)),
        has_second_(alternating ? 2 * x + lane_count<T> < rows.children : rows.sibling != 0) {}

  Polynomials<T, ParentTerms> parent() const {
    Polynomials<T, ParentTerms> parent;
    BESOVFIT_UNROLL
    for (int i = 0; i < ParentTerms; ++i)
      set_column(parent, i, load_pack(rows_.parent[i] + parent_));
    return parent;
  }

  void set_parent(const Polynomials<T, ParentTerms>& parent) const {
    BESOVFIT_UNROLL
    for (int i = 0; i < ParentTerms; ++i) store_pack(rows_.parent[i] + parent_, column(parent, i));
  }

  std::array<Polynomials<T, ChildTerms>, 2> children() const {
    std::array<Polynomials<T, ChildTerms>, 2> children;
    BESOVFIT_UNROLL
    for (int j = 0; j < ChildTerms; ++j) {
      Pack<T> a = load_pack(rows_.child[j] + first_), b = load_pack(rows_.child[j] + second_);
      if constexpr (alternating) deinterleave_packs(a, b);
      set_column(children[0], j, a), set_column(children[1], j, b);
    }
    return children;
  }

  void set_children(const Polynomials<T, ChildTerms>& first,
                    const Polynomials<T, ChildTerms>& second) const {
    BESOVFIT_UNROLL
    for (int j = 0; j < ChildTerms; ++j) {
      Pack<T> a = column(first, j), b = column(second, j);
      if constexpr (alternating) interleave_packs(a, b);
      // Without a second pack, the first is stored over it.
      store_pack(rows_.child[j] + (has_second_ ? second_ : first_), b);
      store_pack(rows_.child[j] + first_, a);
    }
  }

 private:
  static constexpr bool alternating = Layout == Siblings::alternating;

  const FamilyRows<T>& rows_;
  Index parent_, first_, second_;  // offsets of the parents' pack, and of the children's two
  bool has_second_;
};

template <class T, class Equation, Siblings Layout, int ChildTerms, int ParentTerms>
BESOVFIT_FLATTEN void apply_with_terms(const FamilyRows<T>& shared) {
  // Stores cannot reach these copies, so they stay in registers.
  const FamilyRows<T> rows = shared;
  const Restriction<T, ChildTerms, ParentTerms> to_first(rows.restrictions[0]),
      to_second(rows.restrictions[1]);
  for (Index row = 0; row < rows.count; ++row)
    for (Index x = 0; x < rows.length; x += lane_count<T>)
      Equation::apply(Family<T, ChildTerms, ParentTerms, Layout>(rows, row, x), to_first,
                      to_second);
}

// Calls Equation::apply(family, R to the first child, R to the second) on every pack of the rows.
template <class T, class Equation, Siblings Layout>
void apply_to_rows(const FamilyRows<T>& rows) {
  dispatch<1, 2, 3, 4, 5, 6, 7, 8>(rows.parent_terms, [&](auto parent_terms) {
    // A full child has as many terms as its parent, or as many as its 1, 2 or 4 samples.
    constexpr int all = parent_terms(), fewer = std::bit_ceil(unsigned(all)) / 2;
    if constexpr (all <= highest_order<T>) {
      if (rows.child_terms == all) return apply_with_terms<T, Equation, Layout, all, all>(rows);
      if constexpr (fewer > 0) apply_with_terms<T, Equation, Layout, fewer, all>(rows);
    }
  });
}

// An equation, compiled for both layouts of siblings.
template <class T>
struct FamilyMap {
  bool writes_parent;  // and reads the children, or else the other way round
  void (*apart)(const FamilyRows<T>&), (*alternating)(const FamilyRows<T>&);
};
template <class T, class Equation>
inline constexpr FamilyMap<T> map_of{Equation::writes_parent,
                                     apply_to_rows<T, Equation, Siblings::apart>,
                                     apply_to_rows<T, Equation, Siblings::alternating>};

}  // namespace besovfit
