// Spikes are taken out of level 0 before the levels see them, and may be put back afterwards.
//
// The test reads only the given samples near each position, so every tile and both ways through
// the levels find the same spikes.
#pragma once

#include "denoise/run/suspects.hpp"

namespace besovfit {

// One round of the search.
template <class T>
class SpikeRound {
 public:
  // The samples of `box` without their spikes, which last until the next call. `samples` must hold
  // the box with the plan's margin, and is copied only if it has a spike or another type.
  // The first of two rounds `defers`, as SpikeTest says.
  Window take_out(const Job& job, const Window& samples, const Box& box, bool defers);
  // Adds the places of those that the last call found in a box.
  void list(const Job& job, const Box& box, std::vector<Index>& places) const;
  // Whether the last call found any.
  bool any() const { return !found_.empty(); }
  // Puts them back into `box` of an estimate that was made without them.
  void put_back(const Patch<T>& estimate, const Box& box) const;

 private:
  struct Spike {
    Extents position;
    T sample, cleaned;
    T share;  // of its height that was taken out
  };
  const Patch<float>* variance_factors(const Job& job, const Box& box);

  Suspects<T> suspects_;
  std::vector<Extents> known_;
  PerItem<T> scale_;
  Patch<T> samples_, profile_;
  Patch<float> factors_, spare_;
  std::vector<Spike> found_;  // in row-major order
};

// The same for all rounds.
template <class T>
class Spikes {
 public:
  Window take_out(const Job& job, const Window& samples, const Box& box) {
    twice_ = job.plan.spike_rule().searches_twice();
    if (!twice_) return last_.take_out(job, samples, box, false);
    const Box wider = job.plan.with_spike_margin(0, box);
    return last_.take_out(job, first_.take_out(job, samples, wider, true), box, false);
  }
  void list(const Job& job, const Box& box, SpikeList& spikes) const {
    last_.list(job, box, spikes.places[0]);
    if (twice_) first_.list(job, box, spikes.places[1]);
  }
  bool any() const { return last_.any() || (twice_ && first_.any()); }
  // Spikes that are put back have one round.
  void put_back(const Patch<T>& estimate, const Box& box) const { last_.put_back(estimate, box); }

 private:
  SpikeRound<T> first_, last_;
  bool twice_ = false;
};

}  // namespace besovfit
