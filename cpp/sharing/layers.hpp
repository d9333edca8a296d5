// The layers of a stack with their noise, and the slabs in which a patch is read and written.
#pragma once

#include "denoise/run/job.hpp"
#include "sharing/matrix.hpp"
#include "sharing/stack.hpp"

namespace besovfit {

// The noise of one layer, and the value from which its samples are reckoned.
struct LayerNoise {
  NoiseLaw law;
  double datum;
  SampleLimits limits;
  double typical_factor;  // of the field, which is in the law's unit
};

// What all patches of a block have in common.
struct Stack {
  Stack(const StackPlan& plan, const StackBlock& block);

  const StackPlan& plan;
  const StackBlock& block;
  std::vector<LayerNoise> layers;  // by part, and then by the block's channel
  Extents positions;               // the shape of a map
  Index items, members;            // of a patch
  View map_lags{}, course_lags{};
  bool follows_signal = false;

  // A few members that are next to each other in a patch and in the stack.
  struct Slab {
    Index first, count;  // members
    Index part;
    Box box;
  };
  std::vector<Slab> slabs(const Extents& begin) const;
  const LayerNoise& layer(const Slab& slab, Index member) const;
  // The slab's part of an array that lies as the block does.
  View of(const View& array, const Slab& slab) const;

  // Whether the noise differs within a layer.
  bool varies() const;
  // The variances of a slab's samples in their layers' units, if these are their means.
  void variances_at(const Slab& slab, const Eigen::Ref<const Floats>& means, Floats& variances,
                    Buffer<double>& spare) const;
  // A sigma map's larger variances count by their weights, and not in the levels.
  float most_variance() const { return block.noise.profile.data ? 25 : INFINITY; }
};

// Single precision holds the squares of no more standard deviations than this, beside 1.
inline constexpr float most_deviations = 1e6f;

template <class T>
using Columns = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>>;

// The samples of a view of a slab, as columns in the buffer.
template <class T>
Columns<T> copied(const View& from, Buffer<double>& buffer) {
  T* const data = reinterpret_cast<T*>(buffer.reserve(from.shape.product()));
  convert(from, View::of(data, from.shape));
  return {data, from.shape.product(2, from.rank()), from.shape.product(0, 2)};
}

inline Box relative(Box box, const Extents& origin) {
  for (int a = 0; a < box.rank(); ++a) box.begin[a] -= origin[a];
  return box;
}

}  // namespace besovfit
