#include <deque>
#include <numeric>

#include "base/errors.hpp"
#include "denoise/run/groups.hpp"
#include "denoise/run/sweeps.hpp"

namespace besovfit {
namespace {

// Items this small go side by side in the vector lanes, which they could not fill alone.
constexpr Index small_item = 1 << 13;
// Items up to this size are shared out whole among the threads.
constexpr Index medium_item = 1 << 18;
constexpr Index fewest_in_lanes = 8;

// The items that are sorted into kinds together would fill this many groups.
constexpr Index sorted_groups = 16;

constexpr double missing = NAN;

View everywhere(const double& value, const Extents& shape) {
  return View::of(&value, shape.inserted(0, 1), Extents(shape.rank() + 1));
}

// The smaller the items, the more of them share the fixed cost of a job.
Index group_size(Index size) { return size <= 64 ? 128 : size <= small_item ? 32 : 16; }

// Takes items through the engine, on the threads that it is given.
template <class T>
class Runner {
 public:
  Runner(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished)
      : plan_(plan), batch_(batch), finished_(finished), sweeper_(workers, finished) {}

  void run_alone(Index item, bool may_be_plain = true) {
    const Window samples = item_window(batch_.samples, {item, item + 1}),
                 result = item_window(batch_.result, {item, item + 1});
    const auto solve = [&](bool weighted) {
      Job job(plan_, weighted);
      set_up(job, batch_, {&item, 1});
      job.profile = item_window(batch_.noise.profile, {item, item + 1});
      if (!sweeper_.solve(job, 0, samples, result)) write_missing(item);
    };
    // Gaps and wild samples show on the way up, before anything is written.
    try {
      if (may_be_plain && !batch_.noise.profile.data) return solve(false);
    } catch (const NotFinite&) {
    }
    solve(true);
  }

  void run_in_lanes(Range range) {
    const std::vector<ItemKind> kinds = kinds_of(plan_, batch_, range, samples_);
    const auto kind_of = [&](Index item) { return kinds[item - range.low]; };
    std::vector<Index> items(kinds.size());
    std::iota(items.begin(), items.end(), range.low);
    if (!std::ranges::is_sorted(kinds)) std::ranges::stable_sort(items, {}, kind_of);
    for (std::span<const Index> rest = items; !rest.empty();) {
      const ItemKind kind = kind_of(rest[0]);
      // A weighted group is one tile, as each of its items would be: see Sweeper::lay_planes.
      const Index most = std::min(group_size(size_),
                                  kind.is_weighted ? one_tile / size_ / width * width : one_tile);
      const Index alike = std::ranges::upper_bound(rest, kind, {}, kind_of) - rest.begin();
      const auto group = rest.first(std::clamp<Index>(most, 1, alike));
      rest = rest.subspan(group.size());
      if (kind.is_empty) {
        for (const Index item : group) write_missing(item);
      } else if (group.size() == 1 || !run_together(group, kind)) {
        for (const Index item : group) run_alone(item, !kind.is_weighted);
      }
    }
  }

 private:
  static constexpr Index width = lane_count<float>;

  // Calls visit(run, place) for each run of successive items, which begins at that place.
  template <class Visit>
  static void for_each_run(std::span<const Index> items, Visit&& visit) {
    for (std::size_t first = 0, last = 1; first < items.size(); first = last++) {
      while (last < items.size() && items[last] == items[last - 1] + 1) ++last;
      visit(Range{items[first], items[last - 1] + 1}, Index(first));
    }
  }
  // The part of a patch that a run of items takes from a place on, shaped as `item_window` is.
  static View part_of(const Patch<T>& patch, Range run, Index place) {
    const View all = patch.view();
    const Range lanes{place, place + run.high - run.low};
    const int last = all.rank() - 1;
    return run.high - run.low > 1 ? all.window(Box::whole(all.shape).with(last, lanes))
                                  : all.slice(last, place);
  }
  Window gathered(const View& array, std::span<const Index> items, Patch<T>& patch) const {
    if (!array.data) return {};
    const Extents& shape = plan_.ladder().shape(0);
    patch.reshape(Box::whole(shape.inserted(shape.rank(), Index(items.size()))));
    for_each_run(items, [&](Range run, Index place) {
      convert(item_window(array, run).view, part_of(patch, run, place));
    });
    return patch.window();
  }

