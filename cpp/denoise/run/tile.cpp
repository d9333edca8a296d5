#include "denoise/run/tile.hpp"

namespace besovfit {
namespace {

template <class T>
Sink<T> into(Patch<T>& patch) {
  return {[&](const Patch<T>& part, const Box& box) {
            convert(part.window()[box], patch.window()[box]);
          },
          patch.window()};
}

}  // namespace

template <class T>
const Patch<T>& TileWorker<T>::coarsen(const Job& job, const Sweep& sweep, const Box& box) {
  const Ladder& ladder = job.plan.ladder();
  held_.resize(ladder.copy_level() + 1);
  const auto fill = [&](const auto& self, int level, const Box& region) -> Window {
    if (level == 0) {
      finest_ = spikes_.take_out(job, sweep.samples, region);
      if (spikes_.any()) job.has_spikes = true;
      return finest_;
    }
    if (level == sweep.fine) return sweep.samples;
    const Window finer = self(self, level - 1, ladder[level - 1].covered_by(region));
    coarsener_.run(job, level - 1, finer, region, held_[level].samples, level == 1);
    return held_[level].samples.window();
  };
  fill(fill, sweep.coarse, box);
  return held_[sweep.coarse].samples;
}

template <class T>
void TileWorker<T>::finish(const Job& job, const Sweep& sweep, const Box& box, Index slab_depth,
                           const Sink<T>& sink) {
  if (sweep.fine > 0 || !job.has_spikes)
    return descend(job, sweep, sweep.samples, box, slab_depth, sink);
  Sweep cleaned = sweep;
  cleaned.samples =
      sweep.warm ? finest_
                 : spikes_.take_out(job, sweep.samples, job.plan.reach(0, sweep.coarse, box).first);
  if (!spikes_.any() || !job.plan.spike_rule().puts_back)
    return descend(job, cleaned, sweep.samples, box, slab_depth, sink);
  const auto take = [&](const Patch<T>& part, const Box& done) {
    spikes_.put_back(part, done);
    sink.take(part, done);
  };
  descend(job, cleaned, sweep.samples, box, slab_depth, {take});
}

template <class T>
void TileWorker<T>::descend(const Job& job, const Sweep& sweep, const Window& given, const Box& box,
                            Index slab_depth, const Sink<T>& sink) {
  const Plan& plan = job.plan;
  held_.resize(plan.ladder().copy_level() + 1);
  const int count = sweep.coarse - sweep.fine;
  // For each level of the run: the result that is wanted of it, and the samples that that takes.
  std::vector<Box> wanted{box}, read(count);
  for (int i = 0; i < count; ++i)
    wanted.push_back(plan.parent(sweep.fine + i, plan.estimated(sweep.fine + i, wanted[i])));
  for (int i = count - 1; i > 0 && !sweep.warm; --i) {
    const int level = sweep.fine + i;
    read[i] = plan.level_samples(level, plan.estimated(level, wanted[i]));
    if (i + 1 < count) read[i] = read[i].hull(plan.ladder()[level].covered_by(read[i + 1]));
  }
  const auto samples = [&](int level) {
    return level == sweep.fine     ? sweep.samples
           : level == sweep.coarse ? sweep.coarse_samples
                                   : held_[level].samples.window();
  };
  for (int level = sweep.fine + 1; level < sweep.coarse && !sweep.warm; ++level)
    coarsener_.run(job, level - 1, samples(level - 1), read[level - sweep.fine],
                   held_[level].samples, false);

  held_[sweep.coarse].result.load(sweep.coarse_result, wanted[count]);
  for (int level = sweep.coarse - 1; level >= sweep.fine; --level) {
    const bool last = level == sweep.fine;
    const Box& region = wanted[level - sweep.fine];
    if (sweep.warm && job.seeks_spots(level)) {
      const Window coarse = held_[plan.ladder().next_stored(0)].result.window();
      job.spots = {plan.spot_rule(), spot_finder_.find(job, given, coarse, box, slab_depth)};
    }
    if (!last) held_[level].result.reshape(region, result_layers(job, level));
    finish_level(job, level, region, samples(level), samples(level + 1), held_[level + 1].result,
                 last ? slab_depth : 1, last ? sink : into(held_[level].result));
  }
}

template <class T>
void TileWorker<T>::finish_level(const Job& job, int level, const Box& box, const Window& samples,
                                 const Window& coarse_samples, const Patch<T>& parent,
                                 Index slab_depth, const Sink<T>& sink) {
  const Plan& plan = job.plan;
  const Box region = plan.estimated(level, box);
  const Window source = job.weighted ? weights_
                                           .prepare(job, level, plan.level_samples(level, region),
                                                    samples, coarse_samples, parent)
                                           .window()
                                     : samples;
  const bool restores = job.weighted && level == 0;
  if (!plan.ladder().differentiates()) {
    if (!restores) return refiner_.run(job, level, box, source, parent, slab_depth, sink);
    const auto take = [&](const Patch<T>& part, const Box& done) {
      weights_.restore_estimate(job, done, samples, part);
      sink.take(part, done);
    };
    return refiner_.run(job, level, box, source, parent, slab_depth, {take});
  }
  estimate_.reshape(region);
  refiner_.run(job, level, region, source, parent, slab_depth, into(estimate_));
  if (restores) weights_.restore_wild(job, region, samples, estimate_);
  differentiate(job, level, box, parent);
  if (restores && !job.finishing.fill) weights_.restore_gaps(box, samples, derivative_);
  if (level == 0) return sink.take(derivative_, box);
  result_.reshape(box, result_layer::count);
  convert(estimate_.window()[box], result_.window().layer(result_layer::estimate)[box]);
  convert(derivative_.view(), result_.window().layer(result_layer::derivative)[box]);
  sink.take(result_, box);
}

// A derivative is one more difference from the parent to be shrunk. Differencing this level's
// estimate magnifies its every wrinkle and rounding, so the parent's derivative stands wherever
// the two differ by little next to the noise there.
template <class T>
void TileWorker<T>::differentiate(const Job& job, int level, const Box& box,
                                  const Patch<T>& parent) {
  using V = Lanes<T>;
  const Plan& plan = job.plan;
  const Rung& rung = plan.ladder()[level];
  apply(rung.derivative, ascending_axes(plan.axes()), estimate_, box, derivative_, spare_);
  if (level + 1 == plan.ladder().copy_level()) return;
  part_.load(parent.window().layer(result_layer::derivative), reach(rung.prediction, box));
  apply(rung.prediction, prediction_axes(plan.axes()), part_, box, inherited_, spare_);
  const double limit = plan.constants().derivative_threshold * rung.derivative_gain *
                       std::sqrt(job.level_noises[level].mean_variance);
  scale_.assign(job, [&](Index item) { return limit * job.unit(level, item); });
  const bool follows_signal = job.follows_signal(), is_local = job.has_local_variance();
  if (follows_signal) {
    laws_.assign(job, level);
    per_unit_.assign_inverse(job, [&](Index item) { return job.unit(level, item); });
    datum_.assign(job, [&](Index item) { return job.datum(item); });
  }
  if (is_local) {
    part_.load(refiner_.facts().local_variance().window(), reach(rung.nearest, box));
    apply(rung.nearest, prediction_axes(plan.axes()), part_, box, local_, spare_);
  }
  const T* const estimate = estimate_.layer() + estimate_.offset(box.begin);
  for_each_run(box.size, estimate_.stride, derivative_.stride, [&](Index in, Index row) {
    for (Index x = 0; x < box.size.back(); x += lane_count<T>) {
      V variance = broadcast(T(1));
      if (follows_signal) {
        const V signal = load(estimate + in + x) - datum_.row().template at<V>(x);
        variance = laws_.template at<V>(x).at(signal * per_unit_.row().template at<V>(x));
      }
      if (is_local)
        variance = variance * load(local_.layer(local_layer::factor) + row + x) +
                   load(local_.layer(local_layer::added) + row + x);
      const V fresh = load(derivative_.layer() + row + x),
              inherited = load(inherited_.layer() + row + x);
      const V ratio = scale_.row().template at<V>(x) / (fresh - inherited),
              loss = ratio * ratio * variance;
      store(derivative_.layer() + row + x,
            loss < 1 ? fresh - loss * (fresh - inherited) : inherited);
    }
  });
}

template class TileWorker<float>;
template class TileWorker<double>;

}  // namespace besovfit
