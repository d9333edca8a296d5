#include "denoise/run/groups.hpp"

#include "denoise/run/sweeps.hpp"
#include "passes/field.hpp"

namespace besovfit {
namespace {

template <class Holds>
Index count_where(const View& table, Holds holds) {
  Index count = 0;
  for_each_row(table.shape, [&](const Extents& position) {
    const char* const row = table.data + position.dot(table.stride);
    for (Index k = 0; k < table.shape.back(); ++k)
      count += holds(*reinterpret_cast<const double*>(row + k * table.stride.back()));
  });
  return count;
}

NoiseLaw law_of(const Batch& batch, Index item, double typical_factor) {
  return {batch.noise, item, batch.magnitudes[item], batch.strength, typical_factor};
}

double typical_factor_of(const Batch& batch, Index item) {
  return batch.noise.field.data ? typical_factor(batch.noise.field.slice(0, item)) : 1;
}

}  // namespace

bool is_white(const Noise& noise, Index item) {
  return !noise.correlation.data ||
         count_where(noise.correlation.slice(0, item), [](double lag) { return lag != 0; }) <= 1;
}

bool has_field(const Noise& noise, Index item) {
  return noise.field.data &&
         count_where(noise.field.slice(0, item), [](double factor) { return factor != 1; }) > 0;
}

Window item_window(const View& view, Range items) {
  if (!view.data) return {};
  View part = view.slice(0, items.low);
  if (items.high - items.low > 1) {
    part.stride = part.stride.inserted(part.rank(), view.stride[0]);
    part.shape = part.shape.inserted(part.rank(), items.high - items.low);
  }
  return {part.expanded(0), Extents(part.rank())};
}

template <class T>
std::vector<ItemKind> kinds_of(const Plan& plan, const Batch& batch, Range items, Patch<T>& spare) {
  using V = Lanes<T>;
  constexpr double largest = std::numeric_limits<T>::max();
  const Index count = items.high - items.low, pitch = round_up(count, lane_count<T>);
  std::vector<ItemKind> kinds(count);
  std::vector<T> lows(pitch), highs(pitch), left_out(pitch), observed(pitch);
  for (Index k = 0; k < count; ++k) {
    const Index item = items.low + k;
    const NoiseLaw law = law_of(batch, item, typical_factor_of(batch, item));
    kinds[k].is_noiseless = !(law.unit > 0), kinds[k].is_coloured = !is_white(batch.noise, item);
    kinds[k].is_uneven = law.follows_signal() || law.is_local() || has_field(batch.noise, item);
    // A wild sample may be taken out as a spike, if those are not put back.
    const SampleLimits limits =
        (plan.spike_rule().puts_back ? law.range : SampleRange()).limits(law.unit);
    lows[k] = T(std::max(limits.tame[0], -largest)),
    highs[k] = T(std::min(limits.tame[1], largest));
  }

  // The items' axis is last even if there is one, and a few rows of them are read at a time.
  const View first = item_window(batch.samples, {items.low, items.low + 1}).view;
  View all = first;
  all.shape = first.shape.inserted(first.rank(), count);
  all.stride = first.stride.inserted(first.rank(), batch.samples.stride[0]);
  const Window samples{all, Extents(all.rank() - 1)};
  Extents size = samples.box().size;
  for (int a = 0; a < plan.axes(); ++a)
    size[a] = std::clamp<Index>(one_tile / size.product(a + 1, size.rank()), 1, size[a]);
  const Tiling tiles(samples.box(), size);
  for (Index tile = 0; tile < tiles.count(); ++tile) {
    spare.load(samples, tiles[tile]);
    for_each_vector(spare, [&, values = spare.layer()](Index i, Index x) {
      const V value = load(values + i);
      const auto is_tame = (value >= load(&lows[x])) & (value <= load(&highs[x]));
      store(&left_out[x], is_tame ? load(&left_out[x]) : 1);
      store(&observed[x], value == value ? 1 : load(&observed[x]));
    });
  }
  for (Index k = 0; k < count; ++k) {
    kinds[k].is_weighted = left_out[k] > 0 || batch.noise.profile.data;
    kinds[k].is_noiseless &= kinds[k].is_weighted;
    if (observed[k] == 0) kinds[k] = {true, false, false, false, false};
  }
  return kinds;
}

void set_up(Job& job, const Batch& batch, std::span<const Index> items) {
  const Noise& noise = batch.noise;
  const bool any_field = std::ranges::any_of(items, [&](Index i) { return has_field(noise, i); });
  const bool is_coloured = !is_white(noise, items[0]);
  std::vector<View> fields;
  std::vector<double> factors;
  job.finishing = batch.finishing;
  job.laws.reserve(items.size()), job.limits.reserve(items.size());
  for (const Index item : items) {
    if (is_coloured) job.correlations.push_back(noise.correlation.slice(0, item));
    if (any_field) {
      fields.push_back(noise.field.slice(0, item));
      factors.push_back(typical_factor(fields.back()));
    }
    NoiseLaw& law = job.laws.emplace_back(law_of(batch, item, any_field ? factors.back() : 1));
    job.limits.push_back(law.range.limits(law.unit));
    if (!job.weighted || law.unit > 0) continue;
    // Gaps are filled in units of the noise, so lend it a negligible level.
    law.unit = batch.magnitudes[item].negligible;
    job.noiseless = true;
  }
  if (is_coloured) job.coloured = job.plan.coloured_noises(job.correlations);
  if (any_field) load_knots(fields, factors, job.knots);
}

template std::vector<ItemKind> kinds_of(const Plan&, const Batch&, Range, Patch<float>&);
template std::vector<ItemKind> kinds_of(const Plan&, const Batch&, Range, Patch<double>&);

}  // namespace besovfit
