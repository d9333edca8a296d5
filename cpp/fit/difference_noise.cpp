#include "fit/difference_noise.hpp"

#include <numeric>

namespace besovfit {
namespace {

// Smaller variances are the rounding of zero: the child is an only child, or its parent
// already passes through all its samples.
constexpr double negligible_variance = 1e-13;

// The squares in a row of the two-scale matrix are gathered by the parent term's total degree: a
// product of polynomials, one for each axis, cut off at the order. This multiplies by one of them.
Degrees times_squares(const Degrees& sums, const AxisLink& link, Index kind, int degree,
                      int order) {
  const DegreeMatrix& matrix = link.sampled[kind / 2][kind % 2];
  Degrees product{};
  for (int i = degree; i < order; ++i)
    for (int j = 0; i + j < order; ++j)
      product[i + j] += matrix(degree, i) * matrix(degree, i) * sums[j];
  return product;
}

}  // namespace

DifferenceNoise::DifferenceNoise(const DyadicTree& tree, int k, Variance variance)
    : exact_(variance == Variance::exact && k > 0),
      terms_(tree.level(k).term_count()),
      first_irregular_(tree.level(k).cells),
      kinds_(tree.axes() - 1) {
  if (!exact_) {
    inverses_.assign(kinds_of_cell, 1.0);
    return;
  }
  const Level &level = tree.level(k), &above = tree.level(k - 1);
  const int last = tree.axes() - 1;
  for (int a = 0; a <= last; ++a) {
    if (above.links[a].ragged) first_irregular_[a] = 2 * (above.cells[a] - 1);
    if (a == last) break;
    kinds_[a] = level.cells[a] - first_irregular_[a] + (first_irregular_[a] > 0 ? 2 : 0);
  }

  for_each_index(kinds_, [&](const Extents& kind) {
    for (const int t : level.terms) add_inverses(above, kind, tree.terms()[t], tree.order());
  });
}

void DifferenceNoise::add_inverses(const Level& above, const Extents& kind, const Term& term,
                                   int order) {
  const int last = kind.rank();
  Degrees sums{1};
  for (int a = 0; a < last; ++a) {
    // An axis without regular cells has only the last two kinds.
    const Index kind_of_cell = kind[a] + (first_irregular_[a] > 0 ? 0 : 2);
    sums = times_squares(sums, above.links[a], kind_of_cell, term[a], order);
  }
  for (int along = 0; along < kinds_of_cell; ++along) {
    const Degrees all = times_squares(sums, above.links[last], along, term[last], order);
    const double inherited = std::accumulate(all.begin(), all.end(), 0.0);
    // Nothing is inherited only by a term that the cell cannot determine.
    const bool varies = inherited > 0 && 1 - inherited > negligible_variance;
    inverses_.push_back(varies ? 1 / (1 - inherited) : 0);
  }
}

Index DifferenceNoise::kind_of_row(const Box& box, const Extents& position) const {
  Index kind = 0;
  for (int a = 0; exact_ && a < kinds_.rank(); ++a) {
    const Index cell = box.begin[a] + position[a], first = first_irregular_[a];
    kind = kind * kinds_[a] + cell % 2 + (cell >= first && first > 0 ? 2 : 0);
  }
  return kind;
}

std::vector<DifferenceNoise> difference_noises(const DyadicTree& tree, int levels,
                                               Variance variance) {
  std::vector<DifferenceNoise> result;
  for (int k = 0; k < levels; ++k) result.emplace_back(tree, k, variance);
  return result;
}

}  // namespace besovfit
