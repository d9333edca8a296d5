// A radix sort: one pass deals the rows to buckets that fit the cache, and each is finished there.
#include "scattered/sites.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace besovfit::scattered {
namespace {

constexpr Index stretch = 512;  // rows that are read at once
constexpr int bucket_bits = 8;  // with more, the streams that are written leave the cache
constexpr int most_radix_bits = 14;
constexpr Index few = 24;  // entries that are sorted by insertion
// Sigmas that are further from the unit count as this far, so that weights can be squared.
constexpr double sigma_range = 1e12;

// A stretch of rows in the columns of `Sites`.
struct Reader {
  const Rows& rows;
  const Placement& placement;
  double columns[most_axes + 2][stretch];
  Key keys[stretch];

  // Calls visit(i) for each row of `range` that counts, once it is entry i of the arrays.
  template <class Visit>
  void for_each(Range range, Visit&& visit) {
    const int axes = placement.axes();
    for (Index first = range.low; first < range.high; first += stretch) {
      const Index size = std::min(stretch, range.high - first);
      read({Extents(1, first), Extents(1, size)});
      for (Index i = 0; i < size; ++i)
        if (!std::isnan(columns[axes][i])) visit(i);
    }
  }

  void read(const Box& box) {
    const int axes = placement.axes();
    const Index size = box.size[0];
    const auto copy = [&](const View& from, double* to) {
      convert(from.window(box), View::of(to, box.size));
    };
    const Extents cells = placement.cells(depth_of(axes));
    std::fill_n(keys, size, 0);
    for (int a = 0; a < axes; ++a) {
      double* const x = columns[a];
      copy(rows.points.slice(1, a), x);
      const double low = placement.low[a], side = placement.side(a),
                   scale = side / placement.length[a], finest = double(Index(1) << depth_of(axes)),
                   last = double(cells[a] - 1);
      for (Index i = 0; i < size; ++i) {
        x[i] = std::min(side, std::max(0.0, (x[i] - low) * scale));
        // Adding 2^52 leaves a whole number in the low bits, and is a vector instruction anywhere.
        const double index = std::floor(std::min(x[i] * finest, last)) + 0x1p52;
        keys[i] = keys[i] << 1 | spread_bits(std::bit_cast<Key>(index) << 12 >> 12, axes);
      }
    }
    double *const values = columns[axes], *const weights = columns[axes + 1];
    copy(rows.values, values);
    const double datum = rows.datum, per_unit = 1 / rows.unit, sigma_unit = rows.sigma_unit;
    for (Index i = 0; i < size; ++i) values[i] = (values[i] - datum) * per_unit;
    if (!rows.sigmas.data) return;
    copy(rows.sigmas, weights);
    for (Index i = 0; i < size; ++i) {
      const double root = std::clamp(sigma_unit / weights[i], 1 / sigma_range, sigma_range);
      weights[i] = root * root;
    }
  }
};

}  // namespace

// Sorts a bucket by key, and what shares a key by its columns.
class Sites::Sorter {
 public:
  explicit Sorter(const Sites& sites) : sites_(sites) {}

  // Says whether two rows share a key.
  bool sort(Range bucket) {
    const Index size = scattered::size(bucket);
    Key* const keys = sites_.keys_.data() + bucket.low;
    Entry* const entries = entries_.reserve(2 * size);
    for (Index i = 0; i < size; ++i) entries[i] = {keys[i], bucket.low + i};
    sort(entries, entries + size, size);
    bool has_ties = false;
    for (Index i = 0; i < size; ++i) keys[i] = entries[i].key;
    for (Index i = 1; i < size; ++i) has_ties |= keys[i] == keys[i - 1];
    double* const moved = moved_.reserve(size);
    for (int c = 0; c < sites_.column_count(); ++c) {
      double* const column = sites_.column(c);
      for (Index i = 0; i < size; ++i) moved[i] = column[entries[i].row];
      std::copy_n(moved, size, column + bucket.low);
    }
    return has_ties;
  }

 private:
  struct Entry {
    Key key;
    Index row;
  };

  bool precedes(const Entry& a, const Entry& b) const {
    if (a.key != b.key) return a.key < b.key;
    for (int c = 0; c < sites_.column_count(); ++c) {
      const double* const column = sites_.column(c);
      if (column[a.row] != column[b.row]) return column[a.row] < column[b.row];
    }
    return false;
  }

