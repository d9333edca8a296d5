#include "denoise/run/parent.hpp"

namespace besovfit {

template <class T>
Index ParentFacts<T>::cell(int axis, Index start) const {
  if (axis >= leaf_.rank()) return start;
  return (start + leaf_[axis] / 2 - rung_->skips[axis]) >> log2_of(rung_->factors[axis]);
}

// Sums over the axes of the squared high and first differences, averaged over a few cells.
template <class T>
void ParentFacts<T>::measure(const Job& job, int level, const Box& centres,
                             const Patch<T>& parent) {
  if (level + 1 == job.plan.ladder().copy_level()) {
    const Constants& constants = job.plan.constants();
    const float top_facts[] = {float(constants.top_roughness), float(constants.top_slope)};
    blurred_.reshape(centres, 2);
    for (int k = 0; k < 2; ++k) std::fill_n(blurred_.layer(k), blurred_.layer_stride, top_facts[k]);
    return;
  }
  scale_.assign_inverse(job, [&](Index item) { return job.parent_deviation(level, item); });
  const Box box = reach(rung_->blur, centres);
  const Index rows = box.size.product(0, box.rank() - 1), length = box.size.back();
  const auto scale = scale_.row();
  squares_.reshape(box, 2);
  for (int k = 0; k < 2; ++k) {
    bool first = true;
    for (int a = 0; a < leaf_.rank(); ++a) {
      if (rung_->factors[a] == 1) continue;
      apply((k ? rung_->slope : rung_->roughness)[a], a, parent, box, difference_, 1);
      for (Index row = 0; row < rows; ++row) {
        const T* in = difference_.layer() + row * difference_.stride[box.rank() - 2];
        float* out = squares_.layer(k) + row * squares_.stride[box.rank() - 2];
        for (Index x = 0; x < length; x += lane_count<float>) {
          const Lanes<float> z = bounded(load_as<WideLanes<T>>(in + x) * scale.at(x));
          store(out + x, (first ? Lanes<float>{} : load(out + x)) + z * z);
        }
      }
      first = false;
    }
  }
  apply(rung_->blur, ascending_axes(leaf_.rank()), squares_, centres, blurred_, spare_);
}

template <class T>
void ParentFacts<T>::compute(const Job& job, int level, const Box& box, const Extents& origin,
                             const Extents& leaves, const Patch<T>& parent) {
  rung_ = &job.plan.ladder()[level];
  leaf_ = job.plan.leaf();
  const Box centres = job.plan.leaf_centres(level, box);
  measure(job, level, centres, parent);
  layers_ = 2;
  if (job.has_local_variance()) {
    local_.compute(job, level, centres, blurred_.layer(1));
    layers_ += local_layer::count;
  }

  Extents period(box.rank(), 1);
  first_cell_ = origin;
  for (int a = 0; a < leaf_.rank(); ++a)
    period[a] = leaf_[a] / rung_->factors[a], first_cell_[a] = cell(a, origin[a]);
  phases_.reshape(first_cell_, period, leaves);
  phases_.read_from(centres, blurred_.stride, blurred_.stride, job.shape(level + 1));
  planes_ = centres[0];
  const Index size = phases_.plane_size();
  float* const memory = memory_.reserve(layers_ * centres.size[0] * size);
  for (Index plane = 0; plane < layers_ * centres.size[0]; ++plane) {
    const Index k = plane % layers_;
    const float* const source = (k < 2 ? blurred_.layer(k) : local_.layers().layer(k - 2)) +
                                plane / layers_ * blurred_.stride[0];
    phases_.template scatter<1>({memory + plane * size}, [=](const Phases::Row& row, Index x) {
      return std::array{load(source + row.first + x)};
    });
  }
}

template <class T>
ParentRows ParentFacts<T>::at(const Extents& start) const {
  const Index plane = mirrored(cell(0, start[0]), rung_->coarse_shape[0]) - planes_.low;
  const float* roughness = memory_.data() + layers_ * plane * phases_.plane_size();
  for (int a = 1; a < leaf_.rank(); ++a)
    roughness += phases_.offset(a, cell(a, start[a]) - first_cell_[a]);
  const auto layer = [&](Index k) {
    return k < layers_ ? roughness + k * phases_.plane_size() : nullptr;
  };
  return {layer(0), layer(1), layer(2 + local_layer::factor), layer(2 + local_layer::added)};
}

template class ParentFacts<float>;
template class ParentFacts<double>;

}  // namespace besovfit
