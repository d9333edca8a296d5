#include "denoise/weights.hpp"

#include "base/errors.hpp"

namespace besovfit {
namespace {

// A sample without noise has this precision, which single precision can still square.
constexpr double most_precision = 1e10;
// However noisy a sample is, it was observed.
constexpr double least_precision = 1e-10;
// A sample is trusted less once its variance is this many times its surroundings'.
constexpr double tolerated_variance = 3;
// A parent that misses a cell by this many standard deviations may be ringing.
constexpr double ringing_miss = 100;
// However noisy a sample is, a difference from its parent beyond this square, in units of its own
// noise, is signal: noise reaches it once in 16,000 samples. At the farthest move it is all
// trusted.
constexpr double noisy_square = 16;
// An imputed sample has about this share of its neighbours' variance.
constexpr double imputed_variance = 0.35;

// Whether is_bad(x, values) is true anywhere in `box`, where x counts along a row.
template <class T, class IsBad>
bool anywhere(const Patch<T>& patch, const Box& box, IsBad is_bad, Index layer = 0) {
  using V = Lanes<T>;
  const T* const corner = patch.layer(layer) + patch.offset(box.begin);
  const Index length = box.size.back(), whole = length - length % lane_count<T>;
  const V one = broadcast(T(1));
  V found{};
  for_each_run(box.size, patch.stride, patch.stride, [&](Index row, Index) BESOVFIT_INLINE_LAMBDA {
    V own{};
    for (Index x = 0; x < whole; x += lane_count<T>)
      own = is_bad(x, load(corner + row + x)) ? one : own;
    if (whole < length) {
      const V last = is_bad(whole, load(corner + row + whole)) ? one : own;
      own = lane_numbers<T>() < T(length - whole) ? last : own;
    }
    found = larger(found, own);
  });
  return lane_sum(found) != 0;
}

// Gives the samples of level 0 in `patch` their precision, and zero for gaps and wild samples.
template <class T>
void weigh(const Job& job, Patch<T>& patch, Patch<T>& sigma) {
  if (job.sigma_map.view.data) sigma.load(job.sigma_map, patch.box);
  const T scale = T(1 / job.laws[0].unit), low = T(job.limits[0].tame[0]),
          high = T(job.limits[0].tame[1]);
  for (Index i = 0; i < patch.layer_stride; i += lane_count<T>) {
    Lanes<T> value = load(patch.layer(0) + i), precision = broadcast(T(1));
    if (job.sigma_map.view.data) {
      const Lanes<T> relative = load(sigma.layer() + i) * scale;
      precision = larger(smaller(1 / (relative * relative), broadcast(T(most_precision))),
                         broadcast(T(least_precision)));
    }
    const auto observed = (value >= low) & (value <= high);
    store(patch.layer(0) + i, observed ? value : 0);
    store(patch.layer(1) + i, observed ? precision : 0);
  }
  std::fill(patch.layer(2), patch.layer(patch.layers), T(0));
}

}  // namespace

template <class T>
void load_weighted(const Job& job, int level, const Window& samples, const Box& box, bool offsets,
                   Patch<T>& patch, Patch<T>& sigma, bool check) {
  if (level > 0) return patch.load(samples, box);
  patch.reshape(box, offsets ? sample_layers(job, 1) : 2);
  convert(samples[box], patch.window().layer(0)[box]);
  const auto is_infinite = [](Index, Lanes<T> value) BESOVFIT_INLINE_LAMBDA {
    return (value == T(INFINITY)) | (value == T(-INFINITY));
  };
  if (check && anywhere(patch, box, is_infinite)) throw NotFinite();
  weigh(job, patch, sigma);
}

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
  if (cells.size == fine_.box.size || !anywhere(coarse, coarse.box, is_empty, 1)) return;
  const int axes = cells.rank();
  const T share = 1 / T(rung.factors.product());
  spare_.load(coarse.window().layer(1), coarse.box);  // the precisions before any is adopted
  const auto adopt = [&](const Extents& position, Index from) {
    Extents cell(axes), beyond(axes);
    for (int a = 0; a < axes; ++a) {
      const Index own = (position[a] - rung.skips[a]) >> (rung.factors[a] / 2);
      cell[a] = std::clamp<Index>(own, 0, rung.coarse_shape[a] - 1), beyond[a] = own - cell[a];
    }
    const Index to = coarse.offset(cell);
    if (spare_.layer()[to] > 0) return;
    for (int k = 0; k < 2 + axes; ++k) {
      const T moved = k < 2 ? 0 : T(beyond[k - 2]) * fine_.layer(1)[from];
      coarse.layer(k)[to] += share * (fine_.layer(k)[from] + moved);
    }
  };
  Box rest = fine_.box;
  for (int a = 0; a < axes; rest.set(a, cells[a]), ++a) {
    for (const Range end : {Range{rest.begin[a], cells.begin[a]}, {cells.end(a), rest.end(a)}}) {
      const Box slab = rest.with(a, end);
      if (slab.size.product() == 0) continue;
      for_each_row(slab, [&](Extents position) {
        for (Index from = fine_.offset(position); position.back() < slab.end(axes - 1);
             ++position.back(), ++from)
          if (fine_.layer(1)[from] > 0) adopt(position, from);
      });
    }
  }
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

