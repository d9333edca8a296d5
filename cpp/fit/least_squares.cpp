#include "fit/least_squares.hpp"

namespace besovfit {
namespace {

// The bases are orthonormal on the samples, so least squares is the transpose of restriction:
// P_parent = sum over its children of R^T P_child.
struct LeastSquares {
  static constexpr bool writes_parent = true;
  static void apply(const auto& family, const auto& to_first, const auto& to_second) {
    const auto [first, second] = family.children();
    family.set_parent(to_first.transposed_times(first) + to_second.transposed_times(second));
  }
};

}  // namespace

template <class T>
void fit_parents(const Level& level, const Patch<T>& children, Patch<T>& parents,
                 Scratch<T>& scratch) {
  const Box box = ancestors(children.box, 1);
  const Patch<T>* from = &children;
  for (int a = 0; a < box.rank(); ++a) {
    Patch<T>& to = a + 1 == box.rank() ? parents : scratch[a % 2];
    to.reshape(from->box.with(a, box[a]), level.links[a].parent_terms);
    apply_along(map_of<T, LeastSquares>, level, a, *from, to);
    from = &to;
  }
}

template void fit_parents(const Level&, const Patch<float>&, Patch<float>&, Scratch<float>&);
template void fit_parents(const Level&, const Patch<double>&, Patch<double>&, Scratch<double>&);

}  // namespace besovfit
