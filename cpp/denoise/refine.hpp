// One level's estimate on one tile, from its samples and its parent's estimate.
#pragma once

#include "denoise/averaging.hpp"
#include "denoise/parent.hpp"

namespace besovfit {

// Receives a finished part of a result, which it may change.
template <class T>
using Sink = std::function<void(const Patch<T>&, const Box&)>;

template <class T>
class Refiner {
 public:
  // `samples` has one layer, or for a weighted job the three that `Weights::prepare` makes.
  // `batch` planes are read and handed over together, which helps arrays that lie the other way.
  void run(const Job& job, int level, const Box& box, const Window& samples, const Patch<T>& parent,
           Index batch, const Sink<T>& sink);

 private:
  void take_plane(Index z, T* data, bool weighted);

  Averaging averaging_;
  ParentFacts<T> facts_;
  PerItem<T> scale_, unit_, reference_;
  Patch<T> widened_, predicted_, spare_, weights_;
  std::vector<Patch<T>> slabs_;
};

}  // namespace besovfit
