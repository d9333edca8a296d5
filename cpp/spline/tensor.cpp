#include "spline/tensor.hpp"

#include "simd/lanes.hpp"

namespace besovfit::spline {
namespace {

constexpr Index entries_per_task = 8192;
// A tile reads a few rows more than it writes.
constexpr Index fewest_rows = 32;
constexpr Index lanes = lane_count<double>;
using Vector = Lanes<double>;

// Slices of `stride` entries along one axis, from index `first` on.
struct Slices {
  const double* data;
  Index first, stride;
  Index cycle;  // if indices wrap round, after how many

  const double* operator[](Index j) const {
    return data + ((cycle && (j < 0 || j >= cycle) ? modulo(j, cycle) : j) - first) * stride;
  }
};

void one_by_one(const Band& band, const Slices& from, Range rows, double* to) {
  for (Index i = rows.low; i < rows.high; ++i) {
    const Band::Row row = band[i];
    double sum = 0;
    if (from.cycle) {
      for (Index j = 0; j < row.length; ++j) sum += row.weights[j] * *from[row.first + j];
    } else {
      const double* const entries = from.data + (row.first - from.first);
      for (Index j = 0; j < row.length; ++j) sum += row.weights[j] * entries[j];
    }
    *to++ = sum;
  }
}

// Two vectors of results of two rows, whose columns begin at `a` and `b`.
BESOVFIT_INLINE void convolve(const Band::Row& row_a, const double* a, const Band::Row& row_b,
                              const double* b, Vector& sum_a, Vector& sum_b) {
  sum_a = sum_b = Vector{};
  for (Index j = 0; j < row_a.length; ++j) sum_a += row_a.weights[j] * load(a + j);
  for (Index j = 0; j < row_b.length; ++j) sum_b += row_b.weights[j] * load(b + j);
}

// Regular rows that keep, double or halve the number of entries. The last vectors overlap.
template <int Period, int Advance>
void in_vectors(const Band& band, const Slices& from, Range rows, double* to) {
  constexpr Index step = 2 * lanes / Advance;
  const Band::Row even = band[rows.low], odd = Period == 2 ? band[rows.low + 1] : even;
  const double *a = from[even.first], *b = Period == 2 ? from[odd.first] : a + lanes;
  for (Index next = 0, count = rows.high - rows.low; next < count; next += step) {
    const Index i = std::min(next, count - step), moved = i / Period * Advance;
    Vector first, second;
    convolve(even, a + moved, odd, b + moved, first, second);
    if constexpr (Period == 2) interleave(first, second);
    if constexpr (Advance == 2) deinterleave(first, second);
    store(to + i, first);
    if constexpr (Advance == 1) store(to + i + lanes, second);
  }
}

void along_row(const Band& band, const Slices& from, Range rows, double* to) {
  const Index period = band.period(), advance = band.advance();
  // Halving reads one entry too many, and rows that wrap round look regular.
  const Index kept_off = from.cycle ? 2 * band.order() * period : advance - 1;
  Range quick{std::max(rows.low, band.regular().low + kept_off),
              std::min(rows.high - advance + 1, band.regular().high - kept_off)};
  quick.high -= modulo(quick.high - quick.low, period);
  if (period * advance > 2 || quick.high - quick.low < 2 * lanes)
    return one_by_one(band, from, rows, to);
  one_by_one(band, from, {rows.low, quick.low}, to);
  const auto kernel = period == 2    ? in_vectors<2, 1>
                      : advance == 2 ? in_vectors<1, 2>
                                     : in_vectors<1, 1>;
  kernel(band, from, quick, to + (quick.low - rows.low));
  one_by_one(band, from, {quick.high, rows.high}, to + (quick.high - rows.low));
}

// Adds, or with `Begins` stores, the sum of a few slices times their weights.
template <int Count, bool Begins>
void add_slices(const Slices& from, Index first, const double* weights, Index length,
                double* __restrict to) {
  const double* slices[Count];
  for (int j = 0; j < Count; ++j) slices[j] = from[first + j];
  for (Index x = 0; x < length; ++x) {
    double sum = Begins ? 0 : to[x];
    for (int j = 0; j < Count; ++j) sum += weights[j] * slices[j][x];
    to[x] = sum;
  }
}

void combine_slices(const Band::Row& row, const Slices& from, Index length, double* to) {
  if (row.length == 0) std::fill_n(to, length, 0);
  for (Index j = 0; j < row.length; j += 4)
    dispatch<1, 2, 3, 4>(int(std::min(row.length - j, Index(4))), [&](auto count) {
      (j ? add_slices<count, false> : add_slices<count, true>)(from, row.first + j, row.weights + j,
                                                               length, to);
    });
}

// One tile of a product. Each index along an axis makes one slice, which the later axes then map.
struct TileProduct {
  const Bands& bands;
  const Box& source;
  Box tile;
  Buffer<double>* slices;  // one for each axis
  const Tensor* result;    // if the product is stored
  const Visit& visit;
  Run run;

