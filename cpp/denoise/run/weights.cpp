#include "denoise/run/weights.hpp"

#include "base/errors.hpp"

namespace besovfit {

template <class T>
void Precisions<T>::load_sigma(const Job& job, const Box& box) {
  sigma_.load(job.profile, box);
  factor_.assign(job, [&](Index item) { return job.laws[item].sigma; });
  for_each_vector(sigma_, [sigma = sigma_.layer(), factor = factor_.row()](Index i, Index x) {
    store(sigma + i, besovfit::load(sigma + i) * factor.template at<Lanes<T>>(x));
  });
}

// Gives the samples of level 0 in `patch` their precision, and zero for gaps and wild samples.
template <class T>
void Precisions<T>::weigh(const Job& job, Patch<T>& patch) {
  using V = Lanes<T>;
  const bool has_profile = job.profile.view.data;
  if (has_profile) {
    load_sigma(job, patch.box);
    factor_.assign(job, [&](Index item) { return 1 / job.laws[item].unit; });
  }
  tame_.assign_tame(job);
  const Constants& constants = job.plan.constants();
  const T most_precision = T(constants.most_precision),
          least_precision = T(constants.least_precision);
  T *const values = patch.layer(sample_layer::value), *const precisions =
                                                          patch.layer(sample_layer::precision);
  for_each_vector(patch, [=, sigma = sigma_.layer(), scale = factor_.row(),
                          is_left_out = tame_.outside()](Index i, Index x) {
    V value = besovfit::load(values + i), precision = broadcast(T(1));
    if (has_profile) {
      const V relative = besovfit::load(sigma + i) * scale.template at<V>(x);
      precision = larger(smaller(1 / (relative * relative), broadcast(most_precision)),
                         broadcast(least_precision));
    }
    const auto left_out = is_left_out(x, value);
    store(values + i, left_out ? 0 : value), store(precisions + i, left_out ? 0 : precision);
  });
  std::fill(patch.layer(sample_layer::offset(0)), patch.layer(patch.layers), T(0));
}

template <class T>
void Precisions<T>::load(const Job& job, int level, const Window& samples, const Box& box,
                         bool offsets, Patch<T>& patch, bool check) {
  if (level > 0) return patch.load(samples, box);
  patch.reshape(box, sample_layer::count(offsets ? job.plan.axes() : 0));
  convert(samples[box], patch.window().layer(sample_layer::value)[box]);
  const auto is_infinite = [](Index, Lanes<T> value) BESOVFIT_INLINE_LAMBDA {
    return (value == T(INFINITY)) | (value == T(-INFINITY));
  };
  if (check && anywhere(patch, box, is_infinite)) throw NotFinite();
  weigh(job, patch);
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
  noise_.assign(
      job, [&](Index item) { return job.plan.constants().ringing_miss * job.unit(level, item); });
  const T ringing_excess = T(job.plan.constants().ringing_excess);
  T* const values = fine_.layer(sample_layer::value);
  for_each_vector(
      fine_, [=, predicted = predicted_.layer(), noise = noise_.row()](Index i, Index x) {
        const V value = load(values + i), move = load(moves + i);
        const V miss = value - load(predicted + i);
        const V excess = larger(miss, -miss) / (larger(move, -move) + noise.template at<V>(x));
        const V share = smaller(ringing_excess - excess, broadcast(T(1)));
        store(values + i, excess < ringing_excess ? value - move * share : value);
      });
}

// Enough to share the cost of a call, and where the parent is read, that of its margins.
template <class T>
Index Weights<T>::slab_depth(const Job& job, int level, const Box& box) {
  constexpr Index least_samples = 1 << 14, most_samples = 1 << 19, with_parent = 16;
  const Index plane = box.size.product(1, box.rank());
  const bool reads_parent = level > 0 || job.profile.view.data;
  return std::max(ceil_div(least_samples, plane),
                  reads_parent ? std::min(with_parent, ceil_div(most_samples, plane)) : 1);
}

template <class T>
const Patch<T>& Weights<T>::prepare(const Job& job, int level, const Box& box,
                                    const Window& samples, const Window& coarse_samples,
                                    const Patch<T>& parent) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  precisions_.load(job, level, samples, box, false, fine_);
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
  noise_.assign(job, [&](Index item) { return 1 / job.unit(level, item); });
  const Constants& constants = job.plan.constants();
  const T tolerated_variance = T(constants.tolerated_variance),
          imputed_variance = T(constants.imputed_variance),
          noisy_square = T(constants.noisy_square),
          known_precision = T(2 * constants.least_precision),
          to_sure_square =
              T(constants.farthest_move * constants.farthest_move - constants.noisy_square);
  prepared_.reshape(box, prepared_layer::count);
  for_each_vector(fine_, [&, per_unit = noise_.row()](Index i, Index x) {
    const V one = broadcast(T(1)), precision = load(fine_.layer(sample_layer::precision) + i);
    const V around = uneven ? load(around_.layer() + i) : one;
    V trust =
        precision > 0 ? smaller(tolerated_variance * precision / smaller(around, one), one) : 0;
    if (has_profile) {
      const V miss = (load(fine_.layer(sample_layer::value) + i) - load(predicted_.layer() + i)) *
                     per_unit.template at<V>(x);
      const V sure = (miss * miss * precision - noisy_square) / to_sure_square;
      // At the least precision, the true one may be any less.
      trust = precision > known_precision ? larger(smaller(sure, one), trust) : trust;
    }
    store(prepared_.layer(prepared_layer::value) + i, load(fine_.layer(sample_layer::value) + i));
    store(prepared_.layer(prepared_layer::trust) + i, trust);
    const V trusted = precision > 0 ? trust * trust / precision : 0;
    const V imputed = around > 0 ? (1 - trust) * imputed_variance / larger(around, one) : 0;
    store(prepared_.layer(prepared_layer::variance) + i, trusted + imputed);
  });
  return prepared_;
}

