#include <deque>

#include "base/errors.hpp"
#include "denoise/run/sweeps.hpp"
#include "passes/field.hpp"

namespace besovfit {
namespace {

// Items this small go side by side in the vector lanes, which they could not fill alone.
constexpr Index small_item = 1 << 13;
// Items up to this size are shared out whole among the threads.
constexpr Index medium_item = 1 << 18;
constexpr Index fewest_in_lanes = 8;

Window item_window(const View& view, Range items) {
  if (!view.data) return {};
  View part = view.slice(0, items.low);
  if (items.high - items.low > 1) {
    part.stride = part.stride.inserted(part.rank(), view.stride[0]);
    part.shape = part.shape.inserted(part.rank(), items.high - items.low);
  }
  return {part.expanded(0), Extents(part.rank())};
}

constexpr double missing = NAN;

View everywhere(const double& value, const Extents& shape) {
  return View::of(&value, shape.inserted(0, 1), Extents(shape.rank() + 1));
}

bool is_white(const Batch& batch, Index item) {
  if (!batch.noise.correlation.data) return true;
  const View lags = batch.noise.correlation.slice(0, item);
  Index nonzero = 0;
  for_each_row(lags.shape, [&](const Extents& position) {
    const char* const row = lags.data + position.dot(lags.stride);
    for (Index k = 0; k < lags.shape.back(); ++k)
      nonzero += *reinterpret_cast<const double*>(row + k * lags.stride.back()) != 0;
  });
  return nonzero <= 1;
}

// A job, together with the tables of correlated noise that it refers to.
class OwnedJob {
 public:
  OwnedJob(const Plan& plan, const Batch& batch, Range items, bool weighted)
      : coloured_(is_white(batch, items.low)
                      ? std::vector<LevelNoise>()
                      : plan.level_noises(batch.noise.correlation.slice(0, items.low))),
        job{weighted ? plan.weighted() : plan,
            {},
            coloured_.empty() ? plan.white_noises() : coloured_,
            {},
            weighted,
            item_window(batch.noise.profile, items),
            batch.finishing} {
    add_laws(batch, items);
    if (!coloured_.empty()) job.correlation = batch.noise.correlation.slice(0, items.low);
    for (const NoiseLaw& law : job.laws) job.limits.push_back(law.range.limits(law.unit));
    if (!weighted || job.laws[0].unit > 0) return;
    // Gaps are filled in units of the noise, so lend it a negligible level.
    job.laws[0].unit = batch.magnitudes[items.low].negligible;
    job.noiseless = true;
  }

 private:
  void add_laws(const Batch& batch, Range items) {
    const View& field = batch.noise.field;
    std::vector<double> factors;
    job.laws.reserve(items.high - items.low);
    for (Index item = items.low; item < items.high; ++item) {
      if (field.data) factors.push_back(typical_factor(field.slice(0, item)));
      job.laws.emplace_back(batch.noise, item, batch.magnitudes[item], batch.strength,
                            field.data ? factors.back() : 1);
    }
    if (field.data)
      load_knots(field.window(Box::whole(field.shape).with(0, items)), factors, job.knots);
  }

  const std::vector<LevelNoise> coloured_;

 public:
  Job job;
};

template <class T>
void run_items(const Plan& plan, const Batch& batch, Range items, Sweeper<T>& sweeper) {
  // An item with correlated noise goes by itself, and those before and after it together.
  for (Index item = items.low; item < items.high && items.high - items.low > 1; ++item) {
    if (is_white(batch, item)) continue;
    for (const Range part : {Range{items.low, item}, {item, item + 1}, {item + 1, items.high}})
      if (part.low < part.high) run_items(plan, batch, part, sweeper);
    return;
  }
  const bool together = !batch.noise.profile.data;
  const Window samples = item_window(batch.samples, items),
               result = item_window(batch.result, items);
  const auto solve = [&](bool weighted) {
    OwnedJob owned(plan, batch, items, weighted);
    if (!sweeper.solve(owned.job, 0, samples, result))
      convert(everywhere(missing, plan.ladder().shape(0)), result.view);
  };
  // Gaps and wild samples show on the way up, before anything is written.
  try {
    if (together) return solve(false);
  } catch (const NotFinite&) {
  }
  if (items.high - items.low == 1) return solve(true);
  for (Index item = items.low; item < items.high; ++item)
    run_items(plan, batch, {item, item + 1}, sweeper);
}

template <class T>
double run_block(const Plan& plan, const Batch& batch, const BlockStep& step, Workers& workers) {
  std::atomic<Index> finished = 0;
  Sweeper<T> sweeper(workers, finished);
  OwnedJob owned(plan, batch, {0, 1}, step.weighted);
  Job& job = owned.job;
  if (batch.noise.profile.data) job.profile.origin = step.sweep.samples.origin;
  job.datums = {step.datum};
  job.has_unusual = job.has_spikes = true;  // another task went up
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
  const bool in_lanes =
      items >= fewest_in_lanes && !batch.noise.profile.data && (size <= small_item || side_by_side);
  // The smaller the items, the more of them share the fixed cost of a job.
  const Index group = !in_lanes ? 1 : size <= 64 ? 128 : size <= small_item ? 32 : 16;
  const Index groups = ceil_div(items, group);
  const auto members = [&](Index g) { return Range{g * group, std::min((g + 1) * group, items)}; };

  if (groups < workers.threads() || size * group > medium_item) {
    Sweeper<T> sweeper(workers, finished);
    for (Index g = 0; g < groups; ++g) run_items(plan, batch, members(g), sweeper);
    return;
  }
  std::deque<Workers> alone(workers.threads());
  std::deque<Sweeper<T>> sweepers;
  for (Workers& one : alone) sweepers.emplace_back(one, finished);
  workers.for_each(
      groups, [&](Index g, int thread) { run_items(plan, batch, members(g), sweepers[thread]); });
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
