// A box of an array, copied into working memory.
#pragma once

#include "base/buffer.hpp"
#include "base/lanes.hpp"
#include "base/view.hpp"

namespace besovfit {

// Stored as (layer, position). Rows along the last axis are padded to whole vectors; what the
// padding holds has no meaning.
template <class T>
struct Patch {
  Box box;
  Index layers = 0;
  Extents stride;
  Index layer_stride = 0;
  Buffer<T> memory;

  void reshape(const Box& region, Index layer_count = 1) {
    box = region, layers = layer_count;
    Extents padded = box.size;
    padded.back() = round_up(padded.back(), lane_count<T>);
    stride = padded.strides();
    layer_stride = padded.product();
    // Layers a multiple of 4 KiB apart would compete for the same cache sets.
    if (layer_stride * sizeof(T) % 512 == 0) layer_stride += 64 / sizeof(T);
    memory.reserve(layers * layer_stride);
  }
  void load(const Window& from, const Box& region) {
    reshape(region, from.layers());
    convert(from[region], view());
  }

  T* layer(Index index = 0) const { return memory.data() + index * layer_stride; }
  // Where a position of the whole array lies in a layer.
  Index offset(const Extents& position) const {
    return position.dot(stride) - box.begin.dot(stride);
  }
  View view() const {
    return View::of(layer(), box.size.inserted(0, layers), stride.inserted(0, layer_stride));
  }
  Window window() const { return {view(), box.begin}; }
};

// Calls visit(position) with the whole array's position of the start of each row of `box`.
template <class Visit>
void for_each_row(const Box& box, Visit&& visit) {
  for_each_row(box.size, [&](Extents position) {
    for (int a = 0; a < box.rank(); ++a) position[a] += box.begin[a];
    visit(static_cast<const Extents&>(position));
  });
}

}  // namespace besovfit
