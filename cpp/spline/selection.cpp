#include "spline/selection.hpp"

#include <cmath>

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

}  // namespace

void to_weights(const Tensor& levels, double unit, double least, Workers& workers) {
  for_each_run(levels, workers, [=](const Run& run) {
    for (double& level : std::span(run.values, run.length)) {
      const double ratio = std::isnan(level) ? 1 : unit / std::max(level, least);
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
                     const Tolerance& tolerance, const Box& owned, Kept& kept, Workers& workers)
    : masses_(masses),
      weighted_(weighted),
      tolerance_(tolerance),
      owned_(owned),
      counts_(basis.splines(level)),
      first_key_(basis.first_key(level)) {
  double mass = 1;
  for (const Band& band : masses) mass *= band.largest_sum();
  if (weighted.data) mass = largest_entry(weighted, workers);
  least_ = std::max(tolerance.norm / std::sqrt(mass), tolerance.rounding);
  const std::size_t before = kept.pieces.size();
  kept.pieces.resize(before + tasks_over(box_of_rows(masses)).count());
  pieces_ = &kept.pieces[before];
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
  const double* const weighted = weighted_.data ? weighted_.at(run.first) : nullptr;
  const Band& along = masses_[last];
  const Range regular = along.period() == 1 ? along.regular() : Range{0, 0};
  const double regular_mass = regular.low < regular.high ? along.sum(regular.low) : 0;
  const double per_norm = 1 / tolerance_.norm, per_rounding = 1 / tolerance_.rounding;
  Kept::Piece& piece = pieces_[run.task];

  for (Index start = 0; start < run.length; start += stretch) {
    const Index count = std::min(stretch, run.length - start), first = run.first[last] + start;
    const double* const values = run.values + start;
    if (!any_above(values, count, least_)) continue;
    double mass[stretch], shrunk[stretch];
    if (weighted)
      std::copy_n(weighted + start, count, mass);
    else if (first >= regular.low && first + count <= regular.high)
      std::fill_n(mass, count, row_mass * regular_mass);
    else
      for (Index i = 0; i < count; ++i) mass[i] = row_mass * along.sum(first + i);
    // What is kept rises from nothing to all while the square doubles, so that the estimate is a
    // continuous function of the data.
    for (Index i = 0; i < count; ++i) {
      const double in_norms = values[i] * per_norm, in_roundings = values[i] * per_rounding;
      const double square = std::min(in_roundings * in_roundings, in_norms * mass[i] * in_norms);
      shrunk[i] = values[i] * std::min(std::max(0.0, square - 1), 1.0);
    }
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
