// Faint spots on level 0, whose flux is spread over many terms of a leaf, none of which stands out.
//
// They are found before any tile is finished, from the samples and the next stored level alone.
// Each then replaces the estimate sample by sample, so tiles need no wider halo.
#pragma once

#include "denoise/run/spikes.hpp"
#include "denoise/run/spot_fit.hpp"

namespace besovfit {

template <class T>
class SpotFinder {
 public:
  // Those that are centred in a box. The windows must hold what `Plan::read_for_spots` names.
  // `slab_depth` planes are copied together.
  std::vector<Spot> find(const Job& job, const Window& samples, const Window& coarse_result,
                         const Box& centres, Index slab_depth);

 private:
  void screen(const Window& samples, Index slab_depth);
  void measure(const Job& job, const Window& samples, const Box& box);
  void test(const Job& job, const SpotSuspect& suspect, const Box& window,
            std::vector<Spot>& spots);

  Misses<T> misses_;
  SpotScreen screen_;
  SpotFit fit_;
  Spikes<T> spikes_;
  // Of the box that was last measured.
  Patch<float> layers_;
  const Patch<T>* background_ = nullptr;
};

}  // namespace besovfit
