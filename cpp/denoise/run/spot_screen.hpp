// Finds where a faint spot may be: lone peaks in the smoothed scores of level 0.
//
// Planes enter one at a time, and each grid of the plan holds only the few that are still read.
#pragma once

#include "denoise/run/job.hpp"

namespace besovfit {

struct SpotSuspect {
  int search;
  Extents centre;  // with the item, if there are several
  float sign, weight;
};

// The first `count` of a sequence whose elements are `step` apart. Other lanes hold any of its
// neighbours in memory. An item in the lanes thus gets the very sums that it would get alone.
BESOVFIT_INLINE Lanes<float> load_spaced(const float* from, Index step, Index count) {
  Lanes<float> values = load(from);
  for (Index i = 1; step > 1 && i < std::min<Index>(count, lane_count<float>); ++i)
    values[i] = from[i * step];
  return values;
}

class SpotScreen {
 public:
  void begin(const Job& job, const Box& centres);
  // The scores that are needed, and where the corner of each plane of them is to be put.
  const Box& box() const { return grids_[0].inside; }
  float* plane(Index z) const { return grids_[0].plane(z) + grids_[0].offset(box().begin); }
  const Extents& stride() const { return grids_[0].stride; }
  // Each of these planes is taken in, in turn. Those outside the box count as zeros.
  Range planes() const { return grids_[0].wanted[0]; }
  void advance(Index z) { advance(0, z); }

  const std::vector<SpotSuspect>& suspects() const { return suspects_; }

 private:
  // A vector of points along the last smoothed axis.
  struct RingPart {
    Lanes<float> weights;  // of their squares: 1 in the ring, and negative within it
    Index planes, offset;  // from the peak to the first
    Index length;          // of the rest of its row
  };
  // Some points of one vector in a plane.
  struct Listed {
    Index offset;
    unsigned lanes, x;  // the vector begins at x in its row
  };
  struct Grid {
    Box centres;  // that are looked at
    Box wanted;   // that is read; zero outside the array
    Box inside;   // the part of that which is computed
    Extents stride;
    Index depth, origin;  // the planes that are held; the offset of index 0 in one
    float* data;          // those planes, and then one of zeros
    std::vector<int> halves;
    std::vector<RingPart> ring;
    std::size_t near_parts;  // the first so many have all the negative weights
    PerItem<float> norm;     // the standard deviation of noise
    float most_energy;       // of a ring that may be quiet, over the square of that

    float* plane(Index z) const {
      const bool is_inside = z >= inside.begin[0] && z < inside.end(0);
      return data + (is_inside ? std::uint32_t(z) % std::uint32_t(depth) : depth) * stride[0];
    }
    Index offset(const Extents& position) const {
      return origin + position.dot(stride) - position[0] * stride[0];
    }
  };
  void lay_out(const Box& centres);
  void prepare_search(Grid& grid, const SpotSearch& search) const;
  void advance(int g, Index z);
  void halve(int g, Index z);
  void look(int g, Index z);
  void weigh(int g, Index z, Index at, float norm, float weight);

  const Job* job_ = nullptr;
  std::vector<Grid> grids_;
  std::vector<const float*> planes_;  // round the one that is looked at
  std::vector<SpotSuspect> suspects_;
  Buffer<Listed> listed_;
  Buffer<float> memory_;
};

}  // namespace besovfit
