#include "denoise/phases.hpp"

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
  row_size_ = round_up((leaves_.back() + width) * period_.back() + 16, 16);
  constexpr Index most_planes = 4;
  rows_.reserve(most_planes * row_size_);
}

void Phases::read_from(const Box& box, const Extents& stride, const Extents& shape) {
  const int last = box.rank() - 1;
  // What lies outside the box is needed by no leaf that matters.
  const auto source = [&](int a, Index steps) {
    return std::clamp(mirrored(origin_[a] + steps, shape[a]), box.begin[a], box.end(a) - 1);
  };
  Extents size = leaves_;
  for (int a = 0; a <= last; ++a) size[a] *= period_[a];
  reads_.clear();
  for_each_row(size, [&](const Extents& steps) {
    auto& [from, to] = reads_.emplace_back();
    for (int a = 1; a < last; ++a)
      from += (source(a, steps[a]) - box.begin[a]) * stride[a], to += offset(a, steps[a]);
  });
  inside_ = {box.begin[last] - origin_[last], box.end(last) - origin_[last]};
  mirrors_.clear();
  for (Index x = 0; x < size[last]; ++x) {
    if (x == inside_.low && (x = inside_.high) >= size[last]) break;
    mirrors_.emplace_back(source(last, x) - origin_[last], x);
  }
}

void Phases::write_to(const Box& box, const Extents& corner, const Extents& stride) {
  const int last = box.rank() - 1;
  writes_.clear();
  for_each_row(box.with(0, {0, 1}), [&](const Extents& position) {
    auto& [from, to] = writes_.emplace_back(0, position[last] - corner[last]);
    for (int a = 1; a < last; ++a)
      from += offset(a, position[a] - origin_[a]), to += (position[a] - corner[a]) * stride[a];
  });
  written_ = {box.begin[last] - origin_[last], box.end(last) - origin_[last]};
}

}  // namespace besovfit
