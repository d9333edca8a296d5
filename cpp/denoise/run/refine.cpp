#include "denoise/run/refine.hpp"

#include "simd/fused.hpp"

namespace besovfit {

// The samples of a plane, at the corner of `read`.
template <class T>
const T* Refiner<T>::read_plane(const Window& samples, const Box& read, Index plane,
                                Index slab_depth) {
  const Patch<T>* from = &borrowed_;
  if (!borrows_) {
    Patch<T>& slab = slabs_[(plane - read.begin[0]) / slab_depth % Index(slabs_.size())];
    if (plane < slab.box.begin[0] || plane >= slab.box.end(0))
      slab.load(samples, read.with(0, {plane, std::min(plane + slab_depth, read.end(0))}));
    from = &slab;
  }
  return from->layer() + (plane - from->box.begin[0]) * from->stride[0];
}

template <class T>
void Refiner<T>::take_plane(Index z, const T* data, const T* predicted, Index length,
                            bool weighted) {
  using Wide = WideLanes<T>;
  const Index next = borrows_ ? borrowed_.stride[0] : 0;
  const auto pair = [=, scale = scale_.row(), datum = datum_.row()](const Phases::Row& row,
                                                                    Index x) {
    prefetch_to_read(data + row.first + x + next);
    const Wide prediction = load_as<Wide>(predicted + row.second + x);
    const Wide sample = load_between<Wide>(data + row.first + x, -x, length - x);
    return std::array{bounded((sample - prediction) * scale.at(x)),
                      bounded((prediction - datum.at(x)) * scale.at(x))};
  };
  const Phases& phases = averaging_.phases();
  if (!weighted) return phases.scatter<2>({averaging_.residual(z), averaging_.prediction(z)}, pair);

  phases.scatter<4>(
      {averaging_.residual(z), averaging_.prediction(z), averaging_.trust(z),
       averaging_.variance(z)},
      [=, layer = borrowed_.layer_stride](const Phases::Row& row, Index x) {
        const auto [residual, prediction] = pair(row, x);
        const Lanes<float> trust =
            bounded(load_as<Wide>(data + prepared_layer::trust * layer + row.first + x));
        return std::array{
            residual * trust, prediction, trust,
            bounded(load_as<Wide>(data + prepared_layer::variance * layer + row.first + x))};
      });
}

// Moves a weighted job's prediction to the samples by the trust in them. The result is reckoned
// from this blend, so a trusted sample is never rounded to single precision.
template <class T>
void Refiner<T>::blend(const T* data, const Patch<T>& predicted) const {
  using V = Lanes<T>;
  const Index length = predicted.box.size.back(), layer = borrowed_.layer_stride;
  for_each_run(predicted.box.size, borrowed_.stride, predicted.stride, [&](Index in, Index out) {
    for (Index x = 0; x < length; x += lane_count<T>) {
      const V sample = load(data + in + x),
              trust = load(data + prepared_layer::trust * layer + in + x);
      const V prediction = load(predicted.layer() + out + x);
      store(predicted.layer() + out + x,
            trust < 1 ? prediction + trust * (sample - prediction) : sample);
    }
  });
}

// Changes what is removed from plane z, whose `data` begin at the box's corner.
template <class T>
void Refiner<T>::lay_spots(const Job& job, const Box& box, Index z, const T* data,
                           const Extents& stride, float* removed) const {
  for (const Spot* spot : spots_) {
    spot->in_plane(box, z, [&](const Extents& position, const Spot::Sample& sample) {
      Index in = 0, out = 0;
      for (int a = 1; a < box.rank(); ++a) {
        in += (position[a] - box.begin[a]) * stride[a];
        out += averaging_.phases().offset(a, position[a] - averaging_.origin()[a]);
      }
      const double noise = (data[in] - sample.value) / job.unit(0, job.item_at(position));
      removed[out] += sample.share * (float(noise) - removed[out]);
    });
  }
}

template <class T>
void Refiner<T>::give_plane(const float* removed, const T* data, T* out, Index length) const {
  using Wide = WideLanes<T>;
  const auto give = [&](auto choose) {
    averaging_.phases().gather(removed, [=, unit = unit_.row(), next = out_.stride[0]](
                                            const Phases::Row& row, Index x, Lanes<float> noise) {
      prefetch_to_write(out + row.second + x + next);
      const Wide sample = load_between<Wide>(data + row.first + x, -x, length - x);
      const Wide estimate = multiply_add(-converted<Wide>(noise), unit.at(x), sample);
      store_between(out + row.second + x, choose(x, sample, estimate), -x, length - x);
    });
  };
  if (!keeps_)
    return give([](Index, const Wide&, const Wide& value) BESOVFIT_INLINE_LAMBDA { return value; });
  // One register at a time: GCC compares wider vectors element by element.
  give([choose = kept_.chooser()](Index x, const Wide& samples, Wide values)
           BESOVFIT_INLINE_LAMBDA {
             for (Index k = 0; k < lane_count<float>; k += lane_count<T>) {
               const T* const sample = reinterpret_cast<const T*>(&samples) + k;
               T* const value = reinterpret_cast<T*>(&values) + k;
               store(value, choose(x + k, load(sample), load(value)));
             }
             return values;
           });
}

template <class T>
void Refiner<T>::run(const Job& job, int level, const Box& box, const Window& samples,
                     const Prepare& prepare, const Patch<T>& parent, Index slab_depth,
                     const Sink<T>& sink) {
  const Plan& plan = job.plan;
  const Separable& prediction = plan.ladder()[level].prediction;
  const Box read = plan.level_samples(level, box);
  const Extents shape = job.shape(level);
  const Index halo = plan.halo(level, 0);
  averaging_.begin(job, level, box);
  facts_.compute(job, level, box, averaging_.origin(), averaging_.leaves(), parent);
  const Averaging::FactsAt facts_at = [&](const Extents& start) { return facts_.at(start); };
  scale_.assign_inverse(job, [&](Index item) { return job.unit(level, item); });
  unit_.assign(job, [&](Index item) { return job.unit(level, item); });
  datum_.assign(job, [&](Index item) { return job.datum(item); });

  keeps_ = job.keeps_samples(level) && !job.weighted;
  if (keeps_) kept_.assign(job);
  spots_ = level == 0 ? job.spots.over(box) : std::vector<const Spot*>();

  borrows_ = job.weighted || borrowed_.borrow(samples, read);
  if (!borrows_) slabs_.resize(ceil_div(halo, slab_depth) + 1);
  for (Patch<T>& slab : slabs_) slab.box.size[0] = 0;
  const bool direct = sink.plain.view.data && out_.borrow(sink.plain, box);
  if (!direct)
    out_.reshape(box.with(0, {box.begin[0], box.begin[0] + std::min(slab_depth, box.size[0])}));
  const Index kept = job.weighted ? std::min(halo + 1, read.size[0]) : 1;
  if (Index(predictions_.size()) < kept) predictions_.resize(kept);

  // The prediction is widened along the last axis at once, and along the rest plane by plane.
  const int last = plan.axes() - 1;
  const Extents leading = ascending_axes(last);
  apply(prediction[last], last, parent, reach(prediction, read).with(last, read[last]), widened_,
        1);
  Box sheet = read;
  Extents base_stride;  // of what the result is reckoned from
  Index corner = 0;     // of the box, in a plane of that
  const auto take = [&](Index z) {
    sheet.set(0, {z, z + 1});
    if (job.weighted && (z - read.begin[0]) % slab_depth == 0) {
      const Box slab = read.with(0, {z, std::min(z + slab_depth, read.end(0))});
      borrowed_.borrow(prepare(slab).window(), slab);
    }
    const T* const data = read_plane(samples, read, z, slab_depth);
    Patch<T>& predicted = predictions_[z % kept];
    if (shape[0] == 1 && last == 1) {
      predicted.borrow(widened_.window(), sheet);
    } else {
      apply(prediction, leading, widened_, sheet, predicted, spare_);
    }
    if (z == read.begin[0]) {
      // Copied slabs are laid out as the prediction is.
      const Extents& stride = borrows_ ? borrowed_.stride : predicted.stride;
      base_stride = job.weighted ? predicted.stride : stride;
      averaging_.phases().read_from(read, stride, predicted.stride, shape);
      averaging_.phases().write_to(box, base_stride, out_.stride);
      for (int a = 1; a < box.rank(); ++a)
        corner += (box.begin[a] - read.begin[a]) * base_stride[a];
    }
    take_plane(z, data, predicted.layer(), read.size.back(), job.weighted);
    if (job.weighted && z >= box.begin[0] && z < box.end(0)) blend(data, predicted);
  };
  for (Index z = read.begin[0]; z < box.end(0) + halo; ++z) {
    if (z < read.end(0)) take(z);
    float* const removed = averaging_.advance(z, facts_at);
    if (!removed) continue;
    const Index done = z - halo;
    const T* const base = job.weighted ? predictions_[done % kept].layer()
                                       : read_plane(samples, read, done, slab_depth);
    lay_spots(job, box, done, base + corner, base_stride, removed);
    give_plane(removed, base + corner, out_.layer() + (done - out_.box.begin[0]) * out_.stride[0],
               box.size.back());
    if (direct || done + 1 < out_.box.end(0)) continue;
    sink.take(out_, out_.box);
    out_.box.set(0, {done + 1, std::min(done + 1 + slab_depth, box.end(0))});
  }
}

template class Refiner<float>;
template class Refiner<double>;

}  // namespace besovfit
