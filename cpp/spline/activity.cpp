#include "spline/activity.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "simd/dispatch.hpp"

namespace besovfit::spline {
namespace {

// The side of a patch as a power of two, for one axis, two, three, and more. With its neighbours it
// holds the ringing of an edge, or enough of a faint tone to show it.
constexpr int log2_sides[] = {4, 2, 1, 0};
constexpr Index stretch = 256, entries_per_task = 16384;
// A level with no more B-splines than this has the lowest bar.
constexpr double few_splines = 7.5;
// No sum of these overflows.
constexpr double largest_square = 1e100;

}  // namespace

Activity::Activity(const Basis& basis, int level, const Tensor& rest, const Bands& places,
                   const Tensor& weights, double scale, Workers& workers)
    : basis_(basis),
      level_(level),
      log2_side_(log2_sides[std::min(basis.rank(), 4) - 1]),
      counts_(basis.splines(level)) {
  const int last = basis.rank() - 1;
  const auto patch = [&](int a, Index i) { return patch_of(level, a, places[a][i].first); };
  Box box = rest.box;
  for (int a = 0; a <= last; ++a) {
    const Side& columns = places[a].columns();
    box.set(
        a, {patch_of(level, a, columns.range.low), patch_of(level, a, columns.range.high - 1) + 1});
  }
  patches_ = Tensor(box);

  // Tasks share out the first axis in whole patches, so that every sum has one order.
  const Index slices = ceil_div(entries_per_task, rest.box.size.product(1, last + 1));
  const auto start_of = [&](Index task) {
    Index i = std::min(rest.box.begin[0] + task * slices, rest.box.end(0));
    while (task && i < rest.box.end(0) && patch(0, i) == patch(0, i - 1)) ++i;
    return i;
  };
  workers.for_each(ceil_div(rest.box.size[0], slices), [&](Index task, int) {
    const Box part = rest.box.with(0, {start_of(task), start_of(task + 1)});
    for_each_row(part.size, [&](Extents first) {
      Extents corner = box.begin;
      double across = 1, squares[stretch];
      for (int a = 0; a <= last; ++a) first[a] += part.begin[a];
      for (int a = 0; a < last; ++a)
        corner[a] = patch(a, first[a]), across *= places[a].sum(first[a]);
      const double *const values = rest.at(first), *const own =
                                                       weights.data ? weights.at(first) : nullptr;
      double* const row = patches_.at(corner) - corner[last];
      for (Index start = 0; start < part.size[last]; start += stretch) {
        const Index count = std::min(stretch, part.size[last] - start);
        for (Index i = 0; i < count; ++i) {
          const double value = values[start + i] * scale;
          squares[i] = across * std::min(value * value, largest_square);
        }
        if (own)
          for (Index i = 0; i < count; ++i) squares[i] *= own[start + i];
        add_squares(places[last], first[last] + start, count, squares, row);
      }
    });
  });
  // At least as far as the B-splines that reach a site.
  for (int a = 0; a <= last; ++a)
    for (int reach = 0; reach < std::max((basis.axis(a).order - 1) / 2, 1);
         reach += 1 << log2_side_)
      spread_along(a, places[a].columns().is_cyclic);
}

// Patches begin anew with each turn of a periodic axis.
Index Activity::patch_of(int level, int axis, Index place) const {
  const Index count = level == level_ ? counts_[axis] : basis_.knots(level, axis).splines();
  if (place >= 0 && place < count) return place >> log2_side_;
  const Index per_turn = ((count - 1) >> log2_side_) + 1;
  return floor_div(place, count) * per_turn + (modulo(place, count) >> log2_side_);
}

// The nearest patch that the tensor has, counted from its first.
Index Activity::entry_of(const Tensor& patches, int level, int axis, Index place) const {
  const Knots knots = basis_.knots(level, axis);
  const Index count = knots.splines(), size = patches.box.size[axis];
  if (!knots.axis().is_periodic) place = std::clamp(place, Index(0), count - 1);
  if (patches.box.begin[axis] == 0 && size == patch_of(level, axis, count))
    place = modulo(place, count);
  return std::clamp(patch_of(level, axis, place) - patches.box.begin[axis], Index(0), size - 1);
}

// A site counts at the first B-spline of its cell, and the one that peaks there is this much later.
Index Activity::offset(int axis) const {
  return level_ == basis_.depth() ? (basis_.axis(axis).order - 1) / 2 : 0;
}

void Activity::add_squares(const Band& places, Index first, Index count, const double* squares,
                           double* row) const {
  const auto [low, high] = places.regular();
  const int last = basis_.rank() - 1;
  dispatch<log2_sides[0], log2_sides[1], log2_sides[2], log2_sides[3]>(
      log2_side_, [&](auto log2_side) {
        constexpr Index side = 1 << log2_side;
        for (Index i = 0; i < count;) {
          const Band::Row entry = places[first + i];
          const double weight = entry.length ? entry.weights[0] : 0;
          double* const sums = row + patch_of(level_, last, entry.first);
          const bool is_regular = first + i >= low && entry.first % side == 0;
          const Index whole = is_regular ? std::min(count - i, high - first - i) / side : 0;
          for (Index k = 0; k < whole; ++k, i += side) {
            double sum = 0;
            for (Index j = 0; j < side; ++j) sum += squares[i + j];
            sums[k] += weight * sum;
          }
          if (whole <= 0) *sums += weight * squares[i++];
        }
      });
}

// Each patch adds its two neighbours.
void Activity::spread_along(int axis, bool wraps) {
  const Extents& size = patches_.box.size;
  const Index length = size[axis], inner = size.product(axis + 1, size.rank());
  std::vector<double> padded((length + 2) * inner);
  for (Index k = 0; k < size.product(0, axis); ++k) {
    double* const slab = patches_.data + k * length * inner;
    std::copy_n(slab, length * inner, &padded[inner]);
    if (wraps) {
      std::copy_n(slab + (length - 1) * inner, inner, &padded[0]);
      std::copy_n(slab, inner, &padded[(length + 1) * inner]);
    }
    for (Index i = 0; i < length * inner; ++i)
      slab[i] = padded[i] + padded[i + inner] + padded[i + 2 * inner];
  }
}

Tensor Activity::judge(const Tensor& before, const Bars& bars, Workers& workers) {
  const int last = basis_.rank() - 1;
  const Box& box = patches_.box;
  const double *const begin = patches_.data, *const end = begin + box.size.product();
  const auto highest_on = [&](int level) {
    const double size = double(basis_.splines(std::min(level, basis_.depth())).product());
    const double rarity = std::max(std::log(size / few_splines), 0.0);
    return std::max(bars.highest * rarity * rarity, bars.lowest);
  };
  const double highest = highest_on(level_), next_highest = highest_on(level_ + 1);
  const double least = before.data ? bars.lowest : highest;
  if (std::all_of(begin, end, [&](double sum) { return sum < least; })) return {};

  // The patch of the level before that lies under the middle of each of these.
  std::vector<Index> parents[max_axes];
  for (int a = 0; a <= last && before.data; ++a) {
    const Index per_turn = patch_of(level_, a, counts_[a]),
                coarse = basis_.knots(level_ - 1, a).splines();
    for (Index patch = box.begin[a]; patch < box.end(a); ++patch) {
      const Index turns = patch >= 0 && patch < per_turn ? 0 : floor_div(patch, per_turn);
      const Index spline = ((2 * (patch - turns * per_turn) + 1) << log2_side_) / 2 + offset(a);
      const Index place = floor_div(spline + basis_.axis(a).order / 2 - 1, 2) + turns * coarse;
      parents[a].push_back(entry_of(before, level_ - 1, a, place));
    }
  }
  Tensor next(box);
  std::vector<char> passes(tasks_over(box).count());
  for_each_run(patches_, workers, [&](const Run& run) {
    const double* above = before.data;
    for (int a = 0; a < last && above; ++a)
      above += parents[a][run.first[a] - box.begin[a]] * before.box.size.product(a + 1, last + 1);
    const Index* const columns =
        above ? &parents[last][run.first[last] - box.begin[last]] : nullptr;
    double *const own = next.at(run.first), passed = 0;
    for (Index i = 0; i < run.length; ++i) {
      const double sum = run.values[i], bar = above ? above[columns[i]] : highest;
      const double share = sum >= 2 * bar ? 1 : std::max(sum / bar - 1, 0.0);
      const double faded = std::min(std::max(bars.fading * sum, bars.lowest), next_highest);
      own[i] = next_highest + share * (faded - next_highest);
      passed += run.values[i] = share;
    }
    if (std::isnan(passed)) throw NotFinite();
    passes[run.task] |= passed > 0;
  });
  return std::ranges::count(passes, 1) ? std::move(next) : Tensor();
}

const double* Activity::row_of(const Extents& first) const {
  Index row = 0;
  for (int a = 0; a < first.rank() - 1; ++a)
    row = (row + entry_of(patches_, level_, a, first[a] - offset(a))) * patches_.box.size[a + 1];
  return patches_.data + row;
}

void Activity::multiply(const double* row, Index first, Index count, double* factors) const {
  const int last = basis_.rank() - 1;
  first -= offset(last);
  const Range inside{std::max(patches_.box.begin[last], Index(0)) << log2_side_,
                     std::min(patches_.box.end(last) << log2_side_, counts_[last])};
  for (Index i = 0; i < count; ++i) {
    const Index place = first + i;
    const bool is_inside = place >= inside.low && place < inside.high;
    factors[i] *= row[is_inside ? (place >> log2_side_) - patches_.box.begin[last]
                                : entry_of(patches_, level_, last, place)];
  }
}

}  // namespace besovfit::spline
