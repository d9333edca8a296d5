// A plane stored as (position in leaf, leaf), in which every shift is a contiguous load.
//
// A plane is what remains of a box when its first axis is fixed. Its leaves are numbered in
// row-major order, so the next leaf along any axis is a fixed distance away. Running over all
// numbers also makes leaves that wrap round a row; they touch only the margin.
#pragma once

#include "denoise/ladder.hpp"

namespace besovfit {

class Phases {
 public:
  using V = Lanes<float>;
  static constexpr Index width = lane_count<float>;

  // The plane holds `leaves` cells of `period` samples from `origin`. Axis 0 is ignored.
  void reshape(const Extents& origin, const Extents& period, const Extents& leaves);

  Index leaf_count() const { return leaf_count_; }
  Index leaf_stride(int axis) const { return leaf_stride_[axis]; }
  Index positions() const { return period_.product(); }
  Index position_stride() const { return position_stride_; }
  Index plane_size() const { return (positions() * position_stride_ / 16 | 1) * 16; }
  // Where the sample lies that is `steps` past the origin along one axis.
  Index offset(int axis, Index steps) const {
    const Index period = period_[axis];
    return (steps & (period - 1)) * position_strides_[axis] + (steps >> shifts_[axis]) * leaf_stride_[axis];
  }

  // Planes will be filled from rows with these strides, which cover `box` of an array of `shape`.
  // The plane's samples outside the array are mirrored.
  void read_from(const Box& box, const Extents& stride, const Extents& shape);
  // `box` will be written to rows with these strides, which begin at `corner`.
  void write_to(const Box& box, const Extents& corner, const Extents& stride);

  // fill(offset, x) gives a vector for each plane, from sample x of the row at `offset`.
  template <int Planes, class Fill>
  void scatter(const std::array<float*, Planes>& planes, Fill&& fill) {
    dispatch<1, 2, 4, 8>(int(period_.back()), [&](auto period) {
      for (const auto& [source, target] : reads_) {
        for (Index x = 0, end = inside_.high - inside_.low; x < end; x += width) {
          const auto values = fill(source, x);
          for (int p = 0; p < Planes; ++p) store(row(p) + inside_.low + x, values[p]);
        }
        for (int p = 0; p < Planes; ++p) {
          float* const line = row(p);
          for (const auto& [from, to] : mirrors_) line[to] = line[from];
          for (Index i = 0, end = leaves_.back(); i < end; i += width) {
            V v[period()];
            for (int q = 0; q < period; ++q) v[q] = load(line + i * period + q * width);
            deinterleave<period()>(v);
            for (int q = 0; q < period; ++q) store(planes[p] + target + q * position_stride_ + i, v[q]);
          }
        }
      }
    });
  }

  // use(offset, x, vector) is given the box, a vector at a time, with zeros past a row's end.
  template <class Use>
  void gather(const float* plane, Use&& use) {
    dispatch<1, 2, 4, 8>(int(period_.back()), [&](auto period) {
      float* const line = row(0);
      const Index first = written_.low / period, last = ceil_div(written_.high, period);
      for (const auto& [source, target] : writes_) {
        for (Index i = first; i < last; i += width) {
          V v[period()];
          for (int q = 0; q < period; ++q) v[q] = load(plane + source + q * position_stride_ + i);
          interleave<period()>(v);
          for (int q = 0; q < period; ++q) store(line + (i - first) * period + q * width, v[q]);
        }
        for (Index x = 0, end = written_.high - written_.low; x < end; x += width) {
          const V value = load(line + written_.low % period + x);
          use(target, x, lane_numbers<float>() < float(end - x) ? value : 0);
        }
      }
    });
  }

 private:
  using Moves = std::vector<std::pair<Index, Index>>;  // from, to
  float* row(int plane) const { return rows_.data() + plane * row_size_; }

  Extents origin_, period_, shifts_, leaves_, leaf_stride_, position_strides_;
  Index leaf_count_ = 0, position_stride_ = 0, row_size_ = 0;
  Moves reads_, mirrors_, writes_;
  Range inside_{}, written_{};  // along the last axis, from the origin
  Buffer<float> rows_;
};

}  // namespace besovfit
