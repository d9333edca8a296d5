// A patch after its low-rank part is known: what stands out of the rest, and the way to the result.
#include "sharing/patch.hpp"

namespace besovfit {
namespace {

// In standard deviations. The engine leaves less than this of pure noise, nearly everywhere.
constexpr float least_remainder = 0.2f;
// Of the product of the levels. The factors have noise, which must not make a variance vanish.
constexpr float least_variance = 0.25f;

}  // namespace

void StackPatch::predict(const Slab& slab, const Factors& factors) {
  predicted_.noalias() =
      factors.maps * factors.courses.middleRows(slab.first, slab.count).transpose();
}

// A count more in the variance keeps the long tail of sparse counts from standing out.
void StackPatch::find_deviations(const Slab& slab) {
  stack_.variances_at(slab, predicted_, variances_, others_);
  for (Index m = 0; m < slab.count; ++m) {
    const float gain = float(stack_.layer(slab, m).law.signal.gain);
    const auto usual = (position_levels * member_levels[slab.first + m]).square();
    variances_.col(m) =
        (variances_.col(m).array() + gain * gain).max(usual * least_variance).sqrt();
  }
}

void StackPatch::keep_remainder(const Factors& factors) {
  for (const Slab& slab : slabs_) {
    predict(slab, factors);
    auto slice = values.middleCols(slab.first, slab.count).array();
    if (!has_levels()) {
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
  denoise_members(values);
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
    if (!stack_.varies()) {
      predicted_.array() += remainder;
    } else if (remainder.abs().maxCoeff() > 0) {
      find_deviations(slab);
      const float most = stack_.most_variance();
      predicted_.array() += remainder * variances_.array().min(std::sqrt(most));
    }

    const Index size = rows * slab.count;
    Columns<T> estimate(reinterpret_cast<T*>(samples_.reserve(size)), rows, slab.count);
    for (Index m = 0; m < slab.count; ++m) {
      const auto& [law, datum, limits, _] = stack_.layer(slab, m);
      estimate.col(m) = T(datum) + T(law.unit) * predicted_.col(m).array().cast<T>();
      // As in the engine, speckle's quiet end is not passed, so that positive data stay positive.
      const T end = T(law.signal.speckle > 0 ? law.range.low : law.range.high);
      if (!law.has_speckle() || !std::isfinite(end)) continue;
      for (T& value : estimate.col(m))
        value = law.signal.speckle > 0 ? std::max(value, end) : std::min(value, end);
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

template void StackPatch::store<float>(const Factors&, const FloatColumn&, const std::vector<View>&,
                                       const Box&, const Box&);
template void StackPatch::store<double>(const Factors&, const FloatColumn&,
                                        const std::vector<View>&, const Box&, const Box&);

}  // namespace besovfit
