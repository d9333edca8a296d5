#include "noise/blind.hpp"

#include <numeric>

#include "noise/evidence.hpp"
#include "noise/usual.hpp"

namespace besovfit {
namespace {

// An extreme is flat if this share of the leaves is stuck at it, and this many for each that only
// touches it: solid areas, as opposed to noise that often reaches it.
constexpr double least_flat_share = 0.01, flat_over_touching = 0.7;
// A patch of texture has the spectrum of correlated noise, and would pass for a loud part of it. So
// the variance of such noise rises by at most this many bits above its typical one.
constexpr double highest_coloured_level = 1;
// A loud place may be signal, but a quiet one has no more noise than it shows. Doubt in a field
// raises a cell by at most this many bits.
constexpr double most_doubted_quiet = 1;
// Summed over the lags. No level's noise would differ by a tenth in deviation.
constexpr double negligible_correlation = 0.05;

// If nothing varies but two leaves' worth of samples, that is one feature on a constant ground, and
// nothing says that it is a count.
bool shows_no_noise(const Leaves& leaves, double observed) {
  const double varying = 1 - leaves.tally.silent / leaves.tally.complete;
  return varying < 1.0 / 3 && varying * observed <= 2.0 * leaves.bands->terms;
}

void find_flat(const Tally& tally, BlindNoise& noise) {
  // Where values mostly repeat, as sparse counts do, a constant leaf is no sign.
  if (tally.mostly_repeat()) return;
  for (int k = 0; k < 2; ++k)
    if (tally.stuck[k] >
        std::max(least_flat_share * tally.complete, flat_over_touching * tally.touching[k]))
      noise.flat[k] = k ? noise.magnitudes.range.high : noise.magnitudes.range.low;
}

// Runs between gaps show the least, and dense edges may pass for noise in them. But where it is
// least, noise cannot be far above the quiet leaves. A judgement that says so is lowered by the
// square of its excess. And it never stays above what all the runs together show.
double credibility(const Judgement& judgement, const Evidence& evidence, const VarianceLaw& law) {
  constexpr double allowed = 2;  // in bits; the quiet leaves of noise alone lie 0.7 below it
  const PerBand& shares = Bands::of(1).in_measure;
  const double floor =
      std::inner_product(shares.begin(), shares.end(), evidence.even[0].begin(), 0.0);
  const double least = std::log2(judgement.variance * law.weakened(judgement.law_share).base);
  const double above_all = std::log2(judgement.variance) - evidence.highest_white;
  const double lowered = std::max({2 * (least - floor - allowed), above_all, 0.0});
  return std::exp2(-(1 - judgement.rounding_share) * lowered);
}

// From a law over the data's range, which is 1 at a typical leaf whose noise is `typical`. No step
// squares a number in the data's units, which might not fit.
void adopt_law(const VarianceLaw& law, double typical, const Scaling& scaling, BlindNoise& noise) {
  noise.sigma = noise.magnitudes.noise = typical;
  if (law.is_constant()) return;
  const double half_range = scaling.high / 2 - scaling.low / 2, relative = typical / half_range / 2;
  const auto signal = [&](double place) {
    return scaling.low + place * half_range + place * half_range;
  };
  // The gain's sign tells the direction, so it is never quite zero.
  const double linear = std::max(law.linear, 1e-9 * std::sqrt(law.square * law.base));
  noise.sigma *= std::sqrt(law.base), noise.offset = signal(law.offset);
  noise.gain = law.direction * linear * relative * typical;
  noise.speckle = std::sqrt(law.square) * relative;
  const double rise = std::max(1 - law.base, 0.0);
  const double to_typical =
      2 * rise / (linear + std::sqrt(linear * linear + 4 * law.square * rise));
  noise.magnitudes.signal = signal(law.offset + law.direction * to_typical);
}

// Values over the sheet's axes, cut to `wanted` and brought back to the item's order of axes.
Table in_item_order(const std::vector<double>& values, const Extents& held, const Extents& wanted,
                    const Extents& order) {
  Table table{held, std::vector<double>(wanted.product())};
  Extents stride = held;
  for (int a = 0; a < held.rank(); ++a)
    table.shape[int(order[a])] = wanted[a], stride[int(order[a])] = held.strides()[a];
  double* out = table.values.data();
  for_each_index(table.shape, [&](const Extents& at) { *out++ = values[at.dot(stride)]; });
  return table;
}

template <class T>
void adopt_structure(const Inquiry& inquiry, const Examiner<T>& examiner, Judgement& judgement,
                     Structure& structure) {
  const Extents& order = examiner.order();
  const int rank = order.rank(), axes = examiner.leaves(0).bands->axes;
  const std::vector<float>& levels = examiner.variation().field();
  if (judgement.field_share > 0 && !levels.empty()) {
    std::vector<double> factors;
    for (const float level : levels) {
      const double doubted = judgement.colour_share * std::max(level - highest_coloured_level, 0.0);
      factors.push_back(std::exp2(
          std::min(judgement.field_share * (level - doubted), level + most_doubted_quiet) / 2));
    }
    structure.field = in_item_order(factors, examiner.cells(), examiner.cells(), order);
  }
  if (judgement.mixture.empty()) return;
  Extents held(rank, 1), wanted = held;
  for (int a = rank - axes; a < rank; ++a)
    held[a] = inquiry.judge->lags, wanted[a] = std::min(held[a], inquiry.shape[int(order[a])]);
  const auto lags = correlation_of(*inquiry.judge, std::move(judgement.mixture), axes);
  const auto add_size = [](double sum, double lag) { return sum + std::abs(lag); };
  if (std::accumulate(lags.begin() + 1, lags.end(), 0.0, add_size) > negligible_correlation)
    structure.correlation = in_item_order(lags, held, wanted, order);
}

template <class T>
BlindNoise estimate_one(const Inquiry& inquiry, const Excerpt& excerpt, Structure& structure) {
  Examiner<T>& examiner = Examiner<T>::of_this_thread();
  const Sheet<T>& sheet = examiner.load(excerpt);
  BlindNoise noise;
  const SampleRange& range = noise.magnitudes.range = sample_range(sheet, noise.observed);
  const double observed = noise.observed;
  noise.observed /= double(sheet.shape().product());
  if (!inquiry.judge) return noise;
  noise.lacks_leaves = observed == 0 || (range.low == range.high && noise.observed < 1);
  if (observed < fewest_for_a_level || range.low == range.high) {
    noise.lacks_leaves |= noise.observed < 1;
    return noise;
  }
  examiner.measure(excerpt, range);
  const Leaves& finest = examiner.leaves(0);
  noise.lacks_leaves = finest.are_too_few();
  if (noise.lacks_leaves || shows_no_noise(finest, observed)) return noise;

  const Evidence& evidence = examiner.weigh(excerpt, range, inquiry.role);
  if (evidence.inputs.empty()) return noise;
  Judgement judgement =
      judged(*inquiry.judge, evidence, finest.bands->axes,
             excerpt.has_runs() ? -INFINITY : inquiry.colour_odds.entry<double>(structure.item));
  const Scaling& scaling = examiner.scaling();
  double variance = judgement.variance * std::exp2(evidence.reference);
  if (excerpt.has_runs()) variance *= credibility(judgement, evidence, examiner.variation().law());
  const double typical = std::sqrt(variance) / scaling.scale();
  if (!(typical > 0)) return noise;
  const double step = scaling.step * scaling.scale() * Scaling::span / variance;
  adopt_law(examiner.variation().law_with(judgement.law_share, step, finest), typical, scaling,
            noise);
  noise.tails = judgement.tails, noise.rounding = judgement.rounding_share * scaling.step;
  find_flat(finest.tally, noise);
  adopt_structure(inquiry, examiner, judgement, structure);
  return noise;
}

template <class T>
std::vector<Structure> estimate_all(const Inquiry& inquiry, const View& results, Workers& workers) {
  const std::vector<Selection> selections = noise_selections(inquiry.shape);
  const View& items = inquiry.whole;
  const Index count = results.shape[0], size = inquiry.shape.product();
  constexpr Index group = 16;
  // Small items that lie side by side are first turned round together.
  const bool turn = items.data && count > 1 && size <= 1 << 14 &&
                    std::abs(items.stride[0]) < std::abs(items.stride.back());
  // Those, and any of a few thousand samples, are too little work to be a task each.
  const Index step = turn || size < 1 << 12 ? group : 1;
  struct Memory {
    Patch<T> turned;
    std::vector<Structure> structures;
  };
  std::vector<Memory> memories(std::min<Index>(workers.threads(), count));
  workers.for_each(ceil_div(count, step), [&](Index task, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    auto& [turned, structures] = memories[thread];
    const Range range{task * step, std::min((task + 1) * step, count)};
    View some = items.data ? items.window(Box::whole(items.shape).with(0, range)) : View{};
    if (turn) {
      turned.load({some, Extents(inquiry.shape.rank())}, Box::whole(inquiry.shape));
      some = turned.view();
    }
    std::vector<View> parts = inquiry.gathered;
    for (Index i = range.low; i < range.high; ++i) {
      for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = inquiry.gathered[k].slice(0, i);
      const Excerpt excerpt{selections, some.data ? some.slice(0, i - range.low) : View{}, parts,
                            inquiry.runs_along};
      Structure structure{i, {}, {}};
      results.entry<BlindNoise>(i) = estimate_one<T>(inquiry, excerpt, structure);
      if (!structure.correlation.values.empty() || !structure.field.values.empty())
        structures.push_back(std::move(structure));
    }
  });
  std::vector<Structure> all;
  for (Memory& memory : memories) std::ranges::move(memory.structures, std::back_inserter(all));
  return all;
}

}  // namespace

std::vector<Structure> estimate_noise(const Inquiry& inquiry, const View& results,
                                      Workers& workers) {
  const Scalar type = (inquiry.whole.data ? inquiry.whole : inquiry.gathered[0]).type;
  return (type == Scalar::f32 ? estimate_all<float> : estimate_all<double>)(inquiry, results,
                                                                            workers);
}

}  // namespace besovfit
