// Multi-indices, and loops over boxes of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace besovfit {

using Index = std::ptrdiff_t;

inline constexpr int max_axes = 6;
inline constexpr int max_order = 8;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0); }
constexpr Index modulo(Index a, Index b) { return a - floor_div(a, b) * b; }

// One integer per axis: a shape, a position or strides.
class Extents {
 public:
  // Beside the grid's axes there is room for terms, channels or the items of a batch.
  static constexpr int capacity = max_axes + 2;

  Extents() = default;
  explicit Extents(int rank, Index value = 0) : rank_(rank) { values_.fill(value); }

  int rank() const { return rank_; }
  Index& operator[](int axis) { return values_[axis]; }
  Index operator[](int axis) const { return values_[axis]; }
  Index& back() { return values_[rank_ - 1]; }
  Index back() const { return values_[rank_ - 1]; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return begin() + rank_; }
  bool operator==(const Extents& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

  Index product(int first, int last) const {
    Index result = 1;
    for (int a = first; a < last; ++a) result *= values_[a];
    return result;
  }
  Index product() const { return product(0, rank_); }

  Index dot(const Extents& other) const {
    Index result = 0;
    for (int a = 0; a < rank_; ++a) result += values_[a] * other[a];
    return result;
  }

  Extents with(int axis, Index value) const {
    Extents result(rank_);
    for (int a = 0; a < capacity; ++a) result[a] = a == axis ? value : values_[a];
    return result;
  }

  Extents inserted(int axis, Index value) const {
    Extents result(rank_ + 1, value);
    for (int a = 0; a < rank_; ++a) result[a + (a >= axis)] = values_[a];
    return result;
  }

  Extents erased(int axis) const {
    Extents result = *this;
    --result.rank_;
    for (int a = axis; a < result.rank_; ++a) result[a] = values_[a + 1];
    return result;
  }

  // Row-major strides of an array of this shape.
  Extents strides(Index unit = 1) const {
    Extents result(rank_);
    for (int a = rank_ - 1; a >= 0; unit *= values_[a--]) result[a] = unit;
    return result;
  }

  // The position of row-major element `flat` in an array of this shape.
  Extents unravel(Index flat) const {
    Extents result(rank_);
    for (int a = rank_ - 1; a > 0; --a) {
      result[a] = flat % values_[a];
      flat /= values_[a];
    }
    result[0] = flat;
    return result;
  }

 private:
  std::array<Index, capacity> values_{};
  int rank_ = 0;
};

struct Range {
  Index low, high;  // low <= i < high
};

// The positions begin <= i < begin + size.
struct Box {
  Extents begin, size;

  static Box whole(const Extents& shape) { return {Extents(shape.rank()), shape}; }
  int rank() const { return size.rank(); }
  Index end(int axis) const { return begin[axis] + size[axis]; }
  Range operator[](int axis) const { return {begin[axis], end(axis)}; }
  void set(int axis, Range range) { begin[axis] = range.low, size[axis] = range.high - range.low; }
  Box with(int axis, Range range) const {
    Box box = *this;
    box.set(axis, range);
    return box;
  }
  bool contains(const Extents& position) const {
    for (int a = 0; a < rank(); ++a)
      if (position[a] < begin[a] || position[a] >= end(a)) return false;
    return true;
  }
  // The smallest box that holds both.
  Box hull(const Box& other) const {
    Box box = *this;
    for (int a = 0; a < rank(); ++a)
      box.set(a, {std::min(begin[a], other.begin[a]), std::max(end(a), other.end(a))});
    return box;
  }
  Box overlap(const Box& other) const {
    Box box = *this;
    for (int a = 0; a < rank(); ++a) {
      const Index low = std::max(begin[a], other.begin[a]);
      box.set(a, {low, std::max(low, std::min(end(a), other.end(a)))});
    }
    return box;
  }
};

// A box cut into tiles, of which the last along each axis may be short.
struct Tiling {
  Box whole;
  Extents tile, tiles;

  Tiling(const Box& box, const Extents& size) : whole(box), tile(size), tiles(size) {
    for (int a = 0; a < size.rank(); ++a) tiles[a] = ceil_div(box.size[a], size[a]);
  }
  Index count() const { return tiles.product(); }
  Box operator[](Index index) const {
    Box box{tiles.unravel(index), tile};
    for (int a = 0; a < tile.rank(); ++a) box.begin[a] = whole.begin[a] + box.begin[a] * tile[a];
    return box.overlap(whole);
  }
};

// Calls visit(position) over `shape` in row-major order.
template <class Visit>
void for_each_index(const Extents& shape, Visit&& visit) {
  if (shape.product() <= 0) return;
  Extents position(shape.rank());
  for (;;) {
    visit(static_cast<const Extents&>(position));
    int a = shape.rank() - 1;
    for (; a >= 0 && ++position[a] == shape[a]; --a) position[a] = 0;
    if (a < 0) return;
  }
}

// Calls visit(position) at the start of each row along the last axis.
template <class Visit>
void for_each_row(const Extents& shape, Visit&& visit) {
  for_each_index(shape.with(shape.rank() - 1, 1), visit);
}

}  // namespace besovfit
