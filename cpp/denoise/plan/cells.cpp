#include "denoise/plan/cells.hpp"

#include <cmath>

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
  const double share = 1 / double(factor);
  for (Index cell = 0; cell < coarse.size(); ++cell) {
    const Index first = skip + cell * factor;
    for (Index i = first; i < first + factor; ++i) coarse.centres_[cell] += share * centres_[i];
    for (Index i = first; i < first + factor; ++i) {
      const Powers part = powers(i, coarse.centres_[cell], 1, terms_);
      for (int j = 2; j < terms_; ++j)
        coarse.moments_[cell * (terms_ - 2) + j - 2] += share * part[j];
    }
  }
  return coarse;
}

Powers Cells::powers(Index i, double origin, double scale, int terms) const {
  const double shift = (centres_[i] - origin) * scale;
  Powers means{1};
  if (moments_.empty()) {
    for (int j = 1; j < terms; ++j) means[j] = means[j - 1] * shift;
    return means;
  }
  double factor = scale;
  for (int j = 2; j < terms; ++j) means[j] = moment(i, j) * (factor *= scale);
  // The binomial theorem, one row of Pascal's triangle at a time.
  for (int row = 1; row < terms; ++row)
    for (int j = terms - 1; j >= row; --j) means[j] += shift * means[j - 1];
  return means;
}

std::array<Cells::Node, 2> Cells::nodes(Index i) const {
  const double variance = moments_.empty() ? 0 : moment(i, 2);
  if (!(variance > 0)) return {{{centres_[i], 1}, {centres_[i], 0}}};
  // From the centre, the nodes are the roots of t^2 - 2 lean t - variance.
  const double lean = moment(i, 3) / (2 * variance), half = std::sqrt(lean * lean + variance);
  return {{{centres_[i] + lean - half, (half + lean) / (2 * half)},
           {centres_[i] + lean + half, (half - lean) / (2 * half)}}};
}

}  // namespace besovfit
