// Where the way up found spikes on level 0, which spares the way down a second search.
#pragma once

#include <vector>

#include "base/extents.hpp"

namespace besovfit {

struct SpikeList {
  // Of each round of the search: row-major places in the level, in ascending order.
  std::array<std::vector<Index>, 2> places;
  bool is_known = false;  // which it is not if another task went up

  bool may_have_any() const { return !is_known || !places[0].empty() || !places[1].empty(); }
  void add(const SpikeList& other) {
    for (int round = 0; round < 2; ++round)
      places[round].insert(places[round].end(), other.places[round].begin(),
                           other.places[round].end());
  }
  void complete() {
    for (std::vector<Index>& each : places) std::ranges::sort(each);
    is_known = true;
  }
  // Those of one round that lie in a box of a level with this shape.
  void in_box(int round, const Extents& shape, const Box& box, std::vector<Extents>& found) const {
    const Extents stride = shape.strides();
    Index last = 0;
    for (int a = 0; a < box.rank(); ++a) last += (box.end(a) - 1) * stride[a];
    found.clear();
    for (auto place = std::ranges::lower_bound(places[round], box.begin.dot(stride));
         place != places[round].end() && *place <= last; ++place)
      if (const Extents position = shape.unravel(*place); box.contains(position))
        found.push_back(position);
  }
};

}  // namespace besovfit
