#include "denoise/run/misses.hpp"

namespace besovfit {

double score_limit(const Job& job, Index item) {
  const Constants& constants = job.plan.constants();
  return constants.least_spot_score +
         (constants.most_spot_score - constants.least_spot_score) /
             (1 + job.laws[item].tails / constants.spot_score_kurtosis);
}

// The sum over lags of the noise's correlation times the Gaussian's with itself.
double colour_under(const Job& job, Index item, const std::array<float, max_axes>& variances) {
  if (job.is_white()) return 1;
  const auto overlap = [&](int a, Index lag) {
    return std::exp(-double(lag * lag) / (4 * variances[a]));
  };
  const double colour =
      job.sum_over_lags(item, [](double correlation) { return correlation; }, overlap);
  return std::max(colour, job.plan.constants().least_spot_colour);
}

template <class T>
void Misses<T>::begin(const Job& job, const Window& coarse_result, const Box& box) {
  const Ladder& ladder = job.plan.ladder();
  const int coarse = ladder.next_stored(0), last = job.plan.axes() - 1;
  job_ = &job;
  const auto needed = [&](int level) { return ladder.predicting(box, level); };
  Patch<T>* parent = &levels_[coarse % 2];
  parent->load(coarse_result, needed(coarse));
  for (int level = coarse - 1; level > 0; parent = &levels_[level-- % 2])
    apply(ladder[level].prediction, prediction_axes(last + 1), *parent, needed(level),
          levels_[level % 2], spare_);
  apply(ladder[0].prediction[last], last, *parent, parent->box.with(last, box[last]), widened_);

  scale_.assign_inverse(job, [&](Index item) { return job.unit(0, item); });
  limit_.assign(job, [&](Index item) { return score_limit(job, item); });
  is_plain_ = !job.weighted && !job.follows_signal() && !job.has_local_variance();
  if (is_plain_) return;
  datum_.assign(job, [&](Index item) { return job.datum(item); });
  rounding_.assign(job, [&](Index item) {
    return job.plan.constants().rounding_variance * squared_step(job, item, job.unit(0, item));
  });
  laws_.assign(job, 0);
}

template <class T>
void Misses<T>::take_samples(const Window& samples, const Box& box) {
  if (job_->weighted) return precisions_.load(*job_, 0, samples, box, false, samples_);
  if (!samples_.borrow(samples, box)) samples_.load(samples, box);
}

template <class T>
const Patch<T>& Misses<T>::predict(const Box& box) {
  const Plan& plan = job_->plan;
  if (plan.spot_rule().axes.size() == 1) {
    background_.borrow(widened_.window(), box);
  } else {
    apply(plan.ladder()[0].prediction, ascending_axes(plan.axes() - 1), widened_, box, background_,
          spare_);
  }
  if (job_->has_field()) field_at_samples(*job_, box, field_, spare_field_);
  return background_;
}

// Calls write(offset, room, layers) for each vector, of which `room` lanes or all are in the box.
template <class T>
template <class Write>
void Misses<T>::measure(const Box& box, const Extents& stride, Write write) const {
  using V = Lanes<float>;
  using Wide = WideLanes<T>;
  const Job& job = *job_;
  const Index length = box.size.back();
  const bool weighted = job.weighted, has_field = job.has_field();
  const float least_counts = float(job.plan.constants().least_spot_counts),
              least_variance = float(job.plan.constants().least_leaf_variance);
  const auto row = [&, length, next = samples_.stride[0], scale = scale_.row(),
                    limits = limit_.row()](auto is_plain, const T* samples, const T* background,
                                           const float* field, Index out) BESOVFIT_INLINE_LAMBDA {
    for (Index x = 0; x < length; x += lane_count<float>) {
      prefetch_to_read(samples + x + next);
      const Wide sample = load_between<Wide>(samples + x, 0, length - x),
                 predicted = load_as<Wide>(background + x);
      const V miss = bounded((sample - predicted) * scale.at(x)), limit = limits.at(x);
      V root = broadcast(1.f), skew{};
      if constexpr (!is_plain) {
        const SignalLaw<V> law = laws_.template at<V>(x);
        const V signal = bounded((predicted - datum_.row().at(x)) * scale.at(x));
        const V factor = has_field ? larger(load(field + x), V{}) : root;
        const V variance = larger(law.at(signal), least_counts * law.gain * law.gain) * factor;
        if (weighted) root = bounded(load_as<Wide>(samples + samples_.layer_stride + x));
        root /= larger(variance + rounding_.row().at(x), broadcast(least_variance));
        root = square_root(root);
        skew = law.slope(signal) * factor;
      }
      write(out + x, length - x,
            std::array{smaller(larger(miss * root, -limit), limit), miss, root, skew});
    }
  };
  // Rows are visited along the axis before the last, which spares most of the indexing.
  const int inner = box.rank() - 2;
  for_each_row(box.size.with(inner, 1), [&](const Extents& within) {
    Extents position = within;
    for (int a = 0; a < box.rank(); ++a) position[a] += box.begin[a];
    const T *samples = samples_.layer() + samples_.offset(position),
            *background = background_.layer() + background_.offset(position);
    const float* const field = has_field ? field_.layer() + field_.offset(position) : nullptr;
    for (Index i = 0, out = within.dot(stride); i < box.size[inner]; ++i, out += stride[inner]) {
      if (is_plain_) {
        row(std::true_type(), samples, background, nullptr, out);
      } else {
        row(std::false_type(), samples, background,
            has_field ? field + i * field_.stride[inner] : nullptr, out);
      }
      samples += samples_.stride[inner], background += background_.stride[inner];
    }
  });
}

template <class T>
void Misses<T>::write_scores(const Box& box, float* out, const Extents& stride) const {
  measure(box, stride, [=](Index at, Index room, const auto& layers) BESOVFIT_INLINE_LAMBDA {
    store_between(out + at, layers[miss_layer::score], 0, room);
  });
}

template <class T>
void Misses<T>::write_layers(const Patch<float>& out) const {
  measure(out.box, out.stride, [&](Index at, Index, const auto& layers) BESOVFIT_INLINE_LAMBDA {
    for (int k = 0; k < miss_layer::count; ++k) store(out.layer(k) + at, layers[k]);
  });
}

template class Misses<float>;
template class Misses<double>;

}  // namespace besovfit
