#include "denoise/run/coarsen.hpp"

#include "base/errors.hpp"

namespace besovfit {

// For a job that is not weighted, which can keep unusual samples but cannot leave any out.
template <class T>
void Coarsener<T>::look_over(const Job& job, const Box& box) {
  kept_.assign(job);
  if (!anywhere(fine_, box, kept_.usual().outside())) return;
  job.has_unusual = true;
  tame_.assign_tame(job);
  if (anywhere(fine_, box, tame_.outside())) throw NotFinite();
}

// The samples left over at the array's ends belong to no cell. They may be all that was observed
// there, or anywhere, so an empty cell at the border takes those beside it. Both patches hold sums.
template <class T>
void Coarsener<T>::adopt_leftovers(const Rung& rung, Patch<T>& coarse) {
  const Box cells = reach(rung.means, coarse.box);
  const auto is_empty = [](Index, Lanes<T> precision) { return precision == 0; };
  if (cells.size == fine_.box.size ||
      !anywhere(coarse, coarse.box, is_empty, sample_layer::precision))
    return;
  const int axes = rung.shape.rank(), last = cells.rank() - 1;
  const T share = 1 / T(rung.factors.product());
  spare_.load(coarse.window().layer(sample_layer::precision),
              coarse.box);  // the precisions before any is adopted
  const auto adopt = [&](const Extents& position, Index from) {
    Extents cell = position, beyond(axes);
    for (int a = 0; a < axes; ++a) {
      const Index nominal = (position[a] - rung.skips[a]) >> log2_of(rung.factors[a]);
      cell[a] = std::clamp<Index>(nominal, 0, rung.coarse_shape[a] - 1),
      beyond[a] = nominal - cell[a];
    }
    const Index to = coarse.offset(cell);
    if (spare_.layer()[to] > 0) return;
    for (int k = 0; k < sample_layer::count(axes); ++k) {
      const int a = k - sample_layer::offset(0);
      const T moved = a < 0 ? 0 : T(beyond[a]) * fine_.layer(sample_layer::precision)[from];
      coarse.layer(k)[to] += share * (fine_.layer(k)[from] + moved);
    }
  };
  Box rest = fine_.box;
  for (int a = 0; a < axes; rest.set(a, cells[a]), ++a) {
    for (const Range end : {Range{rest.begin[a], cells.begin[a]}, {cells.end(a), rest.end(a)}}) {
      const Box slab = rest.with(a, end);
      if (slab.size.product() == 0) continue;
      for_each_row(slab, [&](Extents position) {
        for (Index from = fine_.offset(position); position.back() < slab.end(last);
             ++position.back(), ++from)
          if (fine_.layer(sample_layer::precision)[from] > 0) adopt(position, from);
      });
    }
  }
}

// Multiplies the values and the offsets by the precision, so that their means over a cell are
// weighted. The offsets are then from the centres of the next level's cells.
template <class T>
void Coarsener<T>::to_sums(const Ladder& ladder, int level, const Box& region) {
  using V = Lanes<T>;
  const Rung& rung = ladder[level];
  const int axes = ladder.axes(), last = region.rank() - 1;
  // The offset of a sample's centre from its cell's, in cells.
  const auto within = [&](int a, Index i) {
    const Index factor = rung.factors[a], past = i - rung.skips[a];
    const T even = (T(past & (factor - 1)) + T(0.5)) / T(factor) - T(0.5);
    if (!rung.cells[a] || factor == 1) return even;
    const Index cell = std::clamp<Index>(past >> log2_of(factor), 0, rung.coarse_shape[a] - 1);
    return even +
           T(rung.displacement(a, i) / double(factor) - ladder[level + 1].displacement(a, cell));
  };
  // Along an even row they repeat after a cell, of at most 4 samples. A row of items has none.
  const bool is_uneven = last < axes && rung.cells[last];
  const Index period = is_uneven ? region.size.back() : 4, wrap = is_uneven ? -1 : 3;
  T* const along = offsets_.reserve(period + lane_count<T>);
  for (Index x = 0; last < axes && x < period + lane_count<T>; ++x)
    along[x] = within(last, region.begin.back() + x % period);
  for_each_row(region, [&](const Extents& position) {
    const Index row = fine_.offset(position);
    for (int k = 0; k < sample_layer::count(axes); ++k) {
      if (k == sample_layer::precision) continue;
      const int a = k - sample_layer::offset(0);
      const T shrink = a < 0 ? 1 : 1 / T(rung.factors[a]),
              start = a >= 0 ? within(a, position[a]) : 0;
      T* const values = fine_.layer(k) + row;
      for (Index x = 0; x < region.size.back(); x += lane_count<T>) {
        const V centre = a == last ? load(along + (x & wrap)) : broadcast(start);
        store(values + x, (load(values + x) * shrink + centre) *
                              load(fine_.layer(sample_layer::precision) + row + x));
      }
    }
  });
}

template <class T>
void Coarsener<T>::run(const Job& job, int level, const Window& samples, const Box& box,
                       Patch<T>& coarse, bool check) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  const Box region = rung.covered_by(box);
  if (!job.weighted) {
    if (!fine_.borrow(samples, region, 4 * lane_count<T>)) fine_.load(samples, region);
    apply(rung.means, ascending_axes(axes), fine_, box, coarse, spare_);
    if (check) look_over(job, region);
    return;
  }

  precisions_.load(job, level, samples, region, true, fine_, check);
  to_sums(job.plan.ladder(), level, region);
  apply(rung.means, ascending_axes(axes), fine_, box, coarse, spare_);
  adopt_leftovers(rung, coarse);
  for (Index i = 0; i < coarse.layer_stride; i += lane_count<T>) {
    const V precision = load(coarse.layer(sample_layer::precision) + i);
    for (int k = 0; k < sample_layer::count(axes); ++k)
      if (k != sample_layer::precision)
        store(coarse.layer(k) + i, precision > 0 ? load(coarse.layer(k) + i) / precision : 0);
  }
}

template class Coarsener<float>;
template class Coarsener<double>;

}  // namespace besovfit
