#include "sharing/patch.hpp"

namespace besovfit {
namespace {

// Weights are needed only if a sample has less than this.
constexpr float nearly_full_weight = 0.25f;
// A position's variance is denoised if its own relative variance is above this.
constexpr double rough_variance = 1e-3;
// In standard deviations. The engine moves no sample so far unless it is an outlier.
constexpr float outlier_move = 4;

}  // namespace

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

// A member's level is its mean variance, and a position's the mean of its variances over those.
void StackPatch::find_levels() {
  const Index rows = values.rows();
  position_levels.setOnes(rows), member_levels.setOnes(values.cols());
  if (!has_levels()) return;
  FloatColumn sums = FloatColumn::Zero(rows), counts = sums, has_say(rows), variances(rows);
  double gain = 0;  // of a position's sum, which follows the signal and so has noise itself
  for (const Slab& slab : slabs_) {
    stack_.variances_at(slab, values.middleCols(slab.first, slab.count), variances_, others_);
    for (Index m = 0, member = slab.first; m < slab.count; ++m, ++member) {
      const float most = stack_.most_variance();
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
  const float least = std::max(float(gain), 1 / most_deviations);
  position_levels = (counts > 0).select(means.array().max(least).sqrt(), 0);
}

// A stretch of items at a time, which bounds the engine's memory. The last may overlap the one
// before.
void StackPatch::denoise_members(Floats& members) const {
  const Index items = stack_.items, stretch = stack_.plan.stretch;
  const auto run = [&](Index first, Index count) {
    denoise_columns(stack_.plan.remainder, stack_.positions.inserted(0, stretch),
                    members.middleCols(first, count),
                    {.lags = stack_.block.lags, .tails = stack_.block.tails});
  };
  if (stretch == items) return run(0, members.cols());
  for (Index layer = 0; layer < members.cols(); layer += items)
    for (Index first = 0; first < items; first += stretch)
      run(layer + std::min(first, items - stretch), stretch);
}

// The engine finds them in the patch as it is, and they become gaps. So a point of a fine texture
// that is taken for one comes back from the other members. Unusual samples that it leaves alone
// stay.
void StackPatch::remove_outliers() {
  const FloatColumn scales = inverse_of(position_levels);
  Floats samples = values;
  for (const Slab& slab : marks_.empty() ? std::vector<Slab>() : slabs_) {
    const auto given = copied<double>(stack_.of(stack_.block.samples[slab.part], slab), samples_);
    for (Index m = 0, member = slab.first; m < slab.count; ++m, ++member) {
      const auto& [law, datum, limits, _] = stack_.layer(slab, m);
      for (Index p = 0; p < values.rows(); ++p)
        if (marks_[member * values.rows() + p] == unusual)
          samples(p, member) = given(p, m) > datum ? most_deviations : -most_deviations;
    }
  }
  // Over the positions' levels a scene would be rougher than it is.
  const FloatColumn levels = member_levels.max(1 / most_deviations);
  samples.array().rowwise() /= levels.transpose();
  Floats estimate = samples;
  denoise_members(estimate);
  for (Index member = 0; member < values.cols(); ++member) {
    for (Index p = 0; p < values.rows(); ++p) {
      const Mark was = marks_.empty() ? none : marks_[member * values.rows() + p];
      const float move = std::abs(samples(p, member) - estimate(p, member));
      if (was == unusual ? move > most_deviations / 2
                         : was == none && move * scales[p] > outlier_move) {
        values(p, member) = NAN, has_gaps_ = true;
        if (was == unusual) mark(member, p, none);
      }
    }
  }
}

// Also brings the values over their levels.
void StackPatch::find_weights() {
  weights.resize(0, 0);
  if (!has_levels()) return;
  const FloatColumn scales = inverse_of(position_levels), member_scales = inverse_of(member_levels);
  const bool has_profile = stack_.block.noise.profile.data;
  FloatColumn own(values.rows());
  for (const Slab& slab : slabs_) {
    if (has_profile)
      stack_.variances_at(slab, values.middleCols(slab.first, slab.count), variances_, others_);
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

template void StackPatch::load<float>(const Extents&);
template void StackPatch::load<double>(const Extents&);

}  // namespace besovfit
