// A plane stored as (position in leaf, leaf), in which every shift is a contiguous load.
//
// A plane is what remains of a box when its first axis is fixed. Its leaves are numbered in
// row-major order, so the next leaf along any axis is a fixed distance away. Running over all
// numbers also makes leaves that wrap round a row; they touch only the margin.
#pragma once

#include "denoise/plan/ladder.hpp"
#include "simd/lanes.hpp"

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
    return (steps & (period - 1)) * position_strides_[axis] +
           (steps >> shifts_[axis]) * leaf_stride_[axis];
  }

  // Where a row of the plane lies in it, and in each of two arrays.
  struct Row {
    Index in_plane, first, second;
  };
  // Planes will be filled from two arrays with these strides, which hold `box` of a whole of
  // `shape`. The plane's samples outside the whole are mirrored.
  void read_from(const Box& box, const Extents& first, const Extents& second, const Extents& shape);
  // `box` will be handed to two arrays with these strides, which begin at its corner.
  void write_to(const Box& box, const Extents& first, const Extents& second);

  // fill(row, x) gives a vector for each plane from sample x of the box's row. It is asked for
  // up to a leaf of vectors before and after the row as well, and may give anything there.
  template <int Planes, class Fill>
  void scatter(const std::array<float*, Planes> planes, const Fill fill) const {
    dispatch<1, 2, 4, 8>(int(period_.back()), [&](auto period) {
      const Index leaves = leaves_.back(), stride = position_stride_, margin = read_margin_;
      for (const Row row : reads_) {
        for (Index i = 0; i < leaves; i += width) {
          V v[Planes][period()];
          BESOVFIT_UNROLL
          for (int q = 0; q < period.value; ++q) {
            const auto values = fill(row, i * period + q * width - margin);
            for (int p = 0; p < Planes; ++p) v[p][q] = values[p];
          }
          BESOVFIT_UNROLL
          for (int p = 0; p < Planes; ++p) {
            deinterleave<period()>(v[p]);
            for (int q = 0; q < period.value; ++q)
              store(planes[p] + row.in_plane + q * stride + i, v[p][q]);
          }
        }
      }
    });
    for (const auto& [from, to] : mirrors_)
      for (const Row& row : reads_)
        for (int p = 0; p < Planes; ++p)
          planes[p][row.in_plane + to] = planes[p][row.in_plane + from];
  }

  // use(row, x, vector) is given the box, and likewise a little before and after each row.
  template <class Use>
  void gather(const float* plane, const Use use) const {
    dispatch<1, 2, 4, 8>(int(period_.back()), [&](auto period) {
      const Index first = written_.low / period, last = ceil_div(written_.high, period);
      const Index stride = position_stride_, margin = written_.low;
      for (const Row row : writes_) {
        for (Index i = first; i < last; i += width) {
          V v[period()];
          for (int q = 0; q < period.value; ++q) v[q] = load(plane + row.in_plane + q * stride + i);
          interleave<period()>(v);
          BESOVFIT_UNROLL
          for (int q = 0; q < period.value; ++q) use(row, i * period + q * width - margin, v[q]);
        }
      }
    });
  }

  // Copies the samples that are `from` steps past the origin along an axis to those at `to`.
  void copy_slab(float* plane, int axis, Index from, Index to) const;

 private:
  // The rows of `steps` from the origin, of which `index` gives the place in the two arrays.
  template <class IndexOf>
  void list_rows(std::vector<Row>& rows, const Box& steps, const Extents& first,
                 const Extents& second, IndexOf&& index) const;

  Extents origin_, period_, shifts_, leaves_, leaf_stride_, position_strides_;
  Index leaf_count_ = 0, position_stride_ = 0, read_margin_ = 0;
  std::vector<Row> reads_, writes_;
  std::vector<std::pair<Index, Index>> mirrors_;  // from, to
  Range written_{};                               // along the last axis, from the origin
};

}  // namespace besovfit
