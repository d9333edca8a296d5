#include "denoise/refine.hpp"

namespace besovfit {

template <class T>
void Refiner<T>::take_plane(Index z, T* data, bool weighted) {
  using V = Lanes<float>;
  const T* const predicted = predicted_.layer();
  const auto pair = [&](Index offset, Index x) {
    return std::array{in_noise_units(data + offset + x, predicted + offset + x, scale_.at(x)),
                      in_noise_units(predicted + offset + x, reference_.at(x), scale_.at(x))};
  };
  Phases& phases = averaging_.phases();
  if (!weighted) return phases.scatter<2>({averaging_.residual(z), averaging_.prediction(z)}, pair);

  phases.scatter<4>(
      {averaging_.residual(z), averaging_.prediction(z), averaging_.trust(z), averaging_.variance(z)},
      [&](Index offset, Index x) {
        const auto [residual, prediction] = pair(offset, x);
        const V trust = narrow(weights_.layer(1) + offset + x);
        return std::array{residual * trust, prediction, trust, narrow(weights_.layer(2) + offset + x)};
      });
  std::copy_n(predicted, predicted_.stride[0], data);
}

template <class T>
void Refiner<T>::run(const Job& job, int level, const Box& box, const Window& samples,
                     const Patch<T>& parent, Index batch, const Sink<T>& sink) {
  const Plan& plan = job.plan;
  const Separable& prediction = plan.ladder()[level].prediction;
  const Box own = plan.own_samples(level, box);
  const Extents shape = job.shape(level);
  const Index halo = plan.halo(0);
  averaging_.begin(job, level, box);
  facts_.compute(job, level, box, averaging_.origin(), averaging_.leaves(), parent);
  const Averaging::FactsAt facts_at = [&](const Extents& start) { return facts_.at(start); };
  scale_.assign_inverse(job, [&](Index item) { return job.unit(level, item); });
  unit_.assign(job, [&](Index item) { return job.unit(level, item); });
  reference_.assign(job, [&](Index item) { return job.references[item]; });

  // The prediction is widened along the last axis at once, and along the rest plane by plane.
  const int last = plan.axes() - 1;
  prediction[last].apply(last, parent, reach(prediction, own).with(last, own[last]), widened_, 1);

  // Slabs hold the data until the same planes are finished. Each starts on a multiple of `batch`
  // planes from the box's start; planes outside the box have one slab to themselves.
  const Index ring = ceil_div(halo, batch) + 1;
  if (Index(slabs_.size()) <= ring) slabs_.resize(ring + 1);
  const auto slab_of = [&](Index plane) -> Patch<T>& {
    const bool inside = plane >= box.begin[0] && plane < box.end(0);
    return slabs_[inside ? (plane - box.begin[0]) / batch % ring : ring];
  };
  Phases& phases = averaging_.phases();
  for (Index z = 0; z < box.size[0] + 2 * halo; ++z) {
    const Index plane = box.begin[0] - halo + z, source = mirrored(plane, shape[0]);
    const Box sheet = own.with(0, {source, source + 1});
    Patch<T>& slab = slab_of(plane);
    if (&slab != &slabs_[ring]) {
      if ((z - halo) % batch == 0)
        slab.load(samples.layer(0), own.with(0, {plane, std::min(plane + batch, box.end(0))}));
    } else if (z == 0 || source < slab.box.begin[0] || source >= slab.box.end(0) || job.weighted) {
      const Index spread = job.weighted ? 0 : batch - 1;
      slab.load(samples.layer(0), own.with(0, {source - spread, source + spread + 1}).overlap(own));
    }
    if (job.weighted) weights_.load(samples, sheet);
    apply(prediction, ascending_axes(last), widened_, sheet, predicted_, spare_);
    if (z == 0) {
      phases.read_from(own, slab.stride, shape);
      phases.write_to(box, own.begin, slab.stride);
    }
    take_plane(z, slab.layer() + slab.offset(sheet.begin), job.weighted);

    const float* const removed = averaging_.advance(z, facts_at);
    if (!removed) continue;
    const Index done = plane - halo;
    const Patch<T>& finished = slab_of(done);
    T* const data = finished.layer() + finished.offset(own.begin.with(0, done));
    phases.gather(removed, [&](Index offset, Index x, Lanes<float> noise) {
      const WideLanes<T> scaled = __builtin_convertvector(noise, WideLanes<T>) * load_as<WideLanes<T>>(unit_.at(x));
      store(data + offset + x, load_as<WideLanes<T>>(data + offset + x) - scaled);
    });
    if (done + 1 == finished.box.end(0)) sink(finished, box.with(0, finished.box[0]));
  }
}

template class Refiner<float>;
template class Refiner<double>;

}  // namespace besovfit