  void from_axis(int a, const double* data, Range held) {
    const Band& band = bands[a];
    const Index stride = source.size.product(a + 1, source.rank());
    Slices from{data, held.low, stride, band.columns().is_cyclic ? band.columns().size() : 0};
    if (a == source.rank() - 1) {
      run.first[a] = tile.begin[a], run.length = tile.size[a];
      run.values = result ? result->at(run.first) : slices[a].reserve(run.length);
      along_row(band, from, tile[a], run.values);
      return visit(run);
    }
    Range next = bands[a + 1].reach(tile[a + 1]);
    const Range all = source[a + 1];
    if (next.low < all.low || next.high > all.high) next = all;
    const Index inner = stride / source.size[a + 1], length = (next.high - next.low) * inner;
    from.data += (next.low - all.low) * inner;
    double* const slice = slices[a].reserve(length);
    for (run.first[a] = tile.begin[a]; run.first[a] < tile.end(a); ++run.first[a]) {
      combine_slices(band[run.first[a]], from, length, slice);
      from_axis(a + 1, slice, next);
    }
  }
};

void multiply_in_tiles(const Bands& bands, const Tensor& tensor, const Tensor* result,
                       Workers& workers, const Visit& visit) {
  const Tiling tiles = tasks_over(box_of_rows(bands));
  std::vector<Buffer<double>> slices(workers.threads() * bands.size());
  workers.for_each(tiles.count(), [&](Index task, int thread) {
    const Run run{Extents(tensor.box.rank()), 0, nullptr, task};
    TileProduct{bands, tensor.box, tiles[task], &slices[thread * bands.size()], result, visit, run}
        .from_axis(0, tensor.data, tensor.box[0]);
  });
}

}  // namespace

Tensor cropped(Tensor tensor, const Box& box) {
  if (box.size == tensor.box.size) return tensor;
  Tensor part(box);
  Workers alone;
  for_each_run(part, alone,
               [&](const Run& run) { std::copy_n(tensor.at(run.first), run.length, run.values); });
  return part;
}

Tiling tasks_over(const Box& box) {
  Extents tile = box.size;
  if (box.rank() > 1) {
    const Index rows = ceil_div(entries_per_task, tile.product(2, box.rank()));
    tile[1] = std::min(std::max(rows, fewest_rows), tile[1]);
  }
  tile[0] = ceil_div(entries_per_task, tile.product(1, box.rank()));
  return {box, tile};
}

void for_each_run(const Tensor& tensor, Workers& workers, const Visit& visit) {
  const Tiling tiles = tasks_over(tensor.box);
  workers.for_each(tiles.count(), [&](Index task, int) {
    const Box tile = tiles[task];
    for_each_row(tile.size, [&](Extents first) {
      for (int a = 0; a < tile.rank(); ++a) first[a] += tile.begin[a];
      visit({first, tile.size.back(), tensor.at(first), task});
    });
  });
}

Box box_of_rows(const Bands& bands) {
  Box box = Box::whole(Extents(int(bands.size())));
  for (int a = 0; a < box.rank(); ++a) box.set(a, bands[a].rows().range);
  return box;
}

void multiply(const Bands& bands, const Tensor& tensor, Workers& workers, const Visit& visit) {
  multiply_in_tiles(bands, tensor, nullptr, workers, visit);
}

Tensor multiplied(const Bands& bands, const Tensor& tensor, Workers& workers) {
  Tensor result(box_of_rows(bands));
  multiply_in_tiles(bands, tensor, &result, workers, [](const Run&) {});
  return result;
}

void subtract_product(const Bands& bands, const Tensor& tensor, const Tensor& from,
                      Workers& workers) {
  multiply(bands, tensor, workers, [&](const Run& run) {
    double* const target = from.at(run.first);
    for (Index i = 0; i < run.length; ++i) target[i] -= run.values[i];
  });
}

}  // namespace besovfit::spline
