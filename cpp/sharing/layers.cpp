#include "sharing/layers.hpp"

#include "passes/field.hpp"
#include "passes/passes.hpp"

namespace besovfit {
namespace {

// A cache line of floats, and a vector to transpose, where the members lie side by side.
constexpr Index fewest_in_a_slab = 16;

}  // namespace

Stack::Stack(const StackPlan& plan, const StackBlock& block)
    : plan(plan),
      block(block),
      positions(plan.patch.erased(0).erased(0)),
      items(plan.patch[1]),
      members(Index(block.samples.size()) * plan.patch[0] * items) {
  for (const std::vector<Magnitudes>& of_part : block.magnitudes) {
    for (Index channel = 0; channel < Index(of_part.size()); ++channel) {
      const View& field = block.noise.field;
      const double factor = field.data ? typical_factor(field.slice(0, channel)) : 1;
      const NoiseLaw law(block.noise, channel, of_part[channel], block.strength, factor);
      const double middle = law.range.low / 2 + law.range.high / 2;
      layers.push_back(
          {law, std::isfinite(middle) ? middle : 0, law.range.limits(law.unit), factor});
      follows_signal |= law.follows_signal();
    }
  }
  if (!block.lags.data) return;
  map_lags = block.lags.slice(0, 0), course_lags = block.lags;
  while (course_lags.rank() > 1) course_lags = course_lags.slice(1, 0);
}

std::vector<Stack::Slab> Stack::slabs(const Extents& begin) const {
  const int along = items > 1;
  const Index length = plan.patch[along], cuts = std::max<Index>(length / fewest_in_a_slab, 1);
  const Tiling rows({begin, plan.patch}, along ? plan.patch.with(0, 1) : plan.patch);
  std::vector<Slab> slabs;
  for (Index part = 0, first = 0; part < Index(block.samples.size()); ++part) {
    for (Index row = 0; row < rows.count(); ++row) {
      for (Index k = 0; k < cuts; ++k, first += slabs.back().count) {
        const Range range{begin[along] + k * length / cuts, begin[along] + (k + 1) * length / cuts};
        slabs.push_back({first, range.high - range.low, part, rows[row].with(along, range)});
      }
    }
  }
  return slabs;
}

const LayerNoise& Stack::layer(const Slab& slab, Index member) const {
  const Index channel = slab.box.begin[0] - block.origin[0] + (items > 1 ? 0 : member);
  return layers[slab.part * block.samples[0].shape[0] + channel];
}

View Stack::of(const View& array, const Slab& slab) const {
  return array.window(relative(slab.box, block.origin));
}

bool Stack::varies() const {
  return follows_signal || block.noise.field.data || block.noise.profile.data;
}

void Stack::variances_at(const Slab& slab, const Eigen::Ref<const Floats>& means, Floats& variances,
                         Buffer<double>& spare) const {
  const Noise& noise = block.noise;
  variances.setOnes(means.rows(), slab.count);
  if (noise.profile.data) {
    const Columns<double> profile = copied<double>(of(noise.profile, slab), spare);
    for (Index m = 0; m < slab.count; ++m) {
      const NoiseLaw& law = layer(slab, m).law;
      const double scale = law.unit > 0 ? law.sigma / law.unit : 0;
      variances.col(m) =
          (profile.col(m) * scale).min(double(most_deviations)).square().cast<float>();
    }
  }
  for (Index m = 0; m < slab.count && follows_signal; ++m) {
    const auto& [law, datum, limits, _] = layer(slab, m);
    if (!law.follows_signal()) continue;
    const SignalLaw<float> signal{float(law.signal.base), float(law.signal.gain),
                                  float(law.signal.least), float(law.signal.speckle)};
    const float shift = float((datum - law.anchor) / law.unit);
    for (Index p = 0; p < means.rows(); ++p) variances(p, m) = signal.at(means(p, m) + shift);
  }
  if (!noise.field.data) return;
  Columns<double> factors(spare.reserve(variances.size()), variances.rows(), slab.count);
  for (Index m = 0; m < slab.count; ++m) factors.col(m) = 1 / layer(slab, m).typical_factor;
  const View all = View::of(factors.data(), slab.box.size);
  Workers alone;
  for (Index c = 0; c < slab.box.size[0]; ++c) {
    View field = noise.field.slice(0, slab.box.begin[0] - block.origin[0] + c);
    Extents shape = plan.shape.erased(0), begin = slab.box.begin.erased(0);
    if (field.shape[0] == shape[0]) {  // a knot for each item, of which only the slab's are read
      field = field.window(Box::whole(field.shape).with(0, slab.box[1]));
      shape[0] = field.shape[0], begin[0] = 0;
    }
    scale_by_field(all.slice(0, c), field, shape, begin, alone);
  }
  variances.array() *= factors.square().cast<float>();
}

}  // namespace besovfit
