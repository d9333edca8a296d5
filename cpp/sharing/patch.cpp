#include "sharing/patch.hpp"

#include "passes/field.hpp"
#include "passes/passes.hpp"

namespace besovfit {
namespace {

constexpr Index slab_members = 16;  // a cache line of floats, where the members lie side by side
// In typical variances. A sigma map's larger ones count by their weights, and not in the levels.
constexpr float most_variance_in_levels = 25;
// Weights are needed only if a sample has less than this.
constexpr float nearly_full_weight = 0.25f;
// A position's variance is denoised if its own relative variance is above this.
constexpr double rough_variance = 1e-3;
// In standard deviations: the engine moves no other sample so far, and unusual ones are cut off.
constexpr float outlier_move = 4, farthest_outlier = 1e6f;
// In standard deviations. The engine leaves less than this of pure noise, nearly everywhere.
constexpr float least_remainder = 0.2f;

template <class T>
using Columns = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>>;

// The samples of a view of a slab, as columns in the buffer.
template <class T>
Columns<T> copied(const View& from, Buffer<double>& buffer) {
  T* const data = reinterpret_cast<T*>(buffer.reserve(from.shape.product()));
  convert(from, View::of(data, from.shape));
  return {data, from.shape.product(2, from.rank()), from.shape.product(0, 2)};
}

Box relative(Box box, const Extents& origin) {
  for (int a = 0; a < box.rank(); ++a) box.begin[a] -= origin[a];
  return box;
}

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
  const Extents size =
      items > 1 ? plan.patch.with(0, 1).with(1, slab_members) : plan.patch.with(0, slab_members);
  const Tiling tiling({begin, plan.patch}, size);
  std::vector<Slab> slabs;
  for (Index part = 0, first = 0; part < Index(block.samples.size()); ++part) {
    for (Index i = 0; i < tiling.count(); ++i, first += slabs.back().count)
      slabs.push_back({first, tiling[i].size.product(0, 2), part, tiling[i]});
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

const LayerNoise& StackPatch::layer_of(Index member) const {
  const Slab& slab = *(std::ranges::upper_bound(slabs_, member, {}, &Slab::first) - 1);
  return stack_.layer(slab, member - slab.first);
}

void StackPatch::mark(Index member, Index position, Mark mark) {
  marks_.resize(values.size(), none);
  marks_[member * values.rows() + position] = mark;
}

template <class T>
void StackPatch::read(const Slab& slab) {
  const Columns<T> samples = copied<T>(stack_.of(stack_.block.samples[slab.part], slab), samples_);
  for (Index m = 0; m < slab.count; ++m) {
    const auto& [law, datum, limits, _] = stack_.layer(slab, m);
    const T* const from = &samples(0, m);
    float* const to = &values(0, slab.first + m);
    const T low = T(limits.usual[0]), high = T(limits.usual[1]), centre = T(datum);
    const T flat[] = {T(law.flat[0]), T(law.flat[1])}, scale = law.unit > 0 ? T(1 / law.unit) : 0;
    int special = !(scale > 0);
    for (Index p = 0; p < samples.rows(); ++p) {
      const T y = from[p];
      to[p] = float((y - centre) * scale);
      special |= !((y >= low) & (y <= high)) | (y == flat[0]) | (y == flat[1]);
    }
    for (Index p = 0; special && p < samples.rows(); ++p) {
      const T y = from[p];
      const bool is_usual = y >= low && y <= high;
      has_gaps_ |= !is_usual;
      if (std::isnan(y)) continue;
      if (y == flat[0] || y == flat[1] || !(scale > 0))
        mark(slab.first + m, p, kept);
      else if (!is_usual)
        mark(slab.first + m, p, unusual);
      if (!is_usual) to[p] = NAN;
    }
  }
}

bool StackPatch::varies() const {
  return stack_.follows_signal || stack_.block.noise.field.data || stack_.block.noise.profile.data;
}

void StackPatch::variances_at(const Slab& slab, const Eigen::Ref<const Floats>& means,
                              Floats& variances) {
  const Noise& noise = stack_.block.noise;
  variances.setOnes(means.rows(), slab.count);
  if (noise.profile.data) {
    const Columns<double> profile = copied<double>(stack_.of(noise.profile, slab), others_);
    for (Index m = 0; m < slab.count; ++m) {
      const NoiseLaw& law = stack_.layer(slab, m).law;
      const double scale = law.unit > 0 ? law.sigma / law.unit : 0;
      variances.col(m) =
          (profile.col(m) * scale).min(double(farthest_outlier)).square().cast<float>();
    }
  }
  for (Index m = 0; m < slab.count && stack_.follows_signal; ++m) {
    const auto& [law, datum, limits, _] = stack_.layer(slab, m);
    if (!law.follows_signal()) continue;
    const SignalLaw<float> signal{float(law.signal.base), float(law.signal.gain),
                                  float(law.signal.least), float(law.signal.speckle)};
    const float shift = float((datum - law.anchor) / law.unit);
    for (Index p = 0; p < means.rows(); ++p) variances(p, m) = signal.at(means(p, m) + shift);
  }
  if (!noise.field.data) return;
  Columns<double> factors(others_.reserve(variances.size()), variances.rows(), slab.count);
  for (Index m = 0; m < slab.count; ++m) factors.col(m) = 1 / stack_.layer(slab, m).typical_factor;
  const View all = View::of(factors.data(), slab.box.size);
  Workers alone;
  for (Index c = 0; c < slab.box.size[0]; ++c) {
    View field = noise.field.slice(0, slab.box.begin[0] - stack_.block.origin[0] + c);
    Extents shape = stack_.plan.shape.erased(0), begin = slab.box.begin.erased(0);
    if (field.shape[0] == shape[0]) {  // a knot for each item, of which only the slab's are read
      field = field.window(Box::whole(field.shape).with(0, slab.box[1]));
      shape[0] = field.shape[0], begin[0] = 0;
    }
    scale_by_field(all.slice(0, c), field, shape, begin, alone);
  }
  variances.array() *= factors.square().cast<float>();
}

// A member's level is its mean variance, and a position's the mean of its variances over those.
void StackPatch::find_levels() {
  const Index rows = values.rows();
  position_levels.setOnes(rows), member_levels.setOnes(values.cols());
  if (!varies() && !has_gaps_ && marks_.empty()) return;
  FloatColumn sums = FloatColumn::Zero(rows), counts = sums, has_say(rows), variances(rows);
  double gain = 0;  // of a position's sum, which follows the signal and so has noise itself
  for (const Slab& slab : slabs_) {
    variances_at(slab, values.middleCols(slab.first, slab.count), variances_);
    for (Index m = 0, member = slab.first; m < slab.count; ++m, ++member) {
      const float most = stack_.block.noise.profile.data ? most_variance_in_levels : INFINITY;
      for (Index p = 0; p < rows; ++p) {
        const bool is_seen = values(p, member) == values(p, member);
        has_say[p] = is_seen, variances[p] = is_seen ? std::min(variances_(p, m), most) : 0;
      }
      for (Index p = 0; p < rows && stack_.block.noise.profile.data; ++p)
        if (has_say[p] && variances[p] == 0) mark(member, p, kept);
      for (Index p = 0; p < rows && !marks_.empty(); ++p)
        if (marks_[member * rows + p] == kept) has_say[p] = variances[p] = 0;
      const float variance = variances.sum() / std::max(has_say.sum(), 1.0f);
      member_levels[member] = std::sqrt(variance);
      if (!(variance > 0)) continue;
      sums += variances / variance, counts += has_say;
      const SignalLaw<double>& law = stack_.layer(slab, m).law.signal;
      gain += std::pow(law.gain / member_levels[member] + 2 * law.speckle, 2);
    }
  }
  Floats means = (counts > 0).select(sums / counts, float(NAN));
  gain /= std::pow(std::max(counts.maxCoeff(), 1.0f), 2);
  if (gain > rough_variance)
    denoise_columns(stack_.plan.maps, stack_.positions, means,
                    {.lags = stack_.map_lags, .gain = gain});
  const float least = std::max(float(gain), 1 / farthest_outlier);
  position_levels = (counts > 0).select(means.array().max(least).sqrt(), 0);
}

// The engine finds them in the patch as it is. Unusual samples that it leaves alone stay.
void StackPatch::remove_outliers() {
  const FloatColumn scales = inverse_of(position_levels);
  Floats samples = values;
  for (const Slab& slab : marks_.empty() ? std::vector<Slab>() : slabs_) {
    const auto given = copied<double>(stack_.of(stack_.block.samples[slab.part], slab), samples_);
    for (Index m = 0, member = slab.first; m < slab.count; ++m, ++member) {
      const auto& [law, datum, limits, _] = stack_.layer(slab, m);
      for (Index p = 0; p < values.rows(); ++p)
        if (marks_[member * values.rows() + p] == unusual)
          samples(p, member) = given(p, m) > datum ? farthest_outlier : -farthest_outlier;
    }
  }
  // Over the positions' levels a scene would be rougher than it is.
  const FloatColumn levels = member_levels.max(1 / farthest_outlier);
  samples.array().rowwise() /= levels.transpose();
  Floats estimate = samples;
  denoise_columns(stack_.plan.remainder, stack_.plan.patch.erased(0), estimate,
                  {.lags = stack_.block.lags, .tails = stack_.block.tails});
  for (Index member = 0; member < values.cols(); ++member) {
    for (Index p = 0; p < values.rows(); ++p) {
      const Mark was = marks_.empty() ? none : marks_[member * values.rows() + p];
      const float move = std::abs(samples(p, member) - estimate(p, member));
      if (was == unusual ? move > farthest_outlier / 2
                         : was == none && move * scales[p] > outlier_move) {
        values(p, member) = estimate(p, member) * levels[member];
        if (was == unusual) mark(member, p, none);
      }
    }
  }
}

// Also brings the values over their levels.
void StackPatch::find_weights() {
  weights.resize(0, 0);
  if (!varies() && !has_gaps_ && marks_.empty()) return;
  const FloatColumn scales = inverse_of(position_levels), member_scales = inverse_of(member_levels);
  const bool has_profile = stack_.block.noise.profile.data;
  FloatColumn own(values.rows());
  for (const Slab& slab : slabs_) {
    if (has_profile) variances_at(slab, values.middleCols(slab.first, slab.count), variances_);
    for (Index m = 0, member = slab.first; m < slab.count; ++m, ++member) {
      auto column = values.col(member).array();
      if (has_gaps_ || has_profile) {
        own.setOnes();
        if (has_profile)
          own = ((position_levels * member_levels[member]).square() / variances_.col(m).array())
                    .min(1.0f);
        own = (scales * member_scales[member] > 0).select((column == column).select(own, 0), 1);
        if (!weights.size() && own.minCoeff() < nearly_full_weight)
          weights.setOnes(values.rows(), values.cols());
        if (weights.size()) weights.col(member) = own;
        column = (column == column).select(column, 0);
      }
      column *= scales * member_scales[member];
    }
  }
  if (weights.size())
    weights.array() *= ((scales > 0).cast<float>().matrix() *
                        (member_scales > 0).cast<float>().matrix().transpose())
                           .array();
}

template <class T>
void StackPatch::load(const Extents& begin) {
  slabs_ = stack_.slabs(begin);
  values.resize(stack_.positions.product(), stack_.members);
  marks_.clear(), has_gaps_ = false;
  for (const Slab& slab : slabs_) read<T>(slab);
  find_levels();
  if (stack_.plan.removes_outliers) remove_outliers();
  find_weights();
}

void StackPatch::predict(const Slab& slab, const Factors& factors) {
  predicted_.noalias() =
      factors.maps * factors.courses.middleRows(slab.first, slab.count).transpose();
}

// A count more in the variance keeps the long tail of sparse counts from standing out.
void StackPatch::find_deviations(const Slab& slab) {
  variances_at(slab, predicted_, variances_);
  for (Index m = 0; m < slab.count; ++m) {
    const float gain = float(stack_.layer(slab, m).law.signal.gain);
    const auto usual = (position_levels * member_levels[slab.first + m]).square();
    variances_.col(m) =
        (variances_.col(m).array() + gain * gain).max(usual * nearly_full_weight).sqrt();
  }
}

void StackPatch::keep_remainder(const Factors& factors) {
  const bool has_levels = varies() || has_gaps_ || !marks_.empty();
  for (const Slab& slab : slabs_) {
    predict(slab, factors);
    auto slice = values.middleCols(slab.first, slab.count).array();
    if (!has_levels) {
      slice -= predicted_.array();
      continue;
    }
    find_deviations(slab);
    for (Index m = 0; m < slab.count; ++m) {
      const FloatColumn levels = position_levels * member_levels[slab.first + m];
      const FloatColumn rest =
          (slice.col(m) * levels - predicted_.col(m).array()) / variances_.col(m).array();
      slice.col(m) = (levels > 0 && rest == rest).select(rest, 0);
    }
    if (weights.size())
      slice = (weights.middleCols(slab.first, slab.count).array() > 0).select(slice, float(NAN));
  }
  denoise_columns(stack_.plan.remainder, stack_.plan.patch.erased(0), values,
                  {.lags = stack_.block.lags, .tails = stack_.block.tails});
  // The garrote. An array that was all gaps has nothing left either.
  for (float& value : values.reshaped())
    value =
        std::abs(value) > least_remainder ? value - least_remainder * least_remainder / value : 0;
}

template <class T>
void StackPatch::store(const Factors& factors, const FloatColumn& shares,
                       const std::vector<View>& results, const Box& box, const Box& owned) {
  const Index rows = values.rows();
  const bool is_first = (shares == 1).all();
  for (const Slab& slab : slabs_) {
    const Box written = slab.box.overlap(owned).overlap(box);
    if (written.size.product() == 0) continue;
    predict(slab, factors);
    const auto remainder = values.middleCols(slab.first, slab.count).array();
    if (!varies()) {
      predicted_.array() += remainder;
    } else if (remainder.abs().maxCoeff() > 0) {
      find_deviations(slab);
      const float most = stack_.block.noise.profile.data ? most_variance_in_levels : INFINITY;
      predicted_.array() += remainder * variances_.array().min(std::sqrt(most));
    }

    const Index size = rows * slab.count;
    Columns<T> estimate(reinterpret_cast<T*>(samples_.reserve(size)), rows, slab.count);
    for (Index m = 0; m < slab.count; ++m) {
      const auto& [law, datum, limits, _] = stack_.layer(slab, m);
      estimate.col(m) = T(datum) + T(law.unit) * predicted_.col(m).array().cast<T>();
    }
    const bool fills = !stack_.block.fills.empty();
    if (has_gaps_ && fills) {
      const auto filled = copied<T>(stack_.of(stack_.block.fills[slab.part], slab), others_);
      estimate = (estimate == estimate).select(estimate, filled);
    }
    if (has_gaps_ || !marks_.empty()) {
      const auto given = copied<T>(stack_.of(stack_.block.samples[slab.part], slab), others_);
      for (Index i = 0; i < size; ++i) {
        const bool is_kept = !marks_.empty() && marks_[slab.first * rows + i] != none;
        if (std::isnan(given(i)) ? !fills : is_kept || std::isnan(estimate(i)))
          estimate(i) = given(i);
      }
    }

    // A running mean, which leaves exact what all patches agree on.
    const View target = results[slab.part].window(relative(written, box.begin));
    const auto part_of = [&](const T* data) {
      return View::of(data, slab.box.size).window(relative(written, slab.box.begin));
    };
    if (!is_first) {
      const T* const before = reinterpret_cast<T*>(others_.reserve(size));
      convert(target, part_of(before));
      for (Index m = 0; m < slab.count; ++m) {
        T* const column = &estimate(0, m);
        const T* const earlier = before + m * rows;
        const float* const share = shares.data();
        for (Index p = 0; p < rows; ++p) {
          const T mean = earlier[p] + T(share[p]) * (column[p] - earlier[p]);
          column[p] = share[p] < 1 ? mean : column[p];
        }
      }
    }
    convert(part_of(estimate.data()), target);
  }
}

template void StackPatch::load<float>(const Extents&);
template void StackPatch::load<double>(const Extents&);
template void StackPatch::store<float>(const Factors&, const FloatColumn&, const std::vector<View>&,
                                       const Box&, const Box&);
template void StackPatch::store<double>(const Factors&, const FloatColumn&,
                                        const std::vector<View>&, const Box&, const Box&);

}  // namespace besovfit
