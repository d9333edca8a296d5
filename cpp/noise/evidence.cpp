#include "noise/evidence.hpp"

#include <numeric>
#include <ranges>

namespace besovfit {
namespace {

using V = Lanes<float>;

template <class N>
N highest_white(const Leaves<N>& leaves, const Floor<N>& floor) {
  const Bands& bands = *leaves.bands;
  N mean{};
  for (int b = 1; b < bands.count; ++b)
    if (bands.in_measure[b] != 0) mean += bands.in_measure[b] * power_of_two(floor.mean[b]);
  const N valid = for_items<N>([&](int k) { return leaves.tallies[k].valid(); });
  return exact_log(mean * (1 + square_root(2 / (bands.measure_size * valid))));
}

}  // namespace

template <class T, class N>
void Examiner<T, N>::measure_level(int level, float samples, const Emphasis* emphasis) {
  std::array<LeafSource<T>, items> sources;
  for (int k = 0; k < items; ++k) sources[k] = subjects_[k]->source(level);
  leaves_[level].bands = subjects_[0]->bands;
  leaves_[level].measure(sources, samples, emphasis);
}

template <class T, class N>
void Examiner<T, N>::measure(const Subjects& subjects, const Emphasis* emphasis) {
  subjects_ = subjects;
  const Bands& bands = *subjects[0]->bands;
  float samples = 1;
  for (int level = 0; level < bands.levels; ++level) {
    measure_level(level, samples, emphasis);
    for (int a = 0; a < bands.axes; ++a) samples *= float(bands.factor);
  }
  if (!emphasis && bands.axes == 2) look_past_mosaic();
}

// A pattern that repeats every two samples, as colour filters and interlacing do, is in the odd
// terms of every band. Noise has less there than in the even ones, so where there is more they
// count less.
template <class T, class N>
void Examiner<T, N>::look_past_mosaic() {
  const Leaves<N>& leaves = leaves_[0];
  const Bands& bands = *leaves.bands;
  const float chance = 5 / std::sqrt(leaves.tallies[0].valid() + 1);
  std::array<float, 4> weights;
  for (int k = 0; k < 4; ++k)
    weights[k] = std::exp2(-3 * std::clamp(leaves.by_parity[k] - chance, 0.f, 8.f));
  if (std::ranges::min(weights) == 1) return;
  Emphasis emphasis;
  for (int j = 0; j < bands.terms; ++j) emphasis[j] = weights[bands.parity[j]];
  measure_level(0, 1, &emphasis);
}

template <class T, class N>
void Examiner<T, N>::add_level(int level, const Floor<N>& even, const Floor<N>& varying) {
  const Leaves<N>& leaves = leaves_[level];
  const Bands& bands = *leaves.bands;
  for (int b = 0; b < bands.count; ++b) {
    const N quiet = varying.quiet[b];
    add(quiet - reference_);
    add(even.quiet[b] - quiet), add(varying.white[b] - quiet), add(varying.typical[b] - quiet);
    add(varying.mean[b] - varying.typical[b]), add(varying.quiet_typical[b] - quiet);
    if (level == 0) add(leaves.weakest[b] + leaves.unpredicted[b]);
  }
  for (const Floor<N>* floor : {&even, &varying}) {
    for (const N share : floor->near_quiet) add(share);
    for (const N share : floor->near_white) add(share);
    add(floor->white_share), add(floor->quiet_share);
  }
  add(even.white_level - reference_), add(varying.quietest_row - reference_);
  for (int k = 0; k < 2; ++k)
    add(varying.peakedness[k]), add(larger(varying.skewness[k], -varying.skewness[k]));
  // Leaves may overlap, so the samples tell how much is known.
  add(rough_log(1 + for_items<N>([&](int k) {
                  const double samples = double(subjects_[k]->sheet(level).shape().product());
                  return leaves.tallies[k].valid() / float(leaves.grids[k]->count()) * samples /
                         bands.terms;
                })));
  add_each([&](int k) { return leaves.tallies[k].silent / leaves.tallies[k].complete; });
  add(N{} + 1);
}

// Returns the floor of the finest. An item has zeros from its first level without a valid leaf.
template <class T, class N>
Floor<N> Examiner<T, N>::add_levels() {
  const Bands& bands = *leaves_[0].bands;
  const std::ptrdiff_t coarse_inputs = 6 * bands.count + 35;  // as add_level makes them
  Floor<N> finest;
  N is_there = N{} + 1;
  for (int level = 0; level < bands.levels; ++level) {
    const Leaves<N>& leaves = leaves_[level];
    is_there *= for_items<N>([&](int k) { return leaves.tallies[k].valid() > 0; });
    if (level > 0 && !any_of(is_there + V{} > 0)) {
      next_ = std::fill_n(next_, coarse_inputs, N{});
      continue;
    }
    const Floor<N> even = finder_.find(leaves, nullptr);
    if (level == 0) {
      std::array<const Lattice*, items> lattices;
      for (int k = 0; k < items; ++k)
        lattices[k] = subjects_[k]->role.is_mixture ? nullptr : &subjects_[k]->lattice;
      variation_.fit(leaves, even, finder_.quiet(), subjects_[0]->cells, lattices);
    }
    Floor<N> varying = even;
    if (!variation_.is_constant()) {
      variation_.factors(leaves, relative_, by_field_);
      relative_.assign(relative_, [&](Index i) { return relative_(i) * by_field_(i); });
      varying = finder_.find(leaves, &relative_);
    }
    N highest{};
    if (level == 0) {
      reference_ = varying.white_level, even_white_level_ = even.white_level, finest = varying;
      highest = larger(highest_white(leaves, even), highest_white(leaves, varying)) - reference_;
    }
    N* const first = next_;
    add_level(level, even, varying);
    for (N* input = first; input < next_; ++input) *input = is_there > 0 ? *input : 0;
    for (int k = 0; k < items; ++k) {
      if (!evidence_[k] || !(of_item(is_there, k) > 0)) continue;
      Evidence& own = *evidence_[k];
      if (level == 0)
        own.reference = of_item(reference_, k), own.highest_white = of_item(highest, k);
      own.levels = level + 1;
      for (int b = 0; b < bands.count; ++b) {
        own.even[level][b] = of_item(even.quiet[b], k) - own.reference;
        own.varying[level][b] = of_item(varying.quiet[b], k) - own.reference;
      }
    }
  }
  return finest;
}

template <class T, class N>
void Examiner<T, N>::add_lines(const std::array<LineSpectrum, items>& lines, N level) {
  const N pairs = for_items<N>([&](int k) { return lines[k].pairs; });
  for (int b = 0; b < LineSpectrum::bands; ++b) {
    const N floor = for_items<N>([&](int k) { return lines[k].floor[b]; }),
            typical = for_items<N>([&](int k) { return lines[k].typical[b]; });
    add(pairs > 0 ? floor - reference_ - level : 0), add(typical - floor);
    add(for_items<N>([&](int k) { return lines[k].mean[b]; }) - typical);
  }
  add_each([&](int k) { return lines[k].gaps; });
  add(pairs > 0 ? rough_log(1 + for_items<N>([&](int k) { return lines[k].length; })) : 0);
  add(rough_log(1 + pairs));
}

template <class T, class N>
void Examiner<T, N>::add_differences(int axis) {
  std::array<Variogram, items> found{};
  for (int k = 0; k < items; ++k) {
    const Subject<T>& subject = *subjects_[k];
    if (evidence_[k])
      found[k] = differences_.variogram(subject.excerpt, axis, subject.scaling.scale(),
                                        subject.range.limits(0).usual, of_item(reference_, k));
  }
  const N least = for_items<N>([&](int k) { return found[k].least; });
  add(least), add(for_items<N>([&](int k) { return found[k].usual; }) - least);
  add(for_items<N>([&](int k) { return found[k].near.mean; }) - least);
  using Spread = Variogram::Spread;
  for (const auto which : {&Variogram::near, &Variogram::far}) {
    const auto all = [&](float Spread::* number) {
      return for_items<N>([&](int k) { return found[k].*which.*number; });
    };
    const N cluster = all(&Spread::cluster);
    add(cluster), add(all(&Spread::mean) - cluster), add(all(&Spread::typical) - cluster);
    add(all(&Spread::share)), add(rough_log(1 + all(&Spread::pairs)));
  }
}

// In eight samples a burst of tones looks like loud noise. The spectrum round the loudest cell of
// the field tells them apart.
template <class T, class N>
void Examiner<T, N>::add_loudest_places() {
  std::array<LineSpectrum, items> lines{};
  float loudness[items] = {};
  for (int k = 0; k < items; ++k) {
    const Subject<T>& subject = *subjects_[k];
    const std::vector<float>& levels = variation_.proposals()[k].field;
    if (levels.empty()) continue;
    const Index across = subject.cells.back(), length = subject.sheet(0).shape().back();
    const auto with_neighbours = [&](Index c) {
      return levels[c - (c % across > 0)] + 2 * levels[c] + levels[c + (c % across + 1 < across)];
    };
    const Index cell =
        std::ranges::max(std::views::iota(Index{0}, Index(levels.size())), {}, with_neighbours);
    const Index place = (2 * (cell % across) + 1) * length / (2 * across);
    const Index run = subject.excerpt.selections[0].lengths[int(subject.order.back())];
    const T* const row = subject.sheet(0).samples().layer();
    lines[k] = lines_.near({row + place / run * run, std::size_t(run)}, place % run,
                           subject.scaling.scale(), subject.range.limits(0).usual);
    loudness[k] = levels[cell];
  }
  add_lines(lines, load_as<N>(loudness));
}

// The level at which the law's gain would be the lattice's step, as that of counts is.
template <class T, class N>
float Examiner<T, N>::level_of_counts(int k) const {
  const Lattice& lattice = subjects_[k]->lattice;
  const double slope = variation_.proposals()[k].law.linear / Scaling::span;
  if (slope == 0 || lattice.step == 0) return 0;
  const double level =
      std::log2(lattice.step * subjects_[k]->scaling.scale() / slope) - of_item(reference_, k);
  return float(std::clamp(level, -8.0, 8.0) * lattice.whole_steps);
}

template <class T, class N>
void Examiner<T, N>::add_lattices(N log_range) {
  const auto all = [&](auto number) {
    return for_items<N>([&](int k) { return number(subjects_[k]->lattice); });
  };
  const N repeating = all([](const Lattice& own) { return ramp(own.repeats, 0.002, 0.01); });
  const N steps = for_items<N>([&](int k) {
    return std::max(subjects_[k]->lattice.step * subjects_[k]->scaling.scale() / Scaling::span,
                    1e-9);
  });
  const auto counted = [&](int count) {
    return all([=](const Lattice& own) { return own.from_extreme[count]; });
  };
  const N none = counted(0), one = counted(1), more = counted(2);
  add(all(std::mem_fn(&Lattice::repeats)));
  for (const N value :
       {rough_log(1 + all(std::mem_fn(&Lattice::changes))),
        all(std::mem_fn(&Lattice::single_steps)), all(std::mem_fn(&Lattice::whole_steps)),
        -rough_log(steps), rough_log(steps * steps / 12) + log_range,
        none / (none + one + more + 1), rough_log(1 + one), rough_log(1 + more),
        rough_log(1 + one * one / (2 * none + 1))})  // Poisson counts have this many twos
    add(repeating * value);
}

// What the samples' values say, as opposed to their spectrum.
template <class T, class N>
void Examiner<T, N>::add_values(const Floor<N>& floor) {
  const Leaves<N>& leaves = leaves_[0];
  const auto& tallies = leaves.tallies;
  const N total = leaves.weight.sum();
  const N log_range = rough_log(float(Scaling::span * Scaling::span)) - reference_;
  const N centre = leaves.weight.sum_of(leaves.mean) / total;
  const N spread = leaves.weight.sum_of(
      [&](Index i) { return (leaves.mean(i) - centre) * (leaves.mean(i) - centre); });
  add(log_range), add(rough_log(spread / total + 1e-8f) + log_range),
      add(larger(centre - 0.5f, 0.5f - centre));
  add_each([&](int k) { return tallies[k].complete / float(leaves.grids[k]->count()); });
  add_each([&](int k) { return tallies[k].clipped / tallies[k].valid(); });
  add_each(
      [&](int k) { return (tallies[k].stuck[0] + tallies[k].stuck[1]) / tallies[k].complete; });
  add_each([&](int k) { return tallies[k].repeats / tallies[k].valid(); });

  add(floor.skewness[1] * for_items<N>([&](int k) {
        const VarianceLaw& law = variation_.proposals()[k].law;
        const double slope = law.linear + law.square;
        return law.direction * slope / (slope + 1);
      }));
  for (const N fact : variation_.describe(leaves)) add(fact);
  add_lattices(log_range);
}

// The lines along each axis of the leaves, and the levels that rest on them and on the floor.
template <class T, class N>
void Examiner<T, N>::add_white_levels(const Floor<N>& finest) {
  const Subject<T>& first = *subjects_[0];
  const Bands& bands = *first.bands;
  float between_tones[items] = {}, least_between_tones[items] = {}, axes_with_lines[items] = {};
  for (int a = first.order.rank() - bands.axes; a < first.order.rank(); ++a) {
    const int axis = first.excerpt.has_runs() ? first.excerpt.runs_along : int(first.order[a]);
    // A larger leaf has enough terms to show cycles and plateaus itself.
    if (bands.axes == 1) add_differences(axis);
    std::array<LineSpectrum, items> lines{};
    for (int k = 0; k < items; ++k) {
      const Subject<T>& subject = *subjects_[k];
      if (evidence_[k])
        lines[k] = lines_.spectrum(subject.excerpt, axis, subject.scaling.scale(),
                                   subject.range.limits(0).usual);
      if (lines[k].pairs == 0) continue;
      auto floors = lines[k].floor;
      for (int round = 0; round < LineSpectrum::bands; ++round)  // a sort without branches
        for (int b = round % 2; b + 1 < LineSpectrum::bands; b += 2)
          std::tie(floors[b], floors[b + 1]) =
              std::pair(smaller(floors[b], floors[b + 1]), larger(floors[b], floors[b + 1]));
      between_tones[k] +=
          (floors[1] + floors[2] + floors[3] + floors[4]) / 4 - of_item(reference_, k);
      least_between_tones[k] += floors[0] - of_item(reference_, k), ++axes_with_lines[k];
    }
    add_lines(lines, N{});
  }
  N lowest_band = N{} + INFINITY, lowest_term = lowest_band;
  for (int b = 0; b < bands.count; ++b) {
    const N level = finest.white[b] - reference_;
    lowest_band = smaller(level, lowest_band);
    lowest_term = smaller(level + leaves_[0].weakest[b] + leaves_[0].unpredicted[b], lowest_term);
  }
  const N axes = larger(load_as<N>(axes_with_lines), N{} + 1);
  const N levels[Evidence::white_count] = {
      N{},
      even_white_level_ - reference_,
      (finest.white[bands.count - 1] + finest.white[bands.count - 2]) / 2 - reference_,
      lowest_band,
      lowest_term,
      finest.quietest_row - reference_,
      load_as<N>(between_tones) / axes,
      load_as<N>(least_between_tones) / axes,
      for_items<N>([&](int k) { return level_of_counts(k); })};
  next_ = std::copy(levels + 2, levels + Evidence::white_count, next_);
  for (int k = 0; k < items; ++k)
    for (int j = 0; evidence_[k] && j < Evidence::white_count; ++j)
      evidence_[k]->white_levels[j] = of_item(levels[j], k);
}

template <class T, class N>
void Examiner<T, N>::weigh(const std::array<Evidence*, items>& evidence) {
  const int axes = subjects_[0]->bands->axes;
  const bool has_runs = subjects_[0]->excerpt.has_runs();
  evidence_ = evidence, next_ = inputs_;
  const Floor<N> finest = add_levels();
  add_values(finest), add(N{} + float(has_runs));
  if (axes == 1) add_loudest_places();
  if (axes == 2) add(N{} + std::ranges::max(leaves_[0].by_parity));
  add_white_levels(finest);
  add_each([&](int k) { return axes == 2 ? subjects_[k]->role.brightness : 0; });
  add_each([&](int k) { return axes == 2 ? subjects_[k]->role.chroma : 0; });

  // Small differences matter most, so large ones count by their root.
  N total{};
  for (N* input = inputs_; input < next_; ++input)
    if (any_of(*input + V{} != 0)) total += * input /= square_root(1 + larger(*input, -*input) / 2);
  // From (input, item) to (item, input), a square at a time.
  const Index count = next_ - inputs_;
  if constexpr (items > 1)
    for (Index first = 0; first < count; first += items) deinterleave<items>(inputs_ + first);
  for (int k = 0; k < items; ++k) {
    if (!evidence[k]) continue;
    Evidence& own = *evidence[k];
    const Subject<T>& subject = *subjects_[k];
    own.inputs.resize(round_up(count, items));
    for (Index first = 0; first < count; first += items)
      store(&own.inputs[first], inputs_[first + k]);
    own.inputs.resize(std::isfinite(of_item(total, k)) ? count : 0);
    own.axes = axes, own.is_of_runs = has_runs, own.scaling = subject.scaling;
    own.tally = leaves_[0].tallies[k], own.proposal = variation_.proposals()[k];
    own.order = subject.order, own.cells = subject.cells;
  }
}

template class Examiner<float, float>;
template class Examiner<double, float>;
template class Examiner<float, V>;
template class Examiner<double, V>;

}  // namespace besovfit
