#include "denoise/run/spots.hpp"

namespace besovfit {

template <class T>
void SpotFinder<T>::screen(const Window& samples, Index slab_depth) {
  // Small planes are predicted together, as far as they stay in the first-level cache.
  constexpr Index together = 1 << 12;
  const Box& box = screen_.box();
  const Index depth = ceil_div(together, box.size.product(1, box.rank()));
  const Index sample_depth = round_up(slab_depth, depth);
  for (Index z = screen_.planes().low; z < screen_.planes().high; screen_.advance(z++)) {
    if (z < box.begin[0] || z >= box.end(0)) continue;
    const auto next = [&](Index count) {
      return box.with(0, {z, std::min(z + count, box.end(0))});
    };
    if ((z - box.begin[0]) % sample_depth == 0) misses_.take_samples(samples, next(sample_depth));
    if ((z - box.begin[0]) % depth == 0) misses_.predict(next(depth));
    misses_.write_scores(next(1), screen_.plane(z), screen_.stride());
  }
}

// The screen sees spikes, though too little of one to be misled. The test does not.
template <class T>
void SpotFinder<T>::test(const Job& job, const Window& samples, const SpotSuspect& suspect,
                         std::vector<Spot>& spots) {
  const SpotRule& rule = job.plan.spot_rule();
  const Box window = rule.window(rule.searches[suspect.search], suspect.centre);
  const int last = window.rank() - 1;
  const Box of_all = job.in_lanes() ? window.with(last, screen_.box()[last]) : window;
  misses_.take_samples(job.has_spikes ? spikes_.take_out(job, samples, of_all) : samples, of_all);
  const Patch<T>& background = misses_.predict(of_all);
  layers_.reshape(of_all, miss_layer::count);
  misses_.write_layers(layers_);
  if (!(fit_.run(job, suspect, window, layers_,
                 background.layer()[background.offset(suspect.centre)]) > 0))
    return;

  Spot& spot = spots.emplace_back(Spot{suspect.search, suspect.centre, window, {}});
  const double unit = job.unit(0, job.item_at(suspect.centre));
  const T* const corner = background.layer() + background.offset(window.begin);
  Index i = 0;
  for_each_index(window.size, [&](const Extents& within) {
    if (const float share = fit_.shares()[i]; share > 0)
      spot.samples.push_back(
          {corner[within.dot(background.stride)] + unit * fit_.model()[i], share, int(i)});
    ++i;
  });
}

template <class T>
std::vector<Spot> SpotFinder<T>::find(const Job& job, const Window& samples,
                                      const Window& coarse_result, const Box& centres,
                                      Index slab_depth) {
  [[maybe_unused]] const FlushSubnormals flush;
  misses_.begin(job, coarse_result, job.plan.spot_rule().screened(centres));
  screen_.begin(job, centres);
  screen(samples, slab_depth);
  std::vector<Spot> spots;
  for (const SpotSuspect& suspect : screen_.suspects()) test(job, samples, suspect, spots);
  return spots;
}

template class SpotFinder<float>;
template class SpotFinder<double>;

}  // namespace besovfit