  load_weighted(job, level, samples, region, true, fine_, sigma_, check);
  // The offset of a sample's centre from its cell's, in cells.
  const auto within = [&](int a, Index i) {
    return (T((i - rung.skips[a]) & (rung.factors[a] - 1)) + T(0.5)) / T(rung.factors[a]) - T(0.5);
  };
  T along[lane_count<T> + 4];
  for (int x = 0; x < lane_count<T> + 4; ++x) along[x] = within(axes - 1, region.begin.back() + x);
  for_each_row(region, [&](const Extents& position) {
    const Index row = fine_.offset(position);
    for (int k = 0; k < 2 + axes; k += k == 0 ? 2 : 1) {
      const int a = k - 2;
      const T shrink = k ? 1 / T(rung.factors[a]) : 1, start = k ? within(a, position[a]) : 0;
      T* const values = fine_.layer(k) + row;
      for (Index x = 0; x < region.size.back(); x += lane_count<T>) {
        const V centre = a == axes - 1 ? load(along + x % 4) : broadcast(start);
        store(values + x, (load(values + x) * shrink + centre) * load(fine_.layer(1) + row + x));
      }
    }
  });
  apply(rung.means, ascending_axes(axes), fine_, box, coarse, spare_);
  adopt_leftovers(rung, coarse);
  for (Index i = 0; i < coarse.layer_stride; i += lane_count<T>) {
    const V precision = load(coarse.layer(1) + i);
    for (int k = 0; k < 2 + axes; k += k == 0 ? 2 : 1)
      store(coarse.layer(k) + i, precision > 0 ? load(coarse.layer(k) + i) / precision : 0);
  }
}

// Moves each cell's mean from its weighted centre to the cell's own, along the parent's slope.
//
// Near a feature far above the noise the parent rings, and its slope would carry that ringing down
// through every level. So where the parent misses a cell by much more than both the noise and the
// move, the move is not made: it would mend little even if it were right.
template <class T>
void Weights<T>::centre(const Job& job, int level, const Patch<T>& parent) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  const Index size = fine_.layer_stride;
  T* const moves = fine_.layer(2);  // in place of the first offsets
  for (int a = 0; a < axes; ++a) {
    const bool slopes = rung.shape[a] > 1;
    if (slopes)
      apply(rung.gradient[a], prediction_axes(axes), parent, fine_.box, gradient_, spare_, 1);
    for (Index i = 0; i < size; i += lane_count<T>) {
      const V own = slopes ? load(fine_.layer(2 + a) + i) * load(gradient_.layer() + i) : V{};
      store(moves + i, a > 0 ? load(moves + i) + own : own);
    }
  }
  apply(rung.prediction, prediction_axes(axes), parent, fine_.box, around_, spare_, 1);
  const T noise = T(ringing_miss * job.unit(level, 0));
  for (Index i = 0; i < size; i += lane_count<T>) {
    const V value = load(fine_.layer(0) + i), move = load(moves + i);
    const V miss = value - load(around_.layer() + i);
    const V excess = larger(miss, -miss) / (larger(move, -move) + noise);
    store(fine_.layer(0) + i,
          excess < 3 ? value - move * smaller(3 - excess, broadcast(T(1))) : value);
  }
}

