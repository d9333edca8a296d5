#include "denoise/run/weights.hpp"

#include "base/errors.hpp"

namespace besovfit {
namespace {

// The standard deviation of each sample in a box of level 0.
template <class T>
void load_sigma(const Job& job, const Box& box, Patch<T>& sigma) {
  sigma.load(job.profile, box);
  const T factor = T(job.laws[0].sigma);
  for (Index i = 0; factor != 1 && i < sigma.layer_stride; ++i) sigma.layer()[i] *= factor;
}

// Gives the samples of level 0 in `patch` their precision, and zero for gaps and wild samples.
template <class T>
void weigh(const Job& job, Patch<T>& patch, Patch<T>& sigma) {
  if (job.profile.view.data) load_sigma(job, patch.box, sigma);
  const T scale = T(1 / job.laws[0].unit), low = T(job.limits[0].tame[0]),
          high = T(job.limits[0].tame[1]);
  const Constants& constants = job.plan.constants();
  const T most_precision = T(constants.most_precision),
          least_precision = T(constants.least_precision);
  for (Index i = 0; i < patch.layer_stride; i += lane_count<T>) {
    Lanes<T> value = load(patch.layer(sample_layer::value) + i), precision = broadcast(T(1));
    if (job.profile.view.data) {
      const Lanes<T> relative = load(sigma.layer() + i) * scale;
      precision = larger(smaller(1 / (relative * relative), broadcast(most_precision)),
                         broadcast(least_precision));
    }
    const auto observed = (value >= low) & (value <= high);
    store(patch.layer(sample_layer::value) + i, observed ? value : 0);
    store(patch.layer(sample_layer::precision) + i, observed ? precision : 0);
  }
  std::fill(patch.layer(sample_layer::offset(0)), patch.layer(patch.layers), T(0));
}

}  // namespace

template <class T>
void load_weighted(const Job& job, int level, const Window& samples, const Box& box, bool offsets,
                   Patch<T>& patch, Patch<T>& sigma, bool check) {
  if (level > 0) return patch.load(samples, box);
  patch.reshape(box, sample_layer::count(offsets ? job.plan.axes() : 0));
  convert(samples[box], patch.window().layer(sample_layer::value)[box]);
  const auto is_infinite = [](Index, Lanes<T> value) BESOVFIT_INLINE_LAMBDA {
    return (value == T(INFINITY)) | (value == T(-INFINITY));
  };
  if (check && anywhere(patch, box, is_infinite)) throw NotFinite();
  weigh(job, patch, sigma);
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
  T* const moves = fine_.layer(sample_layer::offset(0));  // in place of the first offsets
  for (int a = 0; a < axes; ++a) {
    const bool slopes = rung.shape[a] > 1;
    if (slopes)
      apply(rung.gradient[a], prediction_axes(axes), parent, fine_.box, gradient_, spare_, 1);
    for (Index i = 0; i < size; i += lane_count<T>) {
      const V move =
          slopes ? load(fine_.layer(sample_layer::offset(a)) + i) * load(gradient_.layer() + i)
                 : V{};
      store(moves + i, a > 0 ? load(moves + i) + move : move);
    }
  }
  apply(rung.prediction, prediction_axes(axes), parent, fine_.box, predicted_, spare_, 1);
  const T noise = T(job.plan.constants().ringing_miss * job.unit(level, 0));
  const T ringing_excess = T(job.plan.constants().ringing_excess);
  for (Index i = 0; i < size; i += lane_count<T>) {
    const V value = load(fine_.layer(sample_layer::value) + i), move = load(moves + i);
    const V miss = value - load(predicted_.layer() + i);
    const V excess = larger(miss, -miss) / (larger(move, -move) + noise);
    const V share = smaller(ringing_excess - excess, broadcast(T(1)));
    store(fine_.layer(sample_layer::value) + i,
          excess < ringing_excess ? value - move * share : value);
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
  const bool uneven = level > 0 || job.profile.view.data;
  if (uneven) {
    copy_.load(coarse_samples.layer(sample_layer::precision), reach(rung.nearest, box));
    apply(rung.nearest, prediction_axes(axes), copy_, box, around_, spare_);
  }
  const bool has_profile = job.profile.view.data;
  if (has_profile)
    apply(rung.prediction, prediction_axes(axes), parent, box, predicted_, spare_, 1);
  const T per_unit = T(1 / job.unit(level, 0));
  const Constants& constants = job.plan.constants();
  const T tolerated_variance = T(constants.tolerated_variance),
          imputed_variance = T(constants.imputed_variance),
          noisy_square = T(constants.noisy_square),
          known_precision = T(2 * constants.least_precision),
          to_sure_square =
              T(constants.farthest_move * constants.farthest_move - constants.noisy_square);
  prepared_.reshape(box, prepared_layer::count);
  for (Index i = 0; i < size; i += lane_count<T>) {
    const V one = broadcast(T(1)), precision = load(fine_.layer(sample_layer::precision) + i);
    const V around = uneven ? load(around_.layer() + i) : one;
    V trust =
        precision > 0 ? smaller(tolerated_variance * precision / smaller(around, one), one) : 0;
    if (has_profile) {
      const V miss =
          (load(fine_.layer(sample_layer::value) + i) - load(predicted_.layer() + i)) * per_unit;
      const V sure = (miss * miss * precision - noisy_square) / to_sure_square;
      // At the least precision, the true one may be any less.
      trust = precision > known_precision ? larger(smaller(sure, one), trust) : trust;
    }
    store(prepared_.layer(prepared_layer::value) + i, load(fine_.layer(sample_layer::value) + i));
    store(prepared_.layer(prepared_layer::trust) + i, trust);
    const V trusted = precision > 0 ? trust * trust / precision : 0;
    const V imputed = around > 0 ? (1 - trust) * imputed_variance / larger(around, one) : 0;
    store(prepared_.layer(prepared_layer::variance) + i, trusted + imputed);
  }
  return prepared_;
}

// Replaces each vector of the result by mend(its offset in a patch of the box, samples, result).
template <class T>
template <class Mend>
void Weights<T>::restore(const Box& box, const Window& samples, const Patch<T>& result,
                         Mend&& mend) {
  copy_.load(samples, box);
  for_each_row(box, [&](const Extents& position) {
    const Index row = copy_.offset(position), length = box.size.back();
    T* const out = result.layer() + result.offset(position);
    for (Index x = 0; x < length; x += lane_count<T>) {
      const Lanes<T> before = load(out + x);
      const Lanes<T> value = mend(row + x, load(copy_.layer() + row + x), before);
      store(out + x, lane_numbers<T>() < T(length - x) ? value : before);
    }
  });
}

// Whether a profile says that samples, however unusual, may be ordinary ones with their noise.
// An unknown range has no middle, and gives false.
template <class T>
auto Weights<T>::are_noise(const Job& job, Index at, Lanes<T> data) const {
  const Lanes<T> off = data - T(job.laws[0].range.low / 2 + job.laws[0].range.high / 2);
  const Lanes<T> sigma = job.profile.view.data ? load(sigma_.layer() + at) : Lanes<T>{};
  return larger(off, -off) < sigma * T(job.plan.constants().farthest_move);
}

template <class T>
void Weights<T>::restore_estimate(const Job& job, const Box& box, const Window& samples,
                                  const Patch<T>& estimate) {
  using V = Lanes<T>;
  const bool has_profile = job.profile.view.data;
  if (has_profile) load_sigma(job, box, sigma_);
  kept_.assign(job);
  const T reach = T(job.plan.constants().farthest_move);
  restore(
      box, samples, estimate,
      [&, choose = kept_.chooser(), limit = kept_.limiter()](Index at, V data, V value) {
        // Next to the largest number of the type, a prediction may have overflowed.
        value = value * 0 == 0 ? value : data == data ? data : T(job.datums[0]);
        const V filled = job.finishing.fill ? limit(0, data, value) : data;
        if (!has_profile) return data == data ? choose(0, data, value) : filled;
        const V move = load(sigma_.layer() + at) * reach;
        value = larger(data - move, smaller(data + move, value));
        return data != data ? filled : are_noise(job, at, data) ? value : choose(0, data, value);
      });
}

template <class T>
void Weights<T>::restore_wild(const Job& job, const Box& box, const Window& samples,
                              const Patch<T>& estimate) {
  const T low = T(job.limits[0].tame[0]), high = T(job.limits[0].tame[1]);
  if (job.profile.view.data) load_sigma(job, box, sigma_);
  restore(box, samples, estimate, [&](Index at, Lanes<T> data, Lanes<T> value) {
    return ((data < low) | (data > high)) & ~are_noise(job, at, data) ? data : value;
  });
}

template <class T>
void Weights<T>::restore_gaps(const Box& box, const Window& samples, const Patch<T>& result) {
  restore(box, samples, result,
          [](Index, Lanes<T> data, Lanes<T> value) { return data == data ? value : data; });
}

template class Weights<float>;
template class Weights<double>;
template void load_weighted(const Job&, int, const Window&, const Box&, bool, Patch<float>&,
                            Patch<float>&, bool);
template void load_weighted(const Job&, int, const Window&, const Box&, bool, Patch<double>&,
                            Patch<double>&, bool);

}  // namespace besovfit
