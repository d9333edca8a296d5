#include "spline/selection.hpp"

#include <cmath>
#include <numbers>

#include "base/errors.hpp"

namespace besovfit::spline {
namespace {

// Coefficients are passed over this many at a time, as most are far too small.
constexpr Index stretch = 32;

bool any_above(const double* values, Index count, double limit) {
  Index above = 0;
  for (Index i = 0; i < count; ++i) above += !(std::abs(values[i]) <= limit);
  return above > 0;
}

double largest_entry(const Tensor& tensor, Workers& workers) {
  std::vector<double> largest(tasks_over(tensor.box).count());
  for_each_run(tensor, workers, [&](const Run& run) {
    largest[run.task] =
        std::max(largest[run.task], *std::max_element(run.values, run.values + run.length));
  });
  return std::ranges::max(largest);
}

// A B-spline's sum of squares over its mass. It is close to a Gaussian of variance order / 12.
double square_share(const Basis& basis) {
  double share = 1;
  for (int a = 0; a < basis.rank(); ++a)
    share *= std::sqrt(3 / (std::numbers::pi * basis.axis(a).order));
  return share;
}

}  // namespace

void to_weights(const Tensor& levels, double unit, double least, Workers& workers) {
  for_each_run(levels, workers, [=](const Run& run) {
    for (double& level : std::span(run.values, run.length)) {
      const double ratio = unit / std::max(level, least);
      level = ratio * ratio;
    }
  });
}

Index Kept::size() const {
  Index count = 0;
  for (const Piece& piece : pieces) count += Index(piece.keys.size());
  return count;
}

void Kept::hand_over(std::int64_t* keys, double* values, Workers& workers) {
  std::vector<Index> starts{0};
  for (const Piece& piece : pieces) starts.push_back(starts.back() + Index(piece.keys.size()));
  workers.for_each(Index(pieces.size()), [&](Index i, int) {
    std::ranges::copy(pieces[i].keys, keys + starts[i]);
    std::ranges::copy(pieces[i].values, values + starts[i]);
    pieces[i] = {};
  });
}

Selection::Selection(const Basis& basis, int level, const Bands& masses, const Tensor& weighted,
                     const Activity* activity, const Tolerance& tolerance, const Box& owned,
                     Kept& kept, Workers& workers)
    : masses_(masses),
      weighted_(weighted),
      activity_(activity),
      owned_(owned),
      counts_(basis.splines(level)),
      first_key_(basis.first_key(level)),
      per_norm_(std::sqrt(square_share(basis)) / (tolerance.share * tolerance.unit)),
      per_rounding_(1 / tolerance.rounding) {
  double mass = 1;
  for (const Band& band : masses) mass *= band.largest_sum();
  if (weighted.data) mass = largest_entry(weighted, workers);
  if (activity) least_ = std::max(1 / per_norm_ / std::sqrt(mass), tolerance.rounding);
  const std::size_t before = kept.pieces.size();
  kept.pieces.resize(before + tasks_over(box_of_rows(masses)).count());
  pieces_ = &kept.pieces[before];
}

// What is kept rises from nothing to all while the square doubles, so that the spline is a
// continuous function of the data.
void Selection::shrink(const Run& run, Index start, Index count, double across,
                       const double* patches, double* shrunk) const {
  const Band& along = masses_.back();
  const Index first = run.first.back() + start;
  const auto [low, high] = along.regular();
  double masses[stretch];
  if (weighted_.data) {
    std::copy_n(weighted_.at(run.first) + start, count, masses);
  } else {
    std::fill_n(masses, count, low < high ? across * along.sum(low) : 0);
    if (first < low || first + count > high)
      for (Index i = 0; i < count; ++i)
        if (first + i < low || first + i >= high) masses[i] = across * along.sum(first + i);
  }
  activity_->multiply(patches, first, count, masses);
  for (Index i = 0; i < count; ++i) {
    const double in_norms = shrunk[i] * per_norm_, in_roundings = shrunk[i] * per_rounding_;
    const double square = std::min(in_norms * masses[i] * in_norms, in_roundings * in_roundings);
    shrunk[i] *= std::min(std::max(0.0, square - 1), 1.0);
  }
}

void Selection::take(const Run& run, double* total) const {
  const int last = run.first.rank() - 1;
  if (!any_above(run.values, run.length, least_)) return;
  double row_mass = 1;
  std::int64_t row = 0;
  for (int a = 0; a < last; ++a) {
    row_mass *= masses_[a].sum(run.first[a]);
    row = (row + modulo(run.first[a], counts_[a])) * counts_[a + 1];
  }
  const bool is_owned = owned_.contains(run.first.with(last, owned_.begin[last]));
  const double* const patches = activity_ ? activity_->row_of(run.first) : nullptr;
  Kept::Piece& piece = pieces_[run.task];

  for (Index start = 0; start < run.length; start += stretch) {
    const Index count = std::min(stretch, run.length - start), first = run.first[last] + start;
    const double* const values = run.values + start;
    if (!any_above(values, count, least_)) continue;
    double shrunk[stretch];
    std::copy_n(values, count, shrunk);
    if (activity_) shrink(run, start, count, row_mass, patches, shrunk);
    if (any_above(values, count, std::numeric_limits<double>::max())) throw NotFinite();
    if (total)
      for (Index i = 0; i < count; ++i) total[start + i] += shrunk[i];
    if (!is_owned) continue;

    // Every entry is written, and a zero is then written over, which needs no branch.
    std::int64_t keys[stretch];
    Index size = 0;
    const Index high = std::min(count, owned_.end(last) - first);
    for (Index i = std::max(owned_.begin[last] - first, Index(0)); i < high; ++i) {
      const Index j = first + i;
      keys[size] = first_key_ + row + (j >= 0 && j < counts_[last] ? j : modulo(j, counts_[last]));
      shrunk[size] = shrunk[i];
      size += shrunk[size] != 0;
    }
    piece.keys.insert(piece.keys.end(), keys, keys + size);
    piece.values.insert(piece.values.end(), shrunk, shrunk + size);
  }
}

}  // namespace besovfit::spline