  void sort(Entry* entries, Entry* spare, Index size) const {
    Key differing = 0;
    for (Index i = 0; i < size; ++i) differing |= entries[i].key ^ entries[0].key;
    if (size <= few || !differing)
      return std::sort(entries, entries + size, [&](auto& a, auto& b) { return precedes(a, b); });
    const int top = std::bit_width(differing);
    const int bits = std::min({int(std::bit_width(Key(size))) + 1, most_radix_bits, top});
    const auto digit = [&](const Entry& e) { return e.key >> (top - bits) & ((1 << bits) - 1); };
    std::vector<Index> ends((1 << bits) + 1);
    for (Index i = 0; i < size; ++i) ++ends[digit(entries[i]) + 1];
    const bool has_crowds = std::ranges::max(ends) > few;
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (Index i = 0; i < size; ++i) spare[ends[digit(entries[i])]++] = entries[i];
    for (Index d = 0, low = 0; has_crowds && low < size; low = ends[d++])
      if (ends[d] - low > few) sort(spare + low, entries + low, ends[d] - low);
    for (Index i = 0, j; i < size; ++i) {  // each is now within a few places of its own
      for (j = i; j > 0 && precedes(spare[i], entries[j - 1]); --j) entries[j] = entries[j - 1];
      entries[j] = spare[i];
    }
  }

  const Sites& sites_;
  Buffer<Entry> entries_;
  Buffer<double> moved_;
};

Sites::Sites(const Rows& rows, const Placement& placement, Workers& workers)
    : placement_(placement) {
  const Index given = rows.values.shape[0];
  const Index parts = std::min<Index>(4 * workers.threads(), ceil_div(given, 32 * stretch));
  const int shift = bits_below(0) - (parts > 1 ? bucket_bits : 0);
  const Index buckets = Index(1) << (bits_below(0) - shift);
  const auto for_each_row = [&](auto&& visit) {
    workers.for_each(parts, [&](Index part, int) {
      Reader reader{rows, placement, {}, {}};
      reader.for_each({given * part / parts, given * (part + 1) / parts},
                      [&](Index i) { visit(reader, i, part); });
    });
  };

  std::vector<std::vector<Index>> places(parts, std::vector<Index>(buckets));
  for_each_row([&](Reader& from, Index i, Index part) { ++places[part][from.keys[i] >> shift]; });
  for (Index bucket = 0; bucket < buckets; ++bucket)
    for (auto& of_part : places) count_ += std::exchange(of_part[bucket], count_);

  Key* const keys = keys_.reserve(count_);
  const int columns = axes() + 1 + (rows.sigmas.data != nullptr);
  for (int c = 0; c < columns; ++c) columns_[c].reserve(count_);
  for_each_row([&](Reader& from, Index i, Index part) {
    const Index place = places[part][from.keys[i] >> shift]++;
    keys[place] = from.keys[i];
    for (int c = 0; c < columns; ++c) column(c)[place] = from.columns[c][i];
  });

  std::vector<Sorter> sorters;
  for (int thread = 0; thread < workers.threads(); ++thread) sorters.emplace_back(*this);
  std::atomic<bool> has_ties = false;
  workers.for_each(buckets, [&, &ends = places.back()](Index bucket, int thread) {
    if (sorters[thread].sort({bucket ? ends[bucket - 1] : 0, ends[bucket]})) has_ties = true;
  });
  if (has_ties) merge_copies();
}

double* Sites::own_weights() {
  if (!weights()) std::fill_n(columns_[axes() + 1].reserve(count_), count_, 1.0);
  return column(axes() + 1);
}

void Sites::multiply_variances(const std::vector<double>& factors) {
  double* const weights = own_weights();
  const Index last = std::ssize(factors) - 1;
  for (Index i = 0; i < count_; ++i) {
    const double place = std::max((double(i) + 0.5) * double(last + 1) / double(count_) - 0.5, 0.0);
    const Index k = Index(place);
    weights[i] /= factors[k] + (place - double(k)) * (factors[std::min(k + 1, last)] - factors[k]);
  }
}

void Sites::merge_copies() {
  Index kept = 0;
  for (Index low = 0, high; low < count_; low = high) {
    for (high = low + 1; high < count_ && position(high) == position(low);) ++high;
    const bool are_copies = high > low + 1 && residuals()[low] == residuals()[high - 1];
    for (Index i = low + 1; are_copies && i < high; ++i) own_weights()[low] += weight(i);
    for (Index i = low; i < (are_copies ? low + 1 : high); ++i, ++kept) {
      keys_.data()[kept] = keys()[i];
      for (int c = 0; c < column_count(); ++c) column(c)[kept] = column(c)[i];
    }
  }
  count_ = kept;
}

Place Sites::position(Index i) const {
  Place point{};
  for (int a = 0; a < axes(); ++a) point[a] = positions(a)[i];
  return point;
}

Tile Sites::tile(int level, Key key) const {
  const int bits = bits_below(level);
  const Index low = std::lower_bound(keys(), keys() + count_, key << bits) - keys();
  const bool is_empty = low == count_ || keys()[low] >> bits != key;
  return {key, {low, is_empty ? low : end_of_run({low, count_}, bits)}};
}

}  // namespace besovfit::scattered
