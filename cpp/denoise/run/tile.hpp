// One thread's work on one tile, through a run of levels that exist only in its cache.
#pragma once

#include "denoise/run/coarsen.hpp"
#include "denoise/run/refine.hpp"
#include "denoise/run/smoother.hpp"
#include "denoise/run/spots.hpp"

namespace besovfit {

inline Index result_layers(const Job& job, int level) {
  return job.plan.ladder().differentiates() && level > 0 ? result_layer::count : 1;
}

template <class T>
struct HeldLevel {
  Patch<T> samples, result;
};

template <class T>
class TileWorker {
 public:
  // The samples of `box` of level sweep.coarse. Level 0 is checked as in Coarsener::run, and
  // its spikes are added to the list.
  const Patch<T>& coarsen(const Job& job, const Sweep& sweep, const Box& box, SpikeList& spikes);
  // The samples of a level that the last `coarsen` went through.
  Window coarsened(int level) const { return level ? held_[level].samples.window() : finest_; }
  // Hands the result on `box` of level sweep.fine to the sink, in one or more parts.
  void finish(const Job& job, const Sweep& sweep, const Box& box, Index slab_depth,
              const Sink<T>& sink);
  // Unless the sweep is warm, the job must have its spots before level 0 is finished.
  SpotFinder<T>& spot_finder() { return spot_finder_; }

 private:
  // `given` is level 0 with its spikes.
  void descend(const Job& job, const Sweep& sweep, const Window& given, const Box& box,
               Index slab_depth, const Sink<T>& sink);
  void finish_level(const Job& job, int level, const Box& box, const Window& samples,
                    const Window& coarse_samples, const Patch<T>& parent, Index slab_depth,
                    const Sink<T>& sink);
  void differentiate(const Job& job, int level, const Box& box, const Patch<T>& parent);
  const Patch<T>& variances(const Job& job, int level, const Box& box);
  void smooth(const Job& job, int level, const Window& samples);

  std::vector<HeldLevel<T>> held_;  // by level
  Spikes<T> spikes_;
  Window finest_;  // without its spikes
  SpotFinder<T> spot_finder_;
  Coarsener<T> coarsener_;
  Weights<T> weights_;
  Refiner<T> refiner_;
  SampleVariances<T> variances_;
  std::unique_ptr<Smoother<T>> smoother_;  // which is large, and only for signals
  PerItem<T> scale_;
  Patch<T> estimate_, result_, derivative_, inherited_, spare_, part_;
};

}  // namespace besovfit
