#include "denoise/run/phases.hpp"

#include <bit>

namespace besovfit {

void Phases::reshape(const Extents& origin, const Extents& period, const Extents& leaves) {
  origin_ = origin, shifts_ = period_ = period.with(0, 1), leaves_ = leaves.with(0, 1);
  for (int a = 0; a < period.rank(); ++a) shifts_[a] = std::countr_zero(std::size_t(period_[a]));
  leaf_stride_ = leaves_.strides();
  leaf_count_ = leaves_.product();
  // Room for a shift along every axis and a last vector. An odd number of cache lines spreads
  // the positions over the cache's sets.
  Index shifted = 0;
  for (int a = 1; a < period.rank(); ++a) shifted += leaf_stride_[a];
  position_stride_ = (ceil_div(leaf_count_ + shifted + width, 16) | 1) * 16;
  position_strides_ = period_.strides(position_stride_);
}

template <class IndexOf>
void Phases::list_rows(std::vector<Row>& rows, const Box& steps, const Extents& first,
                       const Extents& second, IndexOf&& index) const {
  const int last = steps.rank() - 1;
  rows.resize(steps.size.product(1, last));
  rows[0] = {};
  Index count = 1;
  for (int a = last - 1; a > 0; count *= steps.size[a--]) {
    for (Index i = steps.size[a] - 1; i >= 0; --i) {
      const Index in_plane = offset(a, steps.begin[a] + i), place = index(a, i);
      for (Index j = 0; j < count; ++j)
        rows[i * count + j] = {rows[j].in_plane + in_plane, rows[j].first + place * first[a],
                               rows[j].second + place * second[a]};
    }
  }
}

void Phases::read_from(const Box& box, const Extents& first, const Extents& second,
                       const Extents& shape) {
  const int last = box.rank() - 1;
  // What lies outside the box is needed by no leaf that matters.
  const auto index = [&](int a, Index steps) {
    return std::clamp<Index>(mirrored(origin_[a] + steps, shape[a]) - box.begin[a], 0,
                             box.size[a] - 1);
  };
  Extents size = leaves_;
  for (int a = 0; a <= last; ++a) size[a] *= period_[a];
  list_rows(reads_, Box::whole(size), first, second, index);
  read_margin_ = box.begin[last] - origin_[last];
  mirrors_.clear();
  for (const Range range :
       {Range{0, read_margin_}, Range{read_margin_ + box.size[last], size[last]}}) {
    for (Index x = range.low; x < range.high; ++x) {
      const Index from = index(last, x) + read_margin_;
      if (origin_[last] + x < 0 || origin_[last] + x >= shape[last])
        mirrors_.emplace_back(offset(last, from), offset(last, x));
    }
  }
}

void Phases::write_to(const Box& box, const Extents& first, const Extents& second) {
  Box steps = box;
  for (int a = 0; a < box.rank(); ++a) steps.begin[a] -= origin_[a];
  list_rows(writes_, steps, first, second, [](int, Index i) { return i; });
  written_ = steps[box.rank() - 1];
}

void Phases::copy_slab(float* plane, int axis, Index from, Index to) const {
  const Index run = leaf_stride_[axis], step = run * leaves_[axis], count = leaf_count_;
  const Index inner = position_strides_[axis], size = positions() * position_stride_;
  const float* const source = plane + offset(axis, from);
  float* const target = plane + offset(axis, to);
  for (Index outer = 0; outer < size; outer += inner * period_[axis]) {
    for (Index row = outer; row < outer + inner; row += position_stride_) {
      if (run == 1)
        for (Index at = row; at < row + count; at += step) target[at] = source[at];
      else
        for (Index at = row; at < row + count; at += step)
          std::copy_n(source + at, run, target + at);
    }
  }
}

}  // namespace besovfit
