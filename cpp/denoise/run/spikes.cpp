#include "denoise/run/spikes.hpp"

#include "denoise/run/spike_test.hpp"

namespace besovfit {

// Of the field and the profile, or null if there is neither.
template <class T>
const Patch<float>* SpikeRound<T>::variance_factors(const Job& job, const Box& box) {
  if (job.has_field()) field_at_samples(job, box, factors_, spare_);
  if (!job.profile.view.data) return job.has_field() ? &factors_ : nullptr;
  if (!job.has_field()) factors_.reshape(box), factors_.fill(1);
  profile_.load(job.profile, box);
  scale_.assign(job, [&](Index item) { return job.laws[item].sigma / job.laws[item].unit; });
  const auto scale = scale_.row();
  for_each_run(box.size, profile_.stride, factors_.stride, [&](Index in, Index out) {
    for (Index x = 0; x < box.size.back(); ++x) {
      const float relative = float(profile_.layer()[in + x] * scale.values[x * scale.step]);
      factors_.layer()[out + x] *= relative * relative;
    }
  });
  return &factors_;
}

template <class T>
Window SpikeRound<T>::take_out(const Job& job, const Window& samples, const Box& box, bool defers) {
  const SpikeRule& rule = job.plan.spike_rule();
  found_.clear();
  if (rule.axes.empty() || job.noiseless) return samples;
  const bool is_known = job.spikes.is_known;
  if (is_known) job.spikes.in_box(defers, job.shape(0), box, known_);
  if (is_known && known_.empty()) return samples;
  const Box whole = job.plan.with_spike_margin(0, box);
  const bool borrows = samples_.borrow(samples, whole);
  if (!borrows) samples_.load(samples, is_known ? whole : Suspects<T>::read_for(job, box));
  const Patch<float>* const factors = variance_factors(job, box);
  const std::vector<Extents>& suspects =
      is_known ? known_ : suspects_.find(job, samples_, box, factors);
  if (!suspects.empty() && samples_.box.size != whole.size) samples_.load(samples, whole);

  for (const Extents& position : suspects) {
    const Index item = job.item_at(position);
    const NoiseLaw& law = job.laws[item];
    const T sample = samples_.layer()[samples_.offset(position)];
    // A wild sample that is to stay is better left out as a gap.
    const bool is_wild = sample < job.limits[item].tame[0] || sample > job.limits[item].tame[1];
    if (!std::isfinite(sample) || (is_wild && rule.puts_back)) continue;
    if (!(law.unit > std::numeric_limits<T>::min())) continue;
    const SpikeTest<T> test(job, samples_, position,
                            factors ? factors->layer()[factors->offset(position)] : 1, defers);
    Verdict verdict = test.alone();
    if (rule.largest_cluster > 0) {
      const Verdict other = test.in_cluster();
      if (test.taken(other) > test.taken(verdict)) verdict = other;
    }
    const double share = test.share(verdict);
    if (share == 0) continue;
    const T cleaned = T(share < 1 ? sample - share * (sample - verdict.base) : verdict.base);
    const bool is_flat = sample == T(law.flat[0]) || sample == T(law.flat[1]);
    found_.push_back({position, sample, cleaned, is_flat ? 1 : T(share)});
  }
  if (borrows && found_.empty()) return samples;
  if (borrows) samples_.load(samples, box);
  for (const Spike& spike : found_)
    samples_.layer()[samples_.offset(spike.position)] = spike.cleaned;
  return samples_.window();
}

template <class T>
void SpikeRound<T>::list(const Job& job, const Box& box, std::vector<Index>& places) const {
  const Extents stride = job.shape(0).strides();
  for (const Spike& spike : found_)
    if (box.contains(spike.position)) places.push_back(spike.position.dot(stride));
}

// A spike moves as its cleaned sample did, but less so the more surely it is one, and only towards
// the estimate.
template <class T>
void SpikeRound<T>::put_back(const Patch<T>& estimate, const Box& box) const {
  const auto plane_of = [](const Spike& spike) { return spike.position[0]; };
  for (auto spike = std::ranges::lower_bound(found_, box.begin[0], {}, plane_of);
       spike != found_.end() && spike->position[0] < box.end(0); ++spike) {
    if (!box.contains(spike->position)) continue;
    T& value = estimate.layer()[estimate.offset(spike->position)];
    const T moved = spike->sample + (1 - spike->share) * (value - spike->cleaned);
    value = std::clamp(moved, std::min(value, spike->sample), std::max(value, spike->sample));
  }
}

template class SpikeRound<float>;
template class SpikeRound<double>;

}  // namespace besovfit