  // False, with nothing written, if some item turns out to be of another kind.
  bool run_together(std::span<const Index> group, ItemKind kind) {
    const Index count = Index(group.size());
    std::vector<Index> items(group.begin(), group.end());
    if (kind.is_coloured) items.resize(round_up(count, width), group.back());
    const Range range{items.front(), items.back() + 1};
    const bool is_run = range.high - range.low == count && Index(items.size()) == count;
    Job job(plan_, kind.is_weighted);
    set_up(job, batch_, items);
    const View& profile = batch_.noise.profile;
    job.profile = is_run ? item_window(profile, range) : gathered(profile, items, profile_);
    const Window samples =
        is_run ? item_window(batch_.samples, range) : gathered(batch_.samples, items, samples_);
    if (!is_run) result_.reshape(samples.box());
    job.counted_items = count;
    try {
      if (!sweeper_.solve(job, 0, samples,
                          is_run ? item_window(batch_.result, range) : result_.window()))
        return false;
    } catch (const NotFinite&) {
      return false;
    }
    if (is_run) return true;
    for_each_run(group, [&](Range run, Index place) {
      convert(part_of(result_, run, place), item_window(batch_.result, run).view);
    });
    return true;
  }

  void write_missing(Index item) {
    convert(everywhere(missing, plan_.ladder().shape(0)),
            item_window(batch_.result, {item, item + 1}).view);
    finished_ += size_;
  }

  const Plan& plan_;
  const Batch& batch_;
  std::atomic<Index>& finished_;
  const Index size_ = plan_.ladder().shape(0).product();
  Sweeper<T> sweeper_;
  Patch<T> samples_, profile_, result_;  // of items that do not follow each other
};

template <class T>
double run_block(const Plan& plan, const Batch& batch, const BlockStep& step, Workers& workers) {
  std::atomic<Index> finished = 0;
  Sweeper<T> sweeper(workers, finished);
  Job job(plan, step.weighted);
  set_up(job, batch, std::array<Index, 1>{0});
  job.profile = item_window(batch.noise.profile, {0, 1});
  if (batch.noise.profile.data) job.profile.origin = step.sweep.samples.origin;
  job.datums = {step.datum};
  job.has_unusual = true;  // another task went up
  switch (step.kind) {
    case BlockStep::Kind::coarsen:
      sweeper.coarsen(job, step.sweep, step.target.box(), step.target);
      break;
    case BlockStep::Kind::finish:
      sweeper.finish(job, step.sweep, step.target.box(), step.target);
      break;
    case BlockStep::Kind::solve:
      if (!sweeper.solve(job, step.sweep.fine, step.sweep.samples, step.target)) return NAN;
  }
  return job.datums[0];
}

template <class T>
void run(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished) {
  const Index items = batch.samples.shape[0], size = plan.ladder().shape(0).product();
  const bool side_by_side =
      std::abs(batch.samples.stride[0]) < std::abs(batch.samples.stride.back());
  const bool in_lanes = items >= fewest_in_lanes && (size <= small_item || side_by_side);
  const Index group = in_lanes ? group_size(size) : 1, groups = ceil_div(items, group);
  const bool shares_groups = groups >= workers.threads() && size * group <= medium_item;
  // Each thread gets a few tasks, so that none is left with a long one.
  const Index step =
      group * (in_lanes && shares_groups
                   ? std::clamp<Index>(groups / (4 * workers.threads()), 1, sorted_groups)
                   : 1);
  const auto take = [&](Runner<T>& runner, Index task) {
    if (!in_lanes) return runner.run_alone(task);
    runner.run_in_lanes({task * step, std::min((task + 1) * step, items)});
  };
  if (!shares_groups) {
    Runner<T> runner(plan, batch, workers, finished);
    for (Index task = 0; task < groups; ++task) take(runner, task);
    return;
  }
  std::deque<Workers> alone(workers.threads());
  std::deque<Runner<T>> runners;
  for (Workers& one : alone) runners.emplace_back(plan, batch, one, finished);
  workers.for_each(ceil_div(items, step),
                   [&](Index task, int thread) { take(runners[thread], task); });
}

}  // namespace

bool has_kernels_for(const Extents& leaf) {
  std::vector<Index> sides(leaf.begin(), leaf.end());
  std::erase(sides, 1);
  const auto matches = [&]<int... A, int... B>(LeafTransform<A...>, LeafTransform<B...>) {
    return sides == std::vector<Index>{A..., B...};
  };
  return with_leaf_transforms(leaf, matches);
}

double denoise_block(const Plan& plan, const Batch& batch, const BlockStep& step,
                     Workers& workers) {
  return batch.single_precision ? run_block<float>(plan, batch, step, workers)
                                : run_block<double>(plan, batch, step, workers);
}

void denoise(const Plan& plan, const Batch& batch, Workers& workers, std::atomic<Index>& finished) {
  return batch.single_precision ? run<float>(plan, batch, workers, finished)
                                : run<double>(plan, batch, workers, finished);
}

}  // namespace besovfit
