#include "noise/blind.hpp"

#include <numeric>

#include "base/thread_memory.hpp"
#include "noise/evidence.hpp"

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
bool shows_no_noise(const Tally& tally, int terms, double observed) {
  const double varying = 1 - tally.silent / tally.complete;
  return varying < 1.0 / 3 && varying * observed <= 2.0 * terms;
}

void find_flat(const Tally& tally, const Scaling& scaling, BlindNoise& noise) {
  // Where values mostly repeat, as sparse counts do, a constant leaf is no sign.
  if (tally.mostly_repeat()) return;
  for (int k = 0; k < 2; ++k)
    if (tally.stuck[k] >
        std::max(least_flat_share * tally.complete, flat_over_touching * tally.touching[k]))
      noise.flat[k] = k ? scaling.high : scaling.low;
}

// Runs between gaps show the least, and dense edges may pass for noise in them. But where it is
// least, noise cannot be far above the quiet leaves. A judgement that says so is lowered by the
// square of its excess. And it never stays above what all the runs together show.
double credibility(const Judgement& judgement, const Evidence& evidence) {
  const VarianceLaw& law = evidence.proposal.law;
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

void adopt_structure(const Inquiry& inquiry, const Evidence& evidence, Judgement& judgement,
                     Structure& structure) {
  const Extents& order = evidence.order;
  const int rank = order.rank(), axes = evidence.axes;
  const std::vector<float>& levels = evidence.proposal.field;
  if (judgement.field_share > 0 && !levels.empty()) {
    std::vector<double> factors;
    for (const float level : levels) {
      const double doubted = judgement.colour_share * std::max(level - highest_coloured_level, 0.0);
      factors.push_back(std::exp2(
          std::min(judgement.field_share * (level - doubted), level + most_doubted_quiet) / 2));
    }
    structure.field = in_item_order(factors, evidence.cells, evidence.cells, order);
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

void adopt(const Evidence& evidence, const Judgement& judgement, BlindNoise& noise) {
  const Scaling& scaling = evidence.scaling;
  double variance = judgement.variance * std::exp2(evidence.reference);
  if (evidence.is_of_runs) variance *= credibility(judgement, evidence);
  const double typical = std::sqrt(variance) / scaling.scale();
  if (!(typical > 0)) return;
  const double step = scaling.step * scaling.scale() * Scaling::span / variance;
  adopt_law(evidence.proposal.law_with(judgement.law_share, step), typical, scaling, noise);
  noise.tails = judgement.tails, noise.rounding = judgement.rounding_share * scaling.step;
  find_flat(evidence.tally, scaling, noise);
}

// Items that wait to be examined, until they fill the lanes, and then to be judged together. All
// have leaves of their own, or all have runs.
template <class T, class N>
class Docket {
 public:
  void clear() { waiting_.clear(), items_.clear(), colour_odds_.clear(); }
  // Where the next item is to be loaded.
  Subject<T>& next() { return subjects_[waiting_.size()]; }
  // Takes that one in, unless it has too few complete leaves.
  bool admit(Index item, Role role, double colour_odds) {
    Subject<T>& subject = next();
    if (subject.observed < fewest_for_a_level || subject.range.low == subject.range.high)
      return true;
    if (!subject.cut_into_leaves()) return false;
    subject.role = role;
    waiting_.push_back({item, colour_odds});
    if (Index(waiting_.size()) == lanes) examine();
    return true;
  }

  void settle(const Inquiry& inquiry, const Judge* judge, const View& results,
              std::vector<Structure>& structures) {
    examine();
    if (items_.empty()) return;
    std::vector<Judgement> judgements =
        judged(*judge, std::span(evidence_).first(items_.size()), colour_odds_);
    for (std::size_t k = 0; k < items_.size(); ++k) {
      BlindNoise& noise = results.entry<BlindNoise>(items_[k]);
      adopt(evidence_[k], judgements[k], noise);
      if (!(noise.magnitudes.noise > 0)) continue;
      Structure structure{items_[k], {}, {}};
      adopt_structure(inquiry, evidence_[k], judgements[k], structure);
      if (!structure.correlation.values.empty() || !structure.field.values.empty())
        structures.push_back(std::move(structure));
    }
  }

 private:
  static constexpr int lanes = items_in<N>;

  void examine() {
    const int count = int(waiting_.size());
    if (count == 0) return;
    std::array<const Subject<T>*, lanes> subjects;
    for (int k = 0; k < lanes; ++k) subjects[k] = &subjects_[std::min(k, count - 1)];
    examiner_.measure(subjects);
    evidence_.resize(std::max(evidence_.size(), items_.size() + count));
    std::array<Evidence*, lanes> evidence{};
    Evidence* free = &evidence_[items_.size()];
    for (int k = 0; k < count; ++k) {
      const Tally& tally = examiner_.leaves(0).tallies[k];
      if (tally.valid() > 0 &&
          !shows_no_noise(tally, subjects[k]->bands->terms, subjects[k]->observed))
        evidence[k] = free++;
    }
    if (free > &evidence_[items_.size()]) examiner_.weigh(evidence);
    for (int k = 0; k < count; ++k) {
      if (!evidence[k] || evidence[k]->inputs.empty()) continue;
      if (evidence[k] != &evidence_[items_.size()])
        std::swap(*evidence[k], evidence_[items_.size()]);
      items_.push_back(waiting_[k].first), colour_odds_.push_back(waiting_[k].second);
    }
    waiting_.clear();
  }

  std::array<Subject<T>, lanes> subjects_;
  std::vector<std::pair<Index, double>> waiting_;  // items, and their odds of colour
  Examiner<T, N> examiner_;
  std::vector<Index> items_;  // that have evidence
  std::vector<double> colour_odds_;
  std::vector<Evidence> evidence_;
};

// A thread keeps these, since allocating them is much of a small call's cost.
template <class T, class N>
struct Dockets {
  Docket<T, N> of_leaves, of_runs;

  // Finds an item's range, and admits it to one of them if it may have a noise.
  void admit(const Inquiry& inquiry, Index item, const Excerpt& excerpt, BlindNoise& noise) {
    if (excerpt.found.places.empty()) {
      Subject<T>& subject = of_leaves.next();
      subject.load(excerpt);
      const Index size = subject.sheet(0).shape().product();
      noise = {.magnitudes = {.range = subject.range},
               .observed = subject.observed / double(size),
               .is_sparse = is_sparse(subject.observed, size) && size < inquiry.shape.product()};
      if (!inquiry.judge) return;
      if (!noise.is_sparse &&
          of_leaves.admit(item, inquiry.role_of(item), inquiry.colour_odds.entry<double>(item)))
        return;
    } else {
      noise = {.magnitudes = {.range = noise.magnitudes.range}};
    }
    const SampleLimits limits = noise.magnitudes.range.limits(0);
    if (of_runs.next().load_runs(inquiry.shape, excerpt, limits.usual) >= fewest_for_a_level)
      of_runs.admit(item, inquiry.role_of(item), -INFINITY);
  }
};

template <class T, class N>
std::vector<Structure> estimate_all(const Inquiry& inquiry, const View& results, Workers& workers) {
  const std::vector<Selection> selections = noise_selections(inquiry.shape);
  const View& items = inquiry.whole;
  const Index count = results.shape[0], size = inquiry.shape.product();
  constexpr Index group = 64;
  // Small items that lie side by side are first turned round together.
  const bool turn = items.data && count > 1 && size <= 1 << 14 &&
                    std::abs(items.stride[0]) < std::abs(items.stride.back());
  // Those, and any of a few thousand samples, are too little work to be a task each.
  const Index step =
      turn || size < 1 << 12 ? std::min(group, ceil_div(count, workers.threads())) : 1;
  struct Memory {
    Patch<T> turned;
    std::vector<Structure> structures;
  };
  std::vector<Memory> memories(std::min<Index>(workers.threads(), count));
  workers.for_each(ceil_div(count, step), [&](Index task, int thread) {
    [[maybe_unused]] const FlushSubnormals flush;
    auto& [turned, structures] = memories[thread];
    auto& dockets = of_this_thread<Dockets<T, N>>([] {});
    dockets.of_leaves.clear(), dockets.of_runs.clear();
    const Range range{task * step, std::min((task + 1) * step, count)};
    View some = items.data ? items.window(Box::whole(items.shape).with(0, range)) : View{};
    if (turn) {
      turned.load({some, Extents(inquiry.shape.rank())}, Box::whole(inquiry.shape));
      some = turned.view();
    }
    Excerpt excerpt{selections, some.data ? some.slice(0, 0) : View{}, inquiry.gathered,
                    inquiry.found};
    for (Index i = range.low; i < range.high; ++i) {
      for (std::size_t k = 0; k < excerpt.gathered.size(); ++k)
        excerpt.gathered[k] = inquiry.gathered[k].slice(0, i);
      if (some.data) excerpt.whole.data = some.data + (i - range.low) * some.stride[0];
      dockets.admit(inquiry, i, excerpt, results.entry<BlindNoise>(i));
    }
    dockets.of_leaves.settle(inquiry, inquiry.judge, results, structures);
    dockets.of_runs.settle(inquiry, inquiry.judge_of_runs, results, structures);
  });
  std::vector<Structure> all;
  for (Memory& memory : memories) std::ranges::move(memory.structures, std::back_inserter(all));
  return all;
}

}  // namespace

std::vector<Structure> estimate_noise(const Inquiry& inquiry, const View& results,
                                      Workers& workers) {
  const Scalar type = (inquiry.whole.data ? inquiry.whole : inquiry.gathered[0]).type;
  // Alone as in a batch, so that a signal gets the very same sums in both.
  constexpr Index longest_side_by_side = 256;
  const Index size = inquiry.shape.product();
  const bool is_short = size == inquiry.shape.back() && size <= longest_side_by_side;
  using V = Lanes<float>;
  const auto estimate = type == Scalar::f32
                            ? (is_short ? estimate_all<float, V> : estimate_all<float, float>)
                            : (is_short ? estimate_all<double, V> : estimate_all<double, float>);
  return estimate(inquiry, results, workers);
}

}  // namespace besovfit
