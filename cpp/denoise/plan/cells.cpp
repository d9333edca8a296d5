#include "denoise/plan/cells.hpp"

#include <cmath>

#include "simd/dispatch.hpp"

namespace besovfit {

Cells::Cells(std::span<const double> sites, int terms)
    : terms_(std::max(terms, 4)), centres_(sites.begin(), sites.end()) {}

Cells Cells::even(Index count, Index width) {
  Cells cells;
  cells.terms_ = 4, cells.width_ = double(width);
  for (Index i = 0; i < count; ++i) {
    cells.centres_.push_back(double(i * width));
    cells.moments_.insert(cells.moments_.end(), {(cells.width_ * cells.width_ - 1) / 12, 0});
  }
  return cells;
}

Cells Cells::coarsened(Index factor, Index skip) const {
  Cells coarse;
  coarse.terms_ = terms_, coarse.width_ = width_ * double(factor);
  coarse.even_start_ = even_start_ + width_ * (double(skip) + double(factor - 1) / 2);
  coarse.centres_.resize(size() / factor);
  coarse.moments_.resize(coarse.size() * (terms_ - 2));
  dispatch<4, 5, 6, 7, 8, 9>(terms_, [&](auto terms) { add_to<terms()>(coarse, factor, skip); });
  return coarse;
}

template <int Terms>
void Cells::add_to(Cells& coarse, Index factor, Index skip) const {
  const double share = 1 / double(factor);
  for (Index cell = 0; cell < coarse.size(); ++cell) {
    const Index first = skip + cell * factor;
    double centre = 0, sums[Terms] = {};
    for (Index i = first; i < first + factor; ++i) centre += share * centres_[i];
    for (Index i = first; i < first + factor; ++i) {
      double means[Terms] = {1};
      if (has_moments())
        for (int j = 2; j < Terms; ++j) means[j] = moments_[i * (Terms - 2) + j - 2];
      shift_moments<Terms>(means, centres_[i] - centre);
      for (int j = 2; j < Terms; ++j) sums[j] += share * means[j];
    }
    coarse.centres_[cell] = centre;
    std::copy(sums + 2, sums + Terms, &coarse.moments_[cell * (Terms - 2)]);
  }
}

double Cells::unevenness() const {
  double sum = 0;
  for (Index i = 1; i + 1 < size(); ++i) {
    const double before = centres_[i] - centres_[i - 1], after = centres_[i + 1] - centres_[i];
    sum += std::pow((after - before) / (after + before), 2);
  }
  return sum / double(std::max<Index>(size() - 2, 1));
}

std::array<Cells::Node, 2> Cells::nodes(Index i) const {
  const double variance = has_moments() ? moment(i, 2) : 0;
  if (!(variance > 0)) return {{{centres_[i], 1}, {centres_[i], 0}}};
  // From the centre, the nodes are the roots of t^2 - 2 lean t - variance.
  const double lean = moment(i, 3) / (2 * variance), half = std::sqrt(lean * lean + variance);
  return {{{centres_[i] + lean - half, (half + lean) / (2 * half)},
           {centres_[i] + lean + half, (half - lean) / (2 * half)}}};
}

}  // namespace besovfit
