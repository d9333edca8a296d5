#include "passes/codes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace besovfit {
namespace {

// These were set on the kinds of column in tests/integer_columns.py.
//
// Codes recur: on average, each is in at least this many rows.
constexpr std::size_t fewest_uses = 3;
// More evenly spaced values than this are a scale, even if all are equally common.
constexpr std::size_t most_codes = 24;
// A histogram of no more values than this may have a hump by chance.
constexpr std::size_t few = 8;
constexpr double nearly_all = 0.9;
// So few values from -1, 0 or 1 are codes in any order. Counts as sparse as this look the same.
constexpr std::size_t most_small_codes = 4;
// A column holds its values if no more than this share of them last for a single row.
constexpr double most_brief = 0.2;
// A slow signal creeps: it changes at least this often, and this share of its changes are by one.
constexpr std::size_t fewest_creeps = 6;
constexpr double creeping_share = 0.95;
// Noise has this share of its rows in humps.
constexpr double humped_share = 0.6;

using Numbers = std::vector<double>;
using Span = std::span<const double>;

double sum(Span numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

template <class Range, class Test>
double share(const Range& range, Test test) {
  return double(std::ranges::count_if(range, test)) / double(range.size());
}

double in_order_at(Numbers numbers, std::size_t rank) {
  std::ranges::nth_element(numbers, numbers.begin() + rank);
  return numbers[rank];
}

struct Histogram {
  Numbers distinct, counts;  // by rising value

  explicit Histogram(Numbers values) {
    std::ranges::sort(values);
    for (const double value : values) {
      if (distinct.empty() || value != distinct.back())
        distinct.push_back(value), counts.push_back(0);
      ++counts.back();
    }
  }
  std::size_t size() const { return distinct.size(); }
  double rank(double value) const {
    return double(std::ranges::lower_bound(distinct, value) - distinct.begin());
  }
};

struct Change {
  double before, after;
  std::size_t row;
  double move() const { return after - before; }
};
using Changes = std::vector<Change>;

// Between adjacent rows, of which neither is a gap.
Changes changes_in(Span values) {
  Changes changes;
  for (std::size_t i = 1; i < values.size(); ++i)
    if (std::abs(values[i] - values[i - 1]) > 0) changes.push_back({values[i - 1], values[i], i});
  return changes;
}

// Whether it goes on by one fixed step, apart from a few lost rows and from fresh starts.
bool is_counter(const Changes& changes) {
  Numbers moves;
  for (const Change& change : changes) moves.push_back(change.move());
  const double step = in_order_at(moves, moves.size() / 2);
  const auto [lowest, highest] = std::ranges::minmax(changes, {}, &Change::before);
  const double start = step > 0 ? lowest.before : highest.before;
  const auto is_regular = [&](const Change& change) {
    return change.move() == step || (change.after == start && std::abs(step) == 1);
  };
  return share(changes, is_regular) >= nearly_all &&
         std::ranges::all_of(moves, [&](double move) { return std::fmod(move, step) == 0; });
}

// Whether each value has its own successor, as a multiplexer's channels do.
bool is_cycle(const Changes& changes, const Histogram& values) {
  Numbers pairs;
  for (const Change& change : changes)
    pairs.push_back(values.rank(change.before) * values.size() + values.rank(change.after));
  Numbers commonest = Histogram(std::move(pairs)).counts;
  std::ranges::sort(commonest, std::greater());
  commonest.resize(std::min(commonest.size(), values.size()));
  return sum(commonest) >= nearly_all * changes.size() && commonest.back() > 1;
}

// Whether ranks move clearly less far than they would between shuffled rows.
bool moves_nearby(const Changes& changes, const Histogram& values) {
  const double rows = sum(values.counts), count = double(changes.size());
  double below = 0, crossings = 0, ties = 0, distance = 0;
  for (const double uses : values.counts) {
    below += uses / rows, ties += uses / rows * (uses / rows);
    crossings += below * (1 - below);
  }
  for (const Change& change : changes)
    distance += std::abs(values.rank(change.after) - values.rank(change.before));
  const double by_chance = 2 * crossings / (1 - ties);
  // A distance varies by about 0.6 of its mean, so this is three standard errors.
  return distance / count < by_chance * std::min(0.8, 1 - 1.8 / std::sqrt(count));
}

// Whether a histogram has one hump, and tails. That of counts may be cut off at zero.
bool thins_out(Span counts) {
  const auto top = std::ranges::max_element(counts);
  // A valley must be four standard errors deeper than the rim on its side of the peak.
  const auto has_valley = [](auto from, auto to) {
    for (double rim = 0; from != to; ++from) {
      rim = std::max(rim, *from);
      if (rim - *from > 4 * std::sqrt(rim + *from)) return true;
    }
    return false;
  };
  if (counts.size() <= 2 || has_valley(counts.begin(), top) ||
      has_valley(counts.rbegin(), std::reverse_iterator(top)))
    return false;
  // The fewer the values, the lower the tails must be.
  const double peak = *top, rare = std::max(peak / 3, std::min(peak - 1, 3.0));
  const double lowest = counts.size() > few ? peak : counts.size() > 5 ? 0.8 * peak : rare;
  return counts.front() <= lowest && counts.back() <= rare;
}

// Whether the values fill a scale as noise does, about one level or several.
bool scatters(Span distinct, Span counts) {
  if (distinct[0] == 0 && distinct.size() > few && scatters(distinct.subspan(1), counts.subspan(1)))
    return true;  // besides the zeros of a dry day or an idle machine
  Numbers gaps;
  for (std::size_t i = 1; i < distinct.size(); ++i) gaps.push_back(distinct[i] - distinct[i - 1]);
  // Clusters part at twice the usual gap. A long scale has few such gaps, or many rare values.
  const auto parts = [usual = in_order_at(gaps, gaps.size() / 4)](double gap) {
    return gap > 2 * usual;
  };
  if (distinct.size() > most_codes &&
      (share(gaps, parts) < 0.25 || share(counts, [](double uses) { return uses == 1; }) > 0.1))
    return true;
  // Each cluster is judged alone, so that a 99 for "no answer" does not hide a rating.
  double humped = 0;
  for (std::size_t first = 0, last = 0; last < distinct.size(); ++last) {
    if (last < gaps.size() && !parts(gaps[last])) continue;
    // Classes and ratings are numbered from 1, and counts from 0.
    const bool are_classes = distinct[first] == 1 && distinct[last] <= few;
    const Span cluster = counts.subspan(first, last + 1 - first);
    if (!are_classes && thins_out(cluster)) humped += sum(cluster);
    first = last + 1;
  }
  return humped > humped_share * sum(counts);
}

// For values that recur, and follow no fixed order.
bool has_noise(const Changes& changes, const Histogram& values, bool is_held) {
  const auto is_by_one = [](const Change& change) { return std::abs(change.move()) == 1; };
  if (changes.size() >= fewest_creeps && share(changes, is_by_one) > creeping_share) return true;
  if (!is_held) return moves_nearby(changes, values) || scatters(values.distinct, values.counts);
  // States are held, but so are the readings of a sensor that is slower than its logger.
  if (most_codes < values.size() && values.size() < changes.size() && moves_nearby(changes, values))
    return true;
  Numbers readings(values.size());
  for (const Change& change : changes) ++readings[std::size_t(values.rank(change.after))];
  return few < values.size() && 2 * values.size() < changes.size() && thins_out(readings);
}

bool holds_its_values(const Changes& changes) {
  double brief = 0;
  for (std::size_t i = 1; i < changes.size(); ++i)
    brief += changes[i].row == changes[i - 1].row + 1;
  return brief <= most_brief * changes.size();
}

}  // namespace

std::optional<std::string_view> kind_of_column(Span column) {
  Numbers seen(column.begin(), column.end());
  std::erase_if(seen, [](double value) { return std::isnan(value); });
  if (seen.size() < 2) return {};
  const Histogram values(seen);
  const double low = values.distinct.front(), high = values.distinct.back();
  if (values.size() == 1) return "constant";
  if (seen.size() > few && seen.size() == values.size() && high - low + 1 == values.size())
    return "counter";  // of rows that may since have been sorted
  const bool recur = seen.size() >= fewest_uses * values.size();
  if (values.size() == 2 && (recur || (low == 0 && high == 1))) return "codes";

  // A counter or a cycle goes on through a gap, so there only adjacent rows are compared.
  const Changes changes = changes_in(seen), steps = changes_in(column);
  const bool is_held = holds_its_values(changes);
  if (steps.size() > 1 && (is_held || changes.size() >= nearly_all * (seen.size() - 1))) {
    if (is_counter(steps)) return "counter";
    if (recur && is_cycle(steps, values)) return "codes";
  }
  if (!recur) return {};
  if (values.size() <= most_small_codes && std::abs(low) <= 1) return "codes";
  if (has_noise(changes, values, is_held)) return {};
  return "codes";
}

}  // namespace besovfit
