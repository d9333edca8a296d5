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
void SpotFinder<T>::measure(const Job& job, const Window& samples, const Box& box) {
  misses_.take_samples(job.spikes.may_have_any() ? spikes_.take_out(job, samples, box) : samples,
                       box);
  background_ = &misses_.predict(box);
  layers_.reshape(box, miss_layer::count);
  misses_.write_layers(layers_);
}

template <class T>
void SpotFinder<T>::test(const Job& job, const SpotSuspect& suspect, const Box& window,
                         std::vector<Spot>& spots) {
  const Patch<T>& background = *background_;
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
  const SpotRule& rule = job.plan.spot_rule();
  const auto window_of = [&](const SpotSuspect& suspect) {
    return rule.window(rule.searches[suspect.search], suspect.centre);
  };
  // Items in the lanes are measured together, so their windows may add up to more than the box.
  const int last = centres.rank() - 1;
  Index total = 0;
  for (const SpotSuspect& suspect : screen_.suspects())
    total += window_of(suspect).size.product() * job.items();
  const bool at_once = job.in_lanes() && total > centres.size.product();
  if (at_once) measure(job, samples, rule.windows(centres));
  for (const SpotSuspect& suspect : screen_.suspects()) {
    const Box window = window_of(suspect);
    if (!at_once) measure(job, samples, job.in_lanes() ? window.with(last, centres[last]) : window);
    test(job, suspect, window, spots);
  }
  return spots;
}

template class SpotFinder<float>;
template class SpotFinder<double>;

}  // namespace besovfit
