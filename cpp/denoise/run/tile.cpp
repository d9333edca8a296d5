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

// The factor that uneven sites put on the variance against which a derivative is judged.
double doubt_at(const Ladder& ladder, const Constants& constants, int level, int axis, Index i,
                Stencil::Spare& spare) {
  const Rung& rung = ladder[level];
  const Cells& cells = *rung.cells[axis];
  const Index reach = Index(constants.crowding_reach), first = std::max<Index>(i - reach, 0),
              last = std::min(i + reach, cells.size() - 1);
  const double step =
      (cells.centre(last) - cells.centre(first)) / double((last - first) * rung.widths[axis]);
  const double magnification = rung.derivative[axis].magnification(i, spare);
  double crowding = magnification;
  for (Index k = 0; k < ladder.derivative()[axis]; ++k) crowding *= step * step;
  return magnification * std::clamp(crowding, 1.0, constants.most_crowding);
}

template <class T>
void add_doubts(const Plan& plan, int level, const Patch<T>& variances) {
  const Box& box = variances.box;
  for (int a = 0; a < plan.axes(); ++a) {
    if (plan.ladder()[level].derivative[a].is_even()) continue;
    Stencil::Spare spare;
    std::vector<T> factors(box.size[a]);
    for (Index i = 0; i < box.size[a]; ++i)
      factors[i] = T(doubt_at(plan.ladder(), plan.constants(), level, a, box.begin[a] + i, spare));
    const Index step = a + 1 == box.rank();
    for_each_row(box, [&](const Extents& position) {
      T* const row = variances.layer() + variances.offset(position);
      const T* const factor = &factors[position[a] - box.begin[a]];
      for (Index x = 0; x < box.size.back(); ++x) row[x] *= factor[x * step];
    });
  }
}

}  // namespace

template <class T>
const Patch<T>& TileWorker<T>::coarsen(const Job& job, const Sweep& sweep, const Box& box,
                                       SpikeList& spikes) {
  const Ladder& ladder = job.plan.ladder();
  held_.resize(ladder.copy_level() + 1);
  const auto fill = [&](const auto& self, int level, const Box& region) -> Window {
    if (level == 0) {
      finest_ = spikes_.take_out(job, sweep.samples, region);
      spikes_.list(job, region, spikes);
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
  if (sweep.fine > 0 || !job.spikes.may_have_any())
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
  const auto prepare = [&](const Box& slab) -> const Patch<T>& {
    return weights_.prepare(job, level, slab, samples, coarse_samples, parent);
  };
  if (job.weighted) slab_depth = std::max(slab_depth, Weights<T>::slab_depth(job, level, region));
  const bool restores = job.weighted && level == 0;
  const auto restoring = [&](const Patch<T>& part, const Box& done) {
    if (restores) weights_.restore_estimate(job, done, samples, part);
    sink.take(part, done);
  };
  const bool differentiates = plan.ladder().differentiates(), smooths = plan.smooths(level);
  if (!differentiates && !smooths)
    return refiner_.run(job, level, box, samples, prepare, parent, slab_depth,
                        restores ? Sink<T>{restoring} : sink);

  estimate_.reshape(region);
  refiner_.run(job, level, region, samples, prepare, parent, slab_depth, into(estimate_));
  if (differentiates) {
    if (restores) weights_.restore_wild(job, region, samples, estimate_);
    differentiate(job, level, smooths ? region : box, parent);
  }
  if (smooths) smooth(job, level, samples);
  if (!differentiates) return restoring(estimate_, box);
  if (restores && !job.finishing.fill) weights_.restore_gaps(box, samples, derivative_);
  if (level == 0) return sink.take(derivative_, box);
  result_.reshape(box, result_layer::count);
  convert(estimate_.window()[box], result_.window().layer(result_layer::estimate)[box]);
  convert(derivative_.window()[box], result_.window().layer(result_layer::derivative)[box]);
  sink.take(result_, box);
}

template <class T>
const Patch<T>& TileWorker<T>::variances(const Job& job, int level, const Box& box) {
  return variances_.compute(job, level, box, estimate_, refiner_.facts().local_variance());
}

template <class T>
void TileWorker<T>::smooth(const Job& job, int level, const Window& samples) {
  if (!job.weighted) part_.load(samples, estimate_.box);
  if (!smoother_) smoother_ = std::make_unique<Smoother<T>>();
  smoother_->run(job, {job.weighted ? weights_.centred() : part_,
                       job.is_uniform() ? nullptr : &variances(job, level, estimate_.box),
                       estimate_, job.plan.ladder().differentiates() ? &derivative_ : nullptr});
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
  const double limit = plan.constants().derivative_threshold * rung.derivative_gain;
  scale_.assign(job, [&](Index item) {
    return limit * std::sqrt(job.noise(level, item).mean_variance) * job.unit(level, item);
  });
  const bool varies = !job.is_uniform() || !std::ranges::all_of(rung.derivative, &Stencil::is_even);
  const Patch<T>* const local = varies ? &variances(job, level, box) : nullptr;
  if (local) add_doubts(plan, level, *local);
  for_each_run(box.size, derivative_.stride, derivative_.stride, [&](Index row, Index) {
    for (Index x = 0; x < box.size.back(); x += lane_count<T>) {
      const V variance = local ? load(local->layer() + row + x) : broadcast(T(1));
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
