// The faint spots that were found on level 0, and how they are laid over its estimate.
#pragma once

#include <vector>

#include "denoise/plan/spot_rule.hpp"

namespace besovfit {

struct Spot {
  struct Sample {
    double value;
    float share;  // of the estimate that the value replaces
    int place;    // row-major, in the window
  };
  int search;
  Extents centre;
  Box window;
  std::vector<Sample> samples;  // in order

  // Calls lay(position, sample) for those of its samples that lie in plane z of a box.
  template <class Lay>
  void in_plane(const Box& box, Index z, Lay&& lay) const {
    if (z < window.begin[0] || z >= window.end(0)) return;
    const Index size = window.size.product(1, window.rank()), first = (z - window.begin[0]) * size;
    for (auto sample = std::ranges::lower_bound(samples, first, {}, &Sample::place);
         sample != samples.end() && sample->place < first + size; ++sample) {
      Extents position = window.size.unravel(sample->place);
      for (int a = 0; a < box.rank(); ++a) position[a] += window.begin[a];
      if (box.contains(position)) lay(position, *sample);
    }
  }
};

class SpotList {
 public:
  SpotList() = default;
  SpotList(const SpotRule& rule, std::vector<Spot> spots)
      : spots_(std::move(spots)), axis_(rule.axes[0]), radius_(rule.radius) {
    std::ranges::sort(spots_, {}, [&](const Spot& spot) { return spot.centre[axis_]; });
  }

  // Those that reach into a box, in the order in which they are laid, which no tiling changes.
  std::vector<const Spot*> over(const Box& box) const {
    std::vector<const Spot*> found;
    const auto place = [&](const Spot& spot) { return spot.centre[axis_]; };
    for (auto spot = std::ranges::lower_bound(spots_, box.begin[axis_] - radius_, {}, place);
         spot != spots_.end() && place(*spot) < box.end(axis_) + radius_; ++spot)
      if (spot->window.overlap(box).size.product() > 0) found.push_back(&*spot);
    std::ranges::sort(found, [](const Spot* a, const Spot* b) {
      return a->search != b->search ? a->search < b->search
                                    : std::ranges::lexicographical_compare(a->centre, b->centre);
    });
    return found;
  }

 private:
  std::vector<Spot> spots_;  // sorted along the first smoothed axis
  int axis_ = 0;
  Index radius_ = 0;
};

}  // namespace besovfit