// Replaces each vector of the result by mend(its offset in a patch of the box, its place in a row,
// samples, result).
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
      const Lanes<T> value = mend(row + x, x, load(copy_.layer() + row + x), before);
      store(out + x, lane_numbers<T>() < T(length - x) ? value : before);
    }
  });
}

template <class T>
void Weights<T>::prepare_to_restore(const Job& job, const Box& box) {
  if (job.profile.view.data) precisions_.load_sigma(job, box);
  middle_.assign(job, [&](Index item) {
    return job.laws[item].range.low / 2 + job.laws[item].range.high / 2;
  });
}

// Whether a profile says that samples, however unusual, may be ordinary ones with their noise.
// An unknown range has no middle, and gives false.
template <class T>
auto Weights<T>::are_noise(const Job& job, Index at, Index x, Lanes<T> data) const {
  using V = Lanes<T>;
  const V off = data - middle_.row().template at<V>(x);
  const V sigma = job.profile.view.data ? load(precisions_.sigma().layer() + at) : V{};
  return larger(off, -off) < sigma * T(job.plan.constants().farthest_move);
}

template <class T>
void Weights<T>::restore_estimate(const Job& job, const Box& box, const Window& samples,
                                  const Patch<T>& estimate) {
  using V = Lanes<T>;
  const bool has_profile = job.profile.view.data;
  prepare_to_restore(job, box);
  kept_.assign(job);
  datum_.assign(job, [&](Index item) { return job.datums[item]; });
  const T reach = T(job.plan.constants().farthest_move);
  restore(
      box, samples, estimate,
      [&, choose = kept_.chooser(), limit = kept_.limiter()](Index at, Index x, V data, V value) {
        // Next to the largest number of the type, a prediction may have overflowed.
        value = value * 0 == 0 ? value : data == data ? data : datum_.row().template at<V>(x);
        const V filled = job.finishing.fill ? limit(x, data, value) : data;
        if (!has_profile) return data == data ? choose(x, data, value) : filled;
        const V move = load(precisions_.sigma().layer() + at) * reach;
        value = larger(data - move, smaller(data + move, value));
        return data != data ? filled : are_noise(job, at, x, data) ? value : choose(x, data, value);
      });
}

template <class T>
void Weights<T>::restore_wild(const Job& job, const Box& box, const Window& samples,
                              const Patch<T>& estimate) {
  prepare_to_restore(job, box);
  tame_.assign_tame(job);
  restore(box, samples, estimate,
          [&, is_wild = tame_.outside()](Index at, Index x, Lanes<T> data, Lanes<T> value) {
            return is_wild(x, data) & (data == data) & ~are_noise(job, at, x, data) ? data : value;
          });
}

template <class T>
void Weights<T>::restore_gaps(const Box& box, const Window& samples, const Patch<T>& result) {
  restore(box, samples, result,
          [](Index, Index, Lanes<T> data, Lanes<T> value) { return data == data ? value : data; });
}

template class Weights<float>;
template class Weights<double>;
template class Precisions<float>;
template class Precisions<double>;

}  // namespace besovfit
