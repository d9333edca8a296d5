#include "spline/cholesky.hpp"

#include "simd/lanes.hpp"

namespace besovfit::spline {
namespace {

// On even knots the decay from row to row is 0.54 at order 4, and 0.73 at order 8.
constexpr Index memory_per_order = 16;
constexpr Index segment_length = 1024, rows_ahead = 12;
// Lines are solved side by side, in enough vectors to hide the latency of the recurrence.
constexpr int lanes = lane_count<double>, vectors = 4, side_by_side = vectors * lanes;
using Vector = Lanes<double>;

// Where some lines have their entry 0. Entry i is `i * stride` further on.
struct Lines {
  Index starts[side_by_side], count, stride;
};

// Copies `length` entries from `first` on into rows of `side_by_side` numbers, or back.
template <bool Back>
void exchange(double* data, const Lines& lines, Index first, Index length, double* rows) {
  const auto move = []<class Unit>(double* entry, double* held, Unit) {
    store(Back ? entry : held, load_as<Unit>(Back ? held : entry));
  };
  data += first * lines.stride;
  if (lines.count == side_by_side &&
      lines.starts[side_by_side - 1] - lines.starts[0] < side_by_side) {
    double* entries = data + lines.starts[0];
    for (Index i = 0; i < length; ++i, entries += lines.stride, rows += side_by_side) {
      // No hardware foresees so long a stride.
      for (int m = 0; m <= side_by_side; m += 8) prefetch(entries + rows_ahead * lines.stride + m);
      for (int m = 0; m < side_by_side; m += lanes) move(entries + m, rows + m, Vector{});
    }
    return;
  }
  for (Index line = 0; line < lines.count; line += lanes) {
    const Index* const starts = lines.starts + line;
    const Index count = std::min<Index>(lanes, lines.count - line);
    Index i = 0;
    if (count == lanes && lines.stride == 1) {
      for (Vector square[lanes]; i + lanes <= length; i += lanes) {
        double* const held = rows + i * side_by_side + line;
        BESOVFIT_UNROLL
        for (int m = 0; m < lanes; ++m)
          square[m] = load(Back ? held + m * side_by_side : data + starts[m] + i);
        deinterleave<lanes>(square);
        BESOVFIT_UNROLL
        for (int m = 0; m < lanes; ++m)
          store(Back ? data + starts[m] + i : held + m * side_by_side, square[m]);
      }
    } else if (count == lanes && starts[lanes - 1] == starts[0] + lanes - 1) {
      for (; i < length; ++i)
        move(data + starts[0] + i * lines.stride, rows + i * side_by_side + line, Vector{});
    }
    for (; i < length; ++i)
      for (Index m = 0; m < count; ++m)
        move(data + starts[m] + i * lines.stride, rows + i * side_by_side + line + m, 0.0);
  }
}

// Segments that one set of rows serves: `count` of them, of which `rows` is the first.
struct Segments {
  Range rows;
  Index count, first_task;
};

}  // namespace

Cholesky::Cholesky(const Band& matrix)
    : memory_(memory_per_order * matrix.order()), rows_(matrix.rows().range) {
  width_ = matrix.order() - 1;
  if (matrix.rows().is_cyclic) rows_ = {-memory_, rows_.high + memory_};
  settled_ = {matrix.regular().low + memory_, matrix.regular().high};
  if (settled_.low >= settled_.high) settled_ = {rows_.high, rows_.high};
  for (const Range part : {Range{rows_.low, settled_.low}, {settled_.high, rows_.high}})
    for (Index i = part.low; i < part.high; ++i) {
      const Band::Row entries = matrix.anywhere(i);
      width_ = std::max(width_, i - entries.first);
    }
  for (const Range part : {Range{rows_.low, settled_.low}, {settled_.high, rows_.high}})
    for (Index i = part.low; i < part.high; ++i) add_row(i, matrix.anywhere(i));
}

void Cholesky::add_row(Index i, const Band::Row& entries) {
  factors_.resize(factors_.size() + width_ + 1);
  double* const own = &factors_.back() - width_;
  const Index reach = i - std::max(entries.first, rows_.low);
  // First L(i, j) D(j), for j = i - m.
  for (Index m = reach; m > 0; --m) {
    const double* const earlier = row(i - m);
    own[m] = entries.weights[i - m - entries.first];
    for (Index n = m + 1; n <= reach; ++n) own[m] -= own[n] * earlier[n - m];
  }
  double pivot = entries.weights[i - entries.first];
  for (Index m = 1; m <= reach; ++m) {
    const double scaled = own[m];
    own[m] *= row(i - m)[0];
    pivot -= scaled * own[m];
  }
  own[0] = 1 / pivot;
}

void Cholesky::substitute(Range rows, double* lines) const {
  const auto sweep = [&](Index i, double scale, Index reach, Index direction, const auto& factor) {
    double* const own = lines + (i - rows.low) * side_by_side;
    Vector sums[vectors];
    for (int v = 0; v < vectors; ++v) sums[v] = scale * load(own + v * lanes);
    for (Index m = std::min(reach, width_); m > 0; --m)
      for (int v = 0; v < vectors; ++v)
        sums[v] -= factor(m) * load(own + m * direction * side_by_side + v * lanes);
    for (int v = 0; v < vectors; ++v) store(own + v * lanes, sums[v]);
  };
  for (Index i = rows.low; i < rows.high; ++i)
    sweep(i, 1, i - rows.low, -1, [factors = row(i)](Index m) { return factors[m]; });
  for (Index i = rows.high - 1; i >= rows.low; --i)
    sweep(i, row(i)[0], rows.high - 1 - i, 1, [&](Index m) { return row(i + m)[m]; });
}

void Cholesky::solve(Tensor& tensor, int axis, Workers& workers) const {
  const Range whole = tensor.box[axis];
  const Index length = tensor.box.size[axis], line_count = tensor.box.size.product() / length;
  const Index stride = tensor.box.size.product(axis + 1, tensor.box.rank());
  const Index step = length > 2 * segment_length ? segment_length : length;
  const auto is_settled = [&](Range rows) {
    return rows.low - memory_ >= settled_.low && rows.high + memory_ <= settled_.high;
  };
  std::vector<Segments> kinds;
  Index tasks = 0;
  for (Index low = whole.low; low < whole.high; low += step) {
    const Range rows{low, std::min(low + step, whole.high)};
    if (kinds.empty() || !is_settled(kinds.back().rows) || !is_settled(rows))
      kinds.push_back({rows, 0, tasks});
    tasks = kinds.back().first_task + ceil_div(++kinds.back().count * line_count, side_by_side);
  }

  // Segments read each other's entries as margins.
  Tensor result = step < length ? Tensor(tensor.box) : Tensor(tensor.box, tensor.data);
  std::vector<Buffer<double>> buffers(workers.threads());
  workers.for_each(tasks, [&](Index task, int thread) {
    const Segments& kind = *std::prev(std::partition_point(
        kinds.begin(), kinds.end(), [&](const Segments& s) { return s.first_task <= task; }));
    const Index first = (task - kind.first_task) * side_by_side;
    Lines lines{{}, std::min<Index>(side_by_side, kind.count * line_count - first), stride};
    for (Index m = 0; m < lines.count; ++m) {
      const Index segment = (first + m) / line_count, line = (first + m) % line_count;
      lines.starts[m] = (line / stride * length + segment * step) * stride + line % stride;
    }
    const Range read{std::max(kind.rows.low - memory_, rows_.low),
                     std::min(kind.rows.high + memory_, rows_.high)};
    double* const held = buffers[thread].reserve((step + 2 * memory_) * side_by_side);
    const auto held_row = [&](Index i) { return held + (i - read.low) * side_by_side; };
    // Lanes without a line would decay into subnormal numbers, or overflow, from task to task.
    if (lines.count < side_by_side) std::fill(held, held_row(read.high), 0);
    for (Index i = read.low, count; i < read.high; i += count) {
      const Index entry = modulo(i - whole.low, length);
      count = std::min(read.high - i, length - entry);
      exchange<false>(tensor.data, lines, entry, count, held_row(i));
    }
    substitute(read, held);
    exchange<true>(result.data, lines, kind.rows.low - whole.low, kind.rows.high - kind.rows.low,
                   held_row(kind.rows.low));
  });
  if (step < length) tensor = std::move(result);
}

}  // namespace besovfit::spline
