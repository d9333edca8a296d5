#include "denoise/run/sweeps.hpp"

#include <cstdlib>

#include "base/thread_memory.hpp"

namespace besovfit {
namespace {

// A thread keeps the working memory of jobs up to this size for its next call, since allocating
// it is much of their cost.
constexpr Index remembered_job = 1 << 21;

// Planes that are copied together from an array that lies across them: a cache line of floats.
constexpr Index crosswise_slab = 16;

// Cuts the axes from `first` on, the longest for its cost first, until they hold at most `limit`.
Extents cut(const Extents& size, const Extents& halos, int first, Index limit) {
  Extents parts(size.rank(), 1), tile = size;
  for (;;) {
    Index volume = 1;
    int best = -1;
    const auto ease = [&](int a) { return double(tile[a]) / (double(halos[a]) + 0.5); };
    for (int a = first; a < size.rank(); ++a) {
      volume *= tile[a] + 2 * halos[a];
      // Below four halos, a cut costs more work than the cache saves.
      if (tile[a] >= std::max<Index>(2, 8 * halos[a]) && (best < 0 || ease(a) > ease(best)))
        best = a;
    }
    if (volume <= limit || best < 0) return tile;
    parts[best] += ceil_div(parts[best], 16);
    tile[best] = ceil_div(size[best], parts[best]);
  }
}

// For work that goes plane by plane, and reads `halos` beyond each tile.
Tiling streaming_tiles(const Job& job, const Box& box, Extents halos, bool held_whole,
                       int threads) {
  // Samples in a plane, for 1, 2 and more axes. Long rows save more, in halos and waiting for
  // memory, than they lose by leaving the second-level cache; so rows are also cut last.
  constexpr Index plane_limits[] = {32768, 4400, 60000};
  const int smoothed = int(
      std::count_if(job.plan.leaf().begin(), job.plan.leaf().end(), [](Index n) { return n > 1; }));
  // A cut across the rows also wastes about two vectors of each, and items in lanes are never cut.
  halos.back() = std::max<Index>(halos.back() + 30, job.in_lanes() ? box.size.back() : 0);
  Extents tile =
      cut(box.size, halos, 1, plane_limits[std::min(smoothed, 3) - 1] * (job.in_lanes() ? 2 : 1));

  // Along the first axis: long, but short enough for what is held whole, and even for the threads.
  const Index volume = held_whole ? 1 << 18 : smoothed == 2 ? 1 << 20 : 1 << 21;
  const Index longest =
      std::max(volume / tile.product(1, tile.rank()), (held_whole ? 8 : 16) * halos[0] + 1);
  const Index across = Tiling(box, tile).count();
  Index parts = ceil_div(box.size[0], longest);
  const bool worth_sharing = box.size.product() > one_tile;
  while (worth_sharing && parts * across % threads && parts * across < 8 * threads &&
         box.size[0] / (parts + 1) > 3 * halos[0])
    ++parts;
  return {box, tile.with(0, ceil_div(box.size[0], parts))};
}

Tiling finishing_tiles(const Job& job, int level, const Box& box, int threads) {
  Extents halos(box.rank());
  for (int a = 0; a < box.rank(); ++a) halos[a] = job.plan.halo(level, a);
  return streaming_tiles(job, box, halos, job.plan.ladder().differentiates(), threads);
}

// Whether neighbouring planes are closer in memory than neighbours within one.
bool lies_across_planes(const View& view) {
  for (int a = 2; a < view.rank(); ++a)
    if (view.shape[a] > 1 && std::abs(view.stride[a]) <= std::abs(view.stride[1])) return false;
  return view.shape[1] > 1;
}

template <class T>
void scale_and_clip(const Patch<T>& patch, const Box& box, const Finishing& finishing) {
  for_each_row(box, [&](const Extents& position) {
    finishing.apply(patch.layer() + patch.offset(position), box.size.back());
  });
}

// Splits off the parts of `box` within `margin` of a face that other tiles, or the mirror after
// the last plane, read across. What is left of the box is returned.
template <class T>
Box peel(Box box, const Box& whole, const Extents& margin, std::vector<Patch<T>>& shells) {
  for (int a = 0; a < box.rank(); ++a) {
    const Index low =
        std::min(box.end(a), box.begin[a] + (box.begin[a] > whole.begin[a] ? margin[a] : 0));
    const Index high =
        std::max(low, box.end(a) - (box.end(a) < whole.end(a) || a == 0 ? margin[a] : 0));
    for (const Range range : {Range{box.begin[a], low}, Range{high, box.end(a)}})
      if (box.with(a, range).size.product() > 0) shells.emplace_back().reshape(box.with(a, range));
    box.set(a, {low, high});
  }
  return box;
}

}  // namespace

template <class T>
Sweeper<T>::Sweeper(Workers& workers, std::atomic<Index>& finished)
    : workers_(workers), finished_(finished), memory_(std::move(spare_memory())) {
  if (int(memory_.tile_workers.size()) < workers.threads())
    memory_.tile_workers.resize(workers.threads());
}

template <class T>
Sweeper<T>::~Sweeper() {
  if (largest_job_ <= remembered_job) spare_memory() = std::move(memory_);
}

template <class T>
typename Sweeper<T>::Memory& Sweeper<T>::spare_memory() {
  return of_this_thread<Memory>([] {});
}

template <class T>
void Sweeper<T>::coarsen(const Job& job, const Sweep& sweep, const Box& box, const Window& target) {
  const Ladder& ladder = job.plan.ladder();
  const Index shrink = ladder.shape(sweep.fine).product() / ladder.shape(sweep.coarse).product();
  // Rows stay whole where they can, unless the array lies the other way.
  Extents tile = box.size;
  const Index limit = std::max<Index>(one_tile / shrink, 64);
  // Then a tile is eight planes deep, to use more of each cache line that it reads.
  const Index keep = lies_across_planes(sweep.samples.view) ? 8 : 1;
  for (int a = 0; a < box.rank() && tile.product() > limit * keep; ++a)
    tile[a] =
        std::min(tile[a], std::max(a == 0 ? keep : 1, tile[a] * limit * keep / tile.product()));
  const Tiling tiles(box, sweep.warm ? box.size : tile);
  std::vector<SpikeList> spikes(workers_.threads());
  workers_.for_each(tiles.count(), [&](Index index, int thread) {
    convert(memory_.tile_workers[thread].coarsen(job, sweep, tiles[index], spikes[thread]).view(),
            target[tiles[index]]);
  });
  if (sweep.fine > 0) return;
  for (const SpikeList& some : spikes) job.spikes.add(some);
  job.spikes.complete();
}

template <class T>
void Sweeper<T>::find_spots(const Job& job, const Sweep& sweep, const Box& box) {
  const SpotRule& rule = job.plan.spot_rule();
  // The search is cheap, so an idle thread costs more than a margin does, which counts by half.
  Extents halos(box.rank());
  for (const int a : rule.axes) halos[a] = rule.margin / 2;
  const Tiling tiles = streaming_tiles(job, rule.centres(box), halos, false, workers_.threads());
  const Index slab_depth = lies_across_planes(sweep.samples.view) ? crosswise_slab : 1;
  std::vector<std::vector<Spot>> found(tiles.count());
  workers_.for_each(tiles.count(), [&](Index index, int thread) {
    found[index] = memory_.tile_workers[thread].spot_finder().find(
        job, sweep.samples, sweep.coarse_result, tiles[index], slab_depth);
  });
  std::vector<Spot> all;
  for (std::vector<Spot>& spots : found) std::ranges::move(spots, std::back_inserter(all));
  job.spots = {rule, std::move(all)};
}

template <class T>
void Sweeper<T>::finish(const Job& job, const Sweep& sweep, const Box& box, const Window& target) {
  if (!sweep.warm && job.seeks_spots(sweep.fine)) find_spots(job, sweep, box);
  const Tiling tiles = sweep.warm ? Tiling(box, box.size)
                                  : finishing_tiles(job, sweep.fine, box, workers_.threads());
  const bool across = lies_across_planes(sweep.samples.view) || lies_across_planes(target.view);
  const bool clips = sweep.fine == 0 && job.finishing.changes_values();

  // In place, what other tiles still read is held back until all are done.
  const bool in_place = sweep.samples.view.data == target.view.data;
  std::vector<std::vector<Patch<T>>> shells(in_place ? tiles.count() : 0);
  Extents margin(box.rank());
  for (int a = 0; a < box.rank(); ++a) margin[a] = job.plan.halo(sweep.fine, a);
  for (Index index = 0; index < Index(shells.size()); ++index) {
    const Box tile = tiles[index],
              read = job.plan.read_for_spikes(sweep.fine,
                                              job.plan.reach(sweep.fine, sweep.coarse, tile).first);
    for (int a = 0; a < box.rank(); ++a)
      margin[a] = std::max({margin[a], tile.begin[a] - read.begin[a], read.end(a) - tile.end(a)});
  }

  workers_.for_each(tiles.count(), [&](Index index, int thread) {
    const Box tile = tiles[index], free = in_place ? peel(tile, box, margin, shells[index]) : tile;
    const auto take = [&](const Patch<T>& part, const Box& done) {
      if (clips) scale_and_clip(part, done, job.finishing);
      const auto write = [&](const Window& to, const Box& region) {
        const Box common = done.overlap(region);
        if (common.size.product() > 0) convert(part.window()[common], to[common]);
      };
      write(target, free);
      for (std::size_t s = 0; in_place && s < shells[index].size(); ++s)
        write(shells[index][s].window(), shells[index][s].box);
    };
    [[maybe_unused]] const FlushSubnormals flush;
    memory_.tile_workers[thread].finish(job, sweep, tile, across ? crosswise_slab : 1,
                                        {take, clips || in_place ? Window{} : target});
    if (sweep.fine == 0) finished_ += tile.size.product(0, job.plan.axes()) * job.counted_items;
  });
  workers_.for_each(Index(shells.size()), [&](Index index, int) {
    for (const Patch<T>& shell : shells[index]) convert(shell.view(), target[shell.box]);
  });
}

// A few observed samples may share one cell of the top level, which then shows no slope. The plane
// comes from the coarsest level that tells them apart.
template <class T>
bool Sweeper<T>::lay_planes(Job& job, const Sweep& sweep, Levels levels, Patch<T>& top) const {
  const Ladder& ladder = job.plan.ladder();
  for (int level = sweep.fine + 1; sweep.warm && level < ladder.copy_level(); ++level)
    levels.emplace_back(level, memory_.tile_workers[0].coarsened(level));
  const Constants& constants = job.plan.constants();
  const Patch<T>& coarsest = memory_.stored[ladder.copy_level()].samples;
  std::vector<Plane> planes;
  planes.reserve(job.items());
  for (Index item = 0; item < job.items(); ++item)
    if (planes.emplace_back(ladder, constants, ladder.copy_level() - 1, coarsest, item).is_empty())
      return false;
  for (; !levels.empty() && !std::ranges::all_of(planes, &Plane::is_resolved); levels.pop_back()) {
    const auto& [level, window] = levels.back();
    if (level == ladder.copy_level() - 1) continue;  // of which the top is a copy
    Patch<T> samples;
    Precisions<T>().load(job, level, window, Box::whole(job.shape(level)), true, samples);
    for (Index item = 0; item < job.items(); ++item)
      if (!planes[item].is_resolved())
        planes[item] = Plane(ladder, constants, level, samples, item);
  }
  top.reshape(coarsest.box);
  job.datums.clear();
  for (Index item = 0; item < job.items(); ++item)
    planes[item].write(top, item), job.datums.push_back(planes[item].typical());
  return true;
}

template <class T>
bool Sweeper<T>::solve(Job& job, int level, const Window& samples, const Window& target) {
  Levels finer;
  return solve(job, level, samples, target, finer);
}

template <class T>
bool Sweeper<T>::solve(Job& job, int level, const Window& samples, const Window& target,
                       Levels& finer) {
  const Ladder& ladder = job.plan.ladder();
  const Index size = job.shape(level).product();
  largest_job_ = std::max(largest_job_, size);
  const int coarse = size <= one_tile ? ladder.copy_level() : ladder.next_stored(level);
  memory_.stored.resize(std::max<std::size_t>(memory_.stored.size(), ladder.copy_level() + 1));

  HeldLevel<T>& next = memory_.stored[coarse];
  const Box whole = Box::whole(job.shape(coarse));
  next.samples.reshape(whole, sample_layers(job, coarse));
  Sweep sweep{level, coarse, samples, next.samples.window(), {}};
  sweep.warm = size <= one_tile;
  // A small level is converted once, where a large one is on both ways.
  if (Patch<T>& copy = memory_.converted;
      sweep.warm && level == 0 && !copy.borrow(samples, Box::whole(job.shape(0)))) {
    copy.load(samples, Box::whole(job.shape(0)));
    sweep.samples = copy.window();
  }
  coarsen(job, sweep, whole, sweep.coarse_samples);
  if (job.weighted && size <= (level > 0 ? largest_whole_level : one_tile))
    finer.emplace_back(level, level > 0 ? sweep.samples : memory_.tile_workers[0].coarsened(0));
  if (coarse < ladder.copy_level()) {
    next.result.reshape(whole, result_layers(job, coarse));
    if (!solve(job, coarse, sweep.coarse_samples, next.result.window(), finer)) return false;
  } else if (job.weighted) {
    if (!lay_planes(job, sweep, std::move(finer), next.result)) return false;
  } else {
    next.result.load(sweep.coarse_samples, whole);
    job.datums = typical_values(job, next.result);
  }
  sweep.coarse_result = next.result.window();
  finish(job, sweep, Box::whole(job.shape(level)), target);
  return true;
}

template class Sweeper<float>;
template class Sweeper<double>;

}  // namespace besovfit
