#include "passes/field.hpp"

#include <cmath>

namespace besovfit {
namespace {

// Spans along one axis, on the scale on which knot k lies at k.
class KnotSpans {
 public:
  KnotSpans(const Spans& spans, Index knots) : last_(knots - 1) {
    const double scale = double(knots) / double(spans.length);
    first_ = spans.first * scale - 0.5, step_ = spans.step * scale, half_ = spans.width * scale / 2;
  }
  double centre(double j) const { return first_ + j * step_; }
  // Segment k lies between knots k and k + 1; segments -1 and `last_` have no end.
  Index segment_at(double x) const { return std::clamp<Index>(Index(std::floor(x)), -1, last_); }
  Index first_segment(Index j) const { return segment_at(centre(double(j)) - half_); }
  Index knot(Index k) const { return std::clamp<Index>(k, 0, last_); }
  // The first span that reaches past a segment, or `limit`.
  Index first_beyond(Index segment, Index limit) const {
    if (segment == last_) return limit;
    return std::min(Index(std::ceil((double(segment + 1) - half_ - first_) / step_)), limit);
  }
  // Calls visit(knot, weight) for the mean over span j.
  template <class Visit>
  void for_each_weight(Index j, Visit&& visit) const {
    const double low = centre(double(j)) - half_, high = centre(double(j)) + half_;
    const Index first = segment_at(low), last = segment_at(high);
    for (Index k = first; k <= last; ++k) {
      const double from = k > first ? double(k) : low, to = k < last ? double(k + 1) : high;
      const double share = first < last ? (to - from) / (high - low) : 1;
      const double along = std::clamp((from + to) / 2 - double(k), 0.0, 1.0);
      visit(knot(k), share * (1 - along)), visit(knot(k + 1), share * along);
    }
  }

 private:
  Index last_;
  double first_, step_, half_;
};

// Sums are of differences from one of the knots, which keeps a constant exact. In both arrays
// neighbours lie `step` apart.
template <class T>
void average_row(const T* knots, const KnotSpans& spans, Range range, Index step, T* means) {
  for (Index j = range.low; j < range.high;) {
    const Index segment = spans.first_segment(j), end = spans.first_beyond(segment, range.high);
    const double base = knots[spans.knot(segment) * step],
                 rise = knots[spans.knot(segment + 1) * step] - base;
    T* const run = means + (j - range.low) * step;
    if (j < end) {  // within a segment, a span's mean is the value at its centre
      const double start = double(j);
      for (int i = 0, count = int(end - j); i < count; ++i)
        run[i * step] = T(base + rise * (spans.centre(start + i) - double(segment)));
      j = end;
      continue;
    }
    double sum = 0;
    spans.for_each_weight(
        j++, [&](Index k, double weight) { sum += weight * (knots[k * step] - base); });
    *run = T(base + sum);
  }
}

// Item by item, so that one in the lanes gets the very numbers that it gets alone.
template <class T>
void average_rows(int axis, const Patch<T>& from, const KnotSpans& spans, const Patch<T>& to) {
  for_each_index(to.box.size.with(axis, 1), [&](const Extents& row) {
    average_row(from.layer() + row.dot(from.stride), spans, to.box[axis], to.stride[axis],
                to.layer() + row.dot(to.stride));
  });
}

template <class T>
void average_across_rows(int axis, const Patch<T>& from, const KnotSpans& spans,
                         const Patch<T>& to) {
  const Index length = to.box.size.back();
  for_each_row(to.box, [&](const Extents& position) {
    const T* const knots = from.layer() + from.offset(position.with(axis, 0));
    T* const row = to.layer() + to.offset(position);
    const Index first = spans.knot(spans.first_segment(position[axis]));
    const T* const base = knots + first * from.stride[axis];
    std::copy_n(base, length, row);
    spans.for_each_weight(position[axis], [&](Index k, double weight) {
      const T* const other = knots + k * from.stride[axis];
      for (Index x = 0; k != first && x < length; x += lane_count<T>)
        store(row + x, load(row + x) + T(weight) * (load(other + x) - load(base + x)));
    });
  });
}

}  // namespace

double typical_factor(const View& field) {
  double largest = 0, squares = 0;
  for_each_index(field.shape,
                 [&](const Extents& at) { largest = std::max(largest, field.at<double>(at)); });
  if (largest == 0) return 1;
  for_each_index(field.shape, [&](const Extents& at) {
    const double relative = field.at<double>(at) / largest;
    squares += relative * relative;
  });
  return largest * std::sqrt(squares / double(field.shape.product()));
}

template <class T>
void load_knots(std::span<const View> fields, std::span<const double> scales, Patch<T>& knots) {
  const Extents shape = fields[0].shape;
  const Index items = Index(scales.size());
  knots.reshape(Box::whole(items > 1 ? shape.inserted(shape.rank(), items) : shape));
  for (Index item = 0; item < items; ++item) {
    const View& factors = fields[item];
    for_each_index(shape, [&](const Extents& at) {
      const double relative = factors.at<double>(at) / scales[item];
      knots.layer()[at.dot(knots.stride) + item] = T(relative * relative);
    });
  }
}

// The last axis goes first, while the others still have few rows.
template <class T>
void average_knots(const Patch<T>& knots, std::span<const Spans> spans, const Box& box,
                   Patch<T>& means, Patch<T>& spare) {
  const Patch<T>* from = &knots;
  for (int a = int(spans.size()) - 1; a >= 0; --a) {
    Patch<T>& to = a % 2 ? spare : means;
    to.reshape(from->box.with(a, box[a]));
    const auto average = from == &knots ? average_rows<T> : average_across_rows<T>;
    average(a, *from, KnotSpans(spans[a], knots.box.size[a]), to);
    from = &to;
  }
}

template void load_knots(std::span<const View>, std::span<const double>, Patch<float>&);
template void load_knots(std::span<const View>, std::span<const double>, Patch<double>&);
template void average_knots(const Patch<float>&, std::span<const Spans>, const Box&, Patch<float>&,
                            Patch<float>&);
template void average_knots(const Patch<double>&, std::span<const Spans>, const Box&,
                            Patch<double>&, Patch<double>&);

}  // namespace besovfit
