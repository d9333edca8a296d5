#include "denoise/batch.hpp"

#include <deque>

#include "base/errors.hpp"
#include "denoise/sweeps.hpp"

namespace besovfit {
namespace {

// Items this small go side by side in the vector lanes, which they could not fill alone.
constexpr Index small_item = 1 << 13;
// Items up to this size are shared out whole among the threads.
constexpr Index medium_item = 1 << 18;
constexpr Index fewest_in_lanes = 8;

Window item_window(const View& view, Range items) {
  if (!view.data) return {};
  View own = view.slice(0, items.low);
  if (items.high - items.low > 1) {
    own.stride = own.stride.inserted(own.rank(), view.stride[0]);
    own.shape = own.shape.inserted(own.rank(), items.high - items.low);
  }
  return {own.expanded(0), Extents(own.rank())};
}

bool is_white(const Batch& batch, Index item) {
  if (!batch.correlations.data) return true;
  const View lags = batch.correlations.slice(0, item);
  Index nonzero = 0;
  for_each_index(lags.shape, [&](const Extents& lag) {
    nonzero += load_as<double>(lags.data + lag.dot(lags.stride)) != 0;
  });
  return nonzero <= 1;
}

template <class T>
Index run_items(const Plan& plan, const Batch& batch, Range items, Sweeper<T>& sweeper) {
  const Index count = items.high - items.low;
  bool white = true;
  for (Index item = items.low; item < items.high; ++item) white &= is_white(batch, item);
  const Window samples = item_window(batch.samples, items),
               result = item_window(batch.result, items);
  if (count == 1 || white) {
    const auto coloured = white ? std::vector<LevelNoise>()
                                : plan.level_noises(batch.correlations.slice(0, items.low));
    Job job{plan,
            {batch.laws + items.low, batch.laws + items.high},
            white ? plan.white_noises() : coloured,
            {}};
    job.sigma_map = item_window(batch.sigma_map, items);
    job.finishing = batch.finishing;
    // Gaps show on the way up, before anything is written.
    try {
      if (!job.sigma_map.view.data) return !sweeper.solve(job, 0, samples, result);
    } catch (const NotFinite&) {
    }
    if (count == 1) {
      job.weighted = true;
      const T zero = 0, nan = NAN;
      const auto everywhere = [&](const T& value) {
        return View::of(&value, samples.view.shape, Extents(samples.view.rank()));
      };
      if (job.laws[0].unit == 0) {
        // Gaps are filled in units of the noise, so lend it a level that the map then cancels.
        job.laws[0].unit = job.laws[0].least;
        job.sigma_map = {everywhere(zero), samples.origin};
      }
      if (sweeper.solve(job, 0, samples, result)) return 0;
      convert(everywhere(nan), result.view);
      return 1;
    }
  }
  Index empty = 0;
  for (Index item = items.low; item < items.high; ++item)
    empty += run_items(plan, batch, {item, item + 1}, sweeper);
  return empty;
}

template <class T>
Index run(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished) {
  const Index items = batch.samples.shape[0], size = plan.ladder().shape(0).product();
  const bool side_by_side =
      std::abs(batch.samples.stride[0]) < std::abs(batch.samples.stride.back());
  const bool in_lanes =
      items >= fewest_in_lanes && !batch.sigma_map.data && (size <= small_item || side_by_side);
  const Index group = !in_lanes ? 1 : size <= 64 ? 128 : size <= small_item ? 32 : 16;
  const Index groups = ceil_div(items, group);
  const auto members = [&](Index g) { return Range{g * group, std::min((g + 1) * group, items)}; };

  std::atomic<Index> empty = 0;
  if (groups < workers.threads() || size * group > medium_item) {
    Sweeper<T> sweeper(workers, finished);
    for (Index g = 0; g < groups; ++g) empty += run_items(plan, batch, members(g), sweeper);
    return empty;
  }
  std::deque<Workers> alone(workers.threads());
  std::deque<Sweeper<T>> sweepers;
  for (Workers& one : alone) sweepers.emplace_back(one, finished);
  workers.for_each(groups, [&](Index g, int thread) {
    empty += run_items(plan, batch, members(g), sweepers[thread]);
  });
  return empty;
}

}  // namespace

Index denoise(const Plan& plan, const Batch& batch, Workers& workers,
              std::atomic<Index>& finished) {
  return batch.single_precision ? run<float>(plan, batch, workers, finished)
                                : run<double>(plan, batch, workers, finished);
}

}  // namespace besovfit
