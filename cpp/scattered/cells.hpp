// The dyadic cells of the unit cube, in the order of Morton's curve.
//
// A cell's key interleaves the bits of its indices. So the key of its parent is the same without
// the last `axes` bits, and what is sorted by the finest keys is sorted on every level.
#pragma once

#include <cstdint>

#include "base/extents.hpp"

namespace besovfit::scattered {

inline constexpr int most_axes = 3;

using Key = std::uint64_t;
using Place = std::array<double, most_axes>;  // with zeros for the axes that the data lack

inline double squared_distance(const Place& x, const Place& y) {
  double sum = 0;
  for (int a = 0; a < most_axes; ++a) sum += (x[a] - y[a]) * (x[a] - y[a]);
  return sum;
}

// The finest level. Its keys fit 60 bits, and a double tells positions within its cells apart.
constexpr int depth_of(int axes) { return axes == 1 ? 44 : 60 / axes; }

// Puts axes - 1 zeros between the bits of an index. I is Key, or a vector of them.
template <class I>
constexpr I spread_bits(I bits, int axes) {
  if (axes == 2) {
    bits = (bits | bits << 16) & 0x0000ffff0000ffff;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0f;
    bits = (bits | bits << 2) & 0x3333333333333333;
    bits = (bits | bits << 1) & 0x5555555555555555;
  } else if (axes == 3) {
    bits = (bits | bits << 32) & 0x001f00000000ffff;
    bits = (bits | bits << 16) & 0x001f0000ff0000ff;
    bits = (bits | bits << 8) & 0x100f00f00f00f00f;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3;
    bits = (bits | bits << 2) & 0x1249249249249249;
  }
  return bits;
}

inline Key key_of(const Extents& cell) {
  Key key = 0;
  for (const Index index : cell) key = key << 1 | spread_bits(Key(index), cell.rank());
  return key;
}

inline Extents cell_of(Key key, int axes) {
  Extents cell(axes);
  for (int bit = 0; key; ++bit)
    for (int a = axes - 1; a >= 0; --a, key >>= 1) cell[a] |= Index(key & 1) << bit;
  return cell;
}

// Calls visit(position) over a box in row-major order.
template <class Visit>
void for_each_in(const Box& box, Visit&& visit) {
  for_each_index(box.size, [&](Extents position) {
    for (int a = 0; a < box.rank(); ++a) position[a] += box.begin[a];
    visit(position);
  });
}

// The cells within `reach` of one, as far as they are among `cells`.
inline Box around(const Extents& cell, Index reach, const Extents& cells) {
  Box box = Box::whole(cells);
  for (int a = 0; a < cell.rank(); ++a) box.set(a, {cell[a] - reach, cell[a] + reach + 1});
  return box.overlap(Box::whole(cells));
}

}  // namespace besovfit::scattered
