// Going once through arrays of one shape, whatever their types and strides, in pieces that fit in
// a cache.
#pragma once

#include <deque>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "base/view.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// One box of the arrays, and a thread's memory for copies of it. A view broadcasts to the box's
// axes, or has an axis of layers in front of them. A copy has a row for each layer.
template <class T>
class Piece {
 public:
  // Rows are padded to this many samples, so that a loop may take two vectors at a time.
  static constexpr Index padding = 2 * lane_count<T>;

  // Copies have the axes in this order.
  void move_to(const Box& box, const Extents& order) {
    box_ = box, order_ = order, rows_in_use_ = 0;
    size_ = box.size.product();
    // An odd multiple, so that the rows do not compete for the same sets of the cache.
    pitch_ = (ceil_div(size_, padding) | 1) * padding;
  }
  const Box& box() const { return box_; }
  Index size() const { return size_; }
  Index pitch() const { return pitch_; }

  // Memory that lasts until the next move.
  T* rows(Index layers) {
    if (rows_in_use_ == buffers_.size()) buffers_.emplace_back();
    return buffers_[rows_in_use_++].reserve(layers * pitch_);
  }
  T* load(const View& view) { return copy_of(part_of(view, box_.begin)); }
  // The same from a view that holds just the box.
  T* load_box(const View& view) { return copy_of(part_of(view, Extents(box_.rank()))); }
  // Of at least one view.
  T* product(const std::vector<View>& views) {
    T* const row = load(views[0]);
    for (std::size_t k = 1; k < views.size(); ++k) {
      const T* const factor = load(views[k]);
      for (Index i = 0, size = size_; i < size; ++i) row[i] *= factor[i];
    }
    return row;
  }
  void store(const T* copy, const View& view) const {
    const View part = part_of(view, box_.begin);
    convert(laid_out(copy, part.shape), part);
  }

 private:
  T* copy_of(const View& part) {
    T* const copy = rows(part.shape[0]);
    convert(part, laid_out(copy, part.shape));
    return copy;
  }
  View part_of(const View& view, const Extents& begin) const {
    const int lead = view.rank() - box_.rank();  // 1 with layers, and less than 0 if axes lack
    View part{view.data, view.type, Extents(box_.rank() + 1, 1), Extents(box_.rank() + 1)};
    if (lead > 0) part.shape[0] = view.shape[0], part.stride[0] = view.stride[0];
    for (int k = 0; k < box_.rank(); ++k) {
      const int axis = int(order_[k]), in_view = axis + lead;
      part.shape[k + 1] = box_.size[axis];
      part.stride[k + 1] = in_view < 0 || view.shape[in_view] == 1 ? 0 : view.stride[in_view];
      part.data += begin[axis] * part.stride[k + 1];
    }
    return part;
  }
  View laid_out(const T* copy, const Extents& shape) const {
    return View::of(copy, shape, shape.strides().with(0, pitch_));
  }

  Box box_;
  Extents order_;
  Index size_ = 0, pitch_ = 0;
  std::deque<Buffer<T>> buffers_;
  std::size_t rows_in_use_ = 0;
};

// The axes from the one whose neighbours lie farthest apart in memory to the densest.
inline Extents memory_order(const View& view) {
  Extents order(view.rank());
  for (int a = 0; a < view.rank(); ++a) order[a] = a;
  std::stable_sort(&order[0], &order[0] + view.rank(), [&](Index a, Index b) {
    return std::abs(view.stride[int(a)]) > std::abs(view.stride[int(b)]);
  });
  return order;
}

// Boxes of about `samples` samples that are long where `order` ends. They also have a cache line's
// depth along the last axis, for the arrays beside it that are in row-major order.
inline Tiling pieces_of(const Extents& shape, const Extents& order, Index samples) {
  constexpr Index cache_line_depth = 16;
  Extents size(shape.rank(), 1);
  size.back() = std::min(shape.back(), cache_line_depth);
  for (int k = shape.rank() - 1; k >= 0; --k) {
    const int a = int(order[k]);
    size[a] = std::clamp(samples / size.with(a, 1).product(), size[a], shape[a]);
  }
  return {Box::whole(shape), size};
}

// A few rows of this many samples stay in the first-level cache, or the second.
inline constexpr Index usual_piece = 2048;

// Calls visit(piece, member, thread) for each member along the first axis of `guide`, over its
// other axes in the order of their memory.
template <class T, class Visit>
void for_each_piece_of(const View& guide, Workers& workers, Index samples, Visit&& visit) {
  constexpr Index pieces_per_task = 16;  // fewer are not worth waking a thread for
  const View first = guide.rank() > 1 ? guide.slice(0, 0) : guide.slice(0, 0).expanded(0);
  const Extents order = memory_order(first);
  const Tiling pieces = pieces_of(first.shape, order, samples);
  const Index each = pieces.count(), count = each * guide.shape[0],
              tasks = ceil_div(count, pieces_per_task);
  std::vector<Piece<T>> memories(tasks > 1 ? workers.threads() : 1);
  workers.for_each(tasks, [&](Index task, int thread) {
    for (Index i = task * count / tasks; i < (task + 1) * count / tasks; ++i) {
      memories[thread].move_to(pieces[i % each], order);
      visit(memories[thread], i / each, thread);
    }
  });
}

// Calls visit(piece, thread) over the shape of `guide`.
template <class T, class Visit>
void for_each_piece(const View& guide, Workers& workers, Visit&& visit,
                    Index samples = usual_piece) {
  for_each_piece_of<T>(guide.expanded(0), workers, samples,
                       [&](Piece<T>& piece, Index, int thread) { visit(piece, thread); });
}

}  // namespace besovfit