template <class T>
const Patch<T>& Weights<T>::prepare(const Job& job, int level, const Box& box,
                                    const Window& samples, const Window& coarse_samples,
                                    const Patch<T>& parent) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  load_weighted(job, level, samples, box, false, fine_, sigma_);
  const Index size = fine_.layer_stride;
  if (level > 0) centre(job, level, parent);
  // With gaps alone, every observed sample of level 0 is fully trusted.
  const bool uneven = level > 0 || job.sigma_map.view.data;
  if (uneven) {
    gradient_.load(coarse_samples.layer(1), reach(rung.nearest, box));
    apply(rung.nearest, prediction_axes(axes), gradient_, box, around_, spare_);
  }
  const bool has_map = job.sigma_map.view.data;
  if (has_map) apply(rung.prediction, prediction_axes(axes), parent, box, gradient_, spare_, 1);
  const T per_unit = T(1 / job.unit(level, 0));
  prepared_.reshape(box, 3);
  for (Index i = 0; i < size; i += lane_count<T>) {
    const V one = broadcast(T(1)), precision = load(fine_.layer(1) + i);
    const V around = uneven ? load(around_.layer() + i) : one;
    V trust =
        precision > 0 ? smaller(T(tolerated_variance) * precision / smaller(around, one), one) : 0;
    if (has_map) {
      const V miss = (load(fine_.layer(0) + i) - load(gradient_.layer() + i)) * per_unit;
      const V sure = (miss * miss * precision - T(noisy_square)) /
                     T(farthest_move * farthest_move - noisy_square);
      trust = precision > 0 ? larger(smaller(sure, one), trust) : 0;
    }
    store(prepared_.layer(0) + i, load(fine_.layer(0) + i));
    store(prepared_.layer(1) + i, trust);
    const V own = precision > 0 ? trust * trust / precision : 0;
    const V imputed = around > 0 ? (1 - trust) * T(imputed_variance) / larger(around, one) : 0;
    store(prepared_.layer(2) + i, own + imputed);
  }
  return prepared_;
}

// Replaces each vector of the result by mend(its offset in a patch of the box, samples, result).
template <class T>
template <class Mend>
void Weights<T>::restore(const Box& box, const Window& samples, const Patch<T>& result,
                         Mend&& mend) {
  around_.load(samples, box);
  for_each_row(box, [&](const Extents& position) {
    const Index row = around_.offset(position), length = box.size.back();
    T* const out = result.layer() + result.offset(position);
    for (Index x = 0; x < length; x += lane_count<T>) {
      const Lanes<T> before = load(out + x);
      const Lanes<T> value = mend(row + x, load(around_.layer() + row + x), before);
      store(out + x, lane_numbers<T>() < T(length - x) ? value : before);
    }
  });
}

// Whether a sigma map says that samples, however unusual, may be ordinary ones with their noise.
// An unknown range has no middle, and gives false.
template <class T>
auto Weights<T>::are_noise(const Job& job, Index at, Lanes<T> data) const {
  const Lanes<T> off = data - T(job.laws[0].range.low / 2 + job.laws[0].range.high / 2);
  const Lanes<T> sigma = job.sigma_map.view.data ? load(sigma_.layer() + at) : Lanes<T>{};
  return larger(off, -off) < sigma * T(farthest_move);
}

template <class T>
void Weights<T>::restore_estimate(const Job& job, const Box& box, const Window& samples,
                                  const Patch<T>& estimate) {
  using V = Lanes<T>;
  const bool has_map = job.sigma_map.view.data;
  if (has_map) sigma_.load(job.sigma_map, box);
  kept_.assign(job);
  restore(box, samples, estimate, [&, choose = kept_.chooser()](Index at, V data, V value) {
    // Next to the largest number of the type, a prediction may have overflowed.
    value = value * 0 == 0 ? value : data == data ? data : T(job.references[0]);
    const V filled = job.finishing.fill ? value : data;
    if (!has_map) return data == data ? choose(0, data, value) : filled;
    const V move = load(sigma_.layer() + at) * T(farthest_move);
    value = larger(data - move, smaller(data + move, value));
    return data != data ? filled : are_noise(job, at, data) ? value : choose(0, data, value);
  });
}

template <class T>
void Weights<T>::restore_wild(const Job& job, const Box& box, const Window& samples,
                              const Patch<T>& estimate) {
  const T low = T(job.limits[0].tame[0]), high = T(job.limits[0].tame[1]);
  if (job.sigma_map.view.data) sigma_.load(job.sigma_map, box);
  restore(box, samples, estimate, [&](Index at, Lanes<T> data, Lanes<T> value) {
    return ((data < low) | (data > high)) & ~are_noise(job, at, data) ? data : value;
  });
}

template <class T>
void Weights<T>::restore_gaps(const Box& box, const Window& samples, const Patch<T>& result) {
  restore(box, samples, result,
          [](Index, Lanes<T> data, Lanes<T> value) { return data == data ? value : data; });
}

template class Coarsener<float>;
template class Coarsener<double>;
template class Weights<float>;
template class Weights<double>;
template void load_weighted(const Job&, int, const Window&, const Box&, bool, Patch<float>&,
                            Patch<float>&, bool);
template void load_weighted(const Job&, int, const Window&, const Box&, bool, Patch<double>&,
                            Patch<double>&, bool);

}  // namespace besovfit
