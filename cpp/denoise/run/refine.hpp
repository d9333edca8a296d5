// One level's estimate on one tile, from its samples and its parent's estimate.
#pragma once

#include "denoise/run/averaging.hpp"
#include "denoise/run/kept.hpp"
#include "denoise/run/parent.hpp"

namespace besovfit {

// Where a result goes.
template <class T>
struct Sink {
  // Receives each finished part, which it may change.
  std::function<void(const Patch<T>&, const Box&)> take;
  // If this has data, `take` only copies into it, and may be bypassed.
  Window plain{};
};

template <class T>
class Refiner {
 public:
  // For a weighted job: the layers of `prepared_layer` on a box, which last until the next call.
  using Prepare = std::function<const Patch<T>&(const Box&)>;

  // `slab_depth` planes are copied or prepared together.
  void run(const Job& job, int level, const Box& box, const Window& samples, const Prepare& prepare,
           const Patch<T>& parent, Index slab_depth, const Sink<T>& sink);
  // Those of the last run.
  const ParentFacts<T>& facts() const { return facts_; }

 private:
  const T* read_plane(const Window& samples, const Box& read, Index plane, Index slab_depth);
  void take_plane(Index z, const T* data, const T* predicted, Index length, bool weighted);
  void blend(const T* data, const Patch<T>& predicted) const;
  void lay_spots(const Job& job, const Box& box, Index z, const T* data, const Extents& stride,
                 float* removed) const;
  void give_plane(const float* removed, const T* data, T* out, Index length) const;

  Averaging averaging_;
  ParentFacts<T> facts_;
  PerItem<T> scale_, unit_, datum_;
  KeptSamples<T> kept_;
  Patch<T> borrowed_, widened_, spare_, out_;
  std::vector<const Spot*> spots_;
  bool borrows_ = false, keeps_ = false;
  // Rings that last until a plane is finished.
  std::vector<Patch<T>> slabs_, predictions_;
};

}  // namespace besovfit
