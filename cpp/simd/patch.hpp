// A box of an array, copied into working memory.
#pragma once

#include "base/buffer.hpp"
#include "base/view.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

// Stored as (layer, position). Rows along the last axis are padded to whole vectors; what the
// padding holds has no meaning.
template <class T>
struct Patch {
  Box box;
  Index layers = 0;
  Extents stride;
  Index layer_stride = 0;
  T* data = nullptr;
  Buffer<T> memory;

  void reshape(const Box& region, Index layer_count = 1) {
    box = region, layers = layer_count;
    Extents padded = box.size;
    padded.back() = round_up(padded.back(), lane_count<T>);
    stride = padded.strides();
    layer_stride = padded.product();
    // Addresses 4 KiB apart compete for one cache set, as every eighth layer would at a multiple of
    // 512 bytes. One more cache line spreads them.
    if (layer_stride * sizeof(T) % 512 == 0) layer_stride += 64 / sizeof(T);
    data = memory.reserve(layers * layer_stride);
  }
  void load(const Window& from, const Box& region) {
    reshape(region, from.layers());
    convert(from[region], view());
  }
  void fill(T value) { std::fill_n(data, layers * layer_stride, value); }
  // Stands for part of a window without copying it, if its rows are runs of T. They are then not
  // padded, and `slack` more elements must exist after the last.
  bool borrow(const Window& from, const Box& region, Index slack = 0) {
    const View& whole = from.view;
    if (whole.type != scalar_of<T> || whole.stride.back() != sizeof(T)) return false;
    // `bits` gathers the address and the strides, which must all be multiples of sizeof(T).
    Index bits = Index(reinterpret_cast<std::uintptr_t>(whole.data)), before = 0, after = 0;
    for (int a = 0; a < region.rank(); ++a) {
      const Index step = whole.stride[a + 1];
      bits |= step, before += (region.begin[a] - from.origin[a]) * step;
      after += (from.origin[a] + whole.shape[a + 1] - region.end(a)) * std::max<Index>(step, 0);
    }
    if (bits % sizeof(T) != 0 || after < slack * Index(sizeof(T))) return false;
    box = region, layers = from.layers(), stride = whole.stride.erased(0);
    for (int a = 0; a < region.rank(); ++a) stride[a] /= Index(sizeof(T));
    layer_stride = whole.stride[0] / Index(sizeof(T));
    data = reinterpret_cast<T*>(whole.data + before);
    return true;
  }

  T* layer(Index index = 0) const { return data + index * layer_stride; }
  // Where a position of the whole array lies in a layer.
  Index offset(const Extents& position) const {
    return position.dot(stride) - box.begin.dot(stride);
  }
  View view() const {
    return View::of(layer(), box.size.inserted(0, layers), stride.inserted(0, layer_stride));
  }
  Window window() const { return {view(), box.begin}; }
};

// Calls visit(in, out) with the offset of each row of `size` under two sets of strides.
template <class Visit>
BESOVFIT_INLINE void for_each_run(const Extents& size, const Extents& in_stride,
                                  const Extents& out_stride, Visit&& visit) {
  int inner = size.rank() - 2;
  while (inner >= 0 && size[inner] == 1) --inner;
  if (inner < 0) return visit(0, 0);
  for_each_row(size.with(inner, 1), [&](const Extents& position) {
    const Index in = position.dot(in_stride), out = position.dot(out_stride);
    for (Index i = 0; i < size[inner]; ++i)
      visit(in + i * in_stride[inner], out + i * out_stride[inner]);
  });
}

// Whether holds(x, values) is true anywhere in `box`, where x counts along a row.
template <class T, class Holds>
bool anywhere(const Patch<T>& patch, const Box& box, Holds holds, Index layer = 0) {
  using V = Lanes<T>;
  const T* const corner = patch.layer(layer) + patch.offset(box.begin);
  const Index length = box.size.back(), whole = length - length % lane_count<T>;
  decltype(V{} < V{}) found{};
  for_each_run(box.size, patch.stride, patch.stride, [&](Index row, Index) BESOVFIT_INLINE_LAMBDA {
    auto in_row = found;
    for (Index x = 0; x < whole; x += lane_count<T>) in_row |= holds(x, load(corner + row + x));
    if (whole < length)
      in_row |= holds(whole, load(corner + row + whole)) & (lane_numbers<T>() < T(length - whole));
    found = in_row;
  });
  return any_of(found);
}

// Calls visit(position) with the whole array's position of the start of each row of `box`.
template <class Visit>
void for_each_row(const Box& box, Visit&& visit) {
  for_each_row(box.size, [&](Extents position) {
    for (int a = 0; a < box.rank(); ++a) position[a] += box.begin[a];
    visit(static_cast<const Extents&>(position));
  });
}

}  // namespace besovfit
