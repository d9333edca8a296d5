#include "noise/evidence.hpp"

#include <numeric>
#include <ranges>

#include "base/thread_memory.hpp"
#include "noise/usual.hpp"

namespace besovfit {
namespace {

// The cells of the field: a block along an axis that has several, and else a leaf or a few.
Extents field_cells(const Selection& blocks, int axes) {
  constexpr Index most = 256;
  Extents cells = blocks.lengths;
  for (Index side = axes == 1 ? 24 : leaf_side(axes);; side += side / 4) {
    Index whole_cells = 1;
    for (int a = 0; a < cells.rank(); ++a) {
      const Index runs = Index(blocks.starts[a].size());
      cells[a] = runs > 1 ? runs : std::max<Index>(blocks.lengths[a] / side, 1);
      whole_cells *= runs > 1 ? 1 : cells[a];
    }
    if (cells.product() <= most || whole_cells == 1) return cells;
  }
}

float log_of(double value) { return rough_log(float(value)); }

float highest_white(const Leaves& leaves, const Floor& floor) {
  const Bands& bands = *leaves.bands;
  float mean = 0;
  for (int b = 1; b < bands.count; ++b) mean += bands.in_measure[b] * std::exp2(floor.mean[b]);
  const float terms = bands.measure_size * (leaves.tally.complete - leaves.tally.silent);
  return std::log2(mean * (1 + std::sqrt(2 / terms)));
}

}  // namespace

template <class T>
Examiner<T>& Examiner<T>::of_this_thread() {
  return besovfit::of_this_thread<Examiner>([] {});
}

// It rests on samples at a few fixed places, which would miss most of a sparse item's.
template <class T>
SampleRange Examiner<T>::range(double& observed) {
  const SampleRange found = sample_range(sheets_[0], observed);
  if (observed == 0 || !is_sparse(observed, sheets_[0].shape().product())) return found;
  sheets_[1].load_observed(sheets_[0], Index(observed));
  return sample_range(sheets_[1], observed);
}

// The leaves extend along the axes that have room, and of more than three along the smoothest.
template <class T>
void Examiner<T>::arrange(const Excerpt& excerpt, int axes) {
  const Extents shape = sheets_[0].shape();
  const int rank = shape.rank();
  const auto has_room = [&](Index n) { return n >= leaf_side(axes); };
  const bool must_choose = !excerpt.has_runs() && std::ranges::count_if(shape, has_room) > axes;
  std::array<double, max_axes> cost{};
  order_ = shape;
  for (int a = 0; a < rank; ++a) {
    order_[a] = a;
    constexpr double largest = std::numeric_limits<double>::max();
    cost[a] = !has_room(shape[a]) ? INFINITY
              : must_choose       ? std::min(sheets_[0].roughness(a), largest)
                                  : 0;
  }
  Index* const first = &order_[0];
  std::sort(first, first + rank,
            [&](Index a, Index b) { return std::pair(-cost[a], a) < std::pair(-cost[b], b); });
  std::sort(first, first + rank - axes), std::sort(first + rank - axes, first + rank);
  if (!std::ranges::is_sorted(order_)) sheets_[0].transpose(order_);

  cells_ = Extents(rank, 1);
  if (excerpt.has_runs()) return;
  const Extents cells = field_cells(excerpt.selections[0], axes);
  for (int a = 0; a < rank; ++a) cells_[a] = cells[int(order_[a])];
}

template <class T>
bool Examiner<T>::measure(const Excerpt& excerpt, const SampleRange& range,
                          const Emphasis* emphasis) {
  const Bands& bands = Bands::of(excerpt.has_runs() ? 1 : leaf_axes(sheets_[0].shape()));
  if (!std::isnan(range.fill[0]) || !std::isnan(range.fill[1]))
    sheets_[0].keep_between(T(range.low), T(range.high));
  arrange(excerpt, bands.axes);
  lattice_ = sheets_[0].lattice(T(range.low), T(range.high));
  scaling_ = {range.low, range.high, lattice_.step};

  leaves_ = sets_[excerpt.has_runs()].data();
  float samples = 1;
  for (int level = 0; level < bands.levels; ++level) {
    Sheet<T>& sheet = sheets_[level];
    Leaves& leaves = leaves_[level];
    if (level > 0) {
      sheet.coarsen(sheets_[level - 1], bands.axes, bands.factor);
      for (int a = 0; a < bands.axes; ++a) samples *= float(bands.factor);
    }
    if (leaves.bands != &bands || !leaves.grid.is_for(sheet.shape(), cells_))
      leaves.grid.lay(sheet.shape(), sheet.samples().stride, cells_, *(leaves.bands = &bands));
    leaves.measure(sheet, scaling_, samples, emphasis);
    if (level == 0 && leaves.are_too_few()) return false;
  }
  if (!emphasis) look_past_mosaic();
  return true;
}

// A pattern that repeats every two samples, as colour filters and interlacing do, is in the odd
// terms of every band. Noise has less there than in the even ones, so where there is more they
// count less.
template <class T>
void Examiner<T>::look_past_mosaic() {
  Leaves& leaves = leaves_[0];
  const Bands& bands = *leaves.bands;
  const float chance = 5 / std::sqrt(leaves.tally.complete - leaves.tally.silent + 1);
  std::array<float, 4> weights;
  for (int k = 0; k < 4; ++k)
    weights[k] = std::exp2(-3 * std::clamp(leaves.by_parity[k] - chance, 0.f, 8.f));
  if (std::ranges::min(weights) == 1) return;
  Emphasis emphasis;
  for (int j = 0; j < bands.terms; ++j) emphasis[j] = weights[bands.parity[j]];
  leaves.measure(sheets_[0], scaling_, 1, &emphasis);
}

template <class T>
void Examiner<T>::add_level(int level, const Floor& even, const Floor& varying) {
  const Leaves& leaves = leaves_[level];
  const Bands& bands = *leaves.bands;
  const float reference = evidence_.reference;
  for (int b = 0; b < bands.count; ++b) {
    const float quiet = varying.quiet[b];
    add(evidence_.varying[level][b] = quiet - reference);
    evidence_.even[level][b] = even.quiet[b] - reference;
    add(even.quiet[b] - quiet), add(varying.white[b] - quiet), add(varying.typical[b] - quiet);
    add(varying.mean[b] - varying.typical[b]), add(varying.quiet_typical[b] - quiet);
    if (level == 0) add(leaves.weakest[b] + leaves.unpredicted[b]);
  }
  for (const Floor* floor : {&even, &varying}) {
    for (const float share : floor->near_quiet) add(share);
    for (const float share : floor->near_white) add(share);
    add(floor->white_share), add(floor->quiet_share);
  }
  add(even.white_level - reference), add(varying.quietest_row - reference);
  for (int k = 0; k < 2; ++k) add(varying.peakedness[k]), add(std::abs(varying.skewness[k]));
  // Leaves may overlap, so the samples tell how much is known.
  const Tally& tally = leaves.tally;
  const float valid = (tally.complete - tally.silent) / float(leaves.grid.count());
  add(log_of(1 + valid * double(sheets_[level].shape().product()) / bands.terms));
  add(tally.silent / tally.complete), add(1);
}

template <class T>
void Examiner<T>::add_lines(const LineSpectrum& lines, float level) {
  const float is_there = lines.pairs > 0;
  for (int b = 0; b < LineSpectrum::bands; ++b) {
    add(is_there * (lines.floor[b] - evidence_.reference - level));
    add(lines.typical[b] - lines.floor[b]), add(lines.mean[b] - lines.typical[b]);
  }
  add(lines.gaps), add(is_there * log_of(1 + lines.length)), add(log_of(1 + lines.pairs));
}

template <class T>
void Examiner<T>::add_differences(const Variogram& variogram) {
  add(variogram.least), add(variogram.usual - variogram.least);
  add(variogram.near.mean - variogram.least);
  for (const Variogram::Spread& spread : {variogram.near, variogram.far}) {
    add(spread.cluster), add(spread.mean - spread.cluster), add(spread.typical - spread.cluster);
    add(spread.share), add(log_of(1 + spread.pairs));
  }
}

// In eight samples a burst of tones looks like loud noise. The spectrum round the loudest cell of
// the field tells them apart.
template <class T>
void Examiner<T>::add_loudest_place(const Excerpt& excerpt, const double* usual) {
  const std::vector<float>& levels = variation_.field();
  if (levels.empty()) return add_lines({});
  const Index across = cells_.back(), length = sheets_[0].shape().back();
  const auto with_neighbours = [&](Index c) {
    return levels[c - (c % across > 0)] + 2 * levels[c] + levels[c + (c % across + 1 < across)];
  };
  const Index cell =
      std::ranges::max(std::views::iota(Index{0}, Index(levels.size())), {}, with_neighbours);
  const Index place = (2 * (cell % across) + 1) * length / (2 * across);
  const Index run = excerpt.selections[0].lengths[int(order_.back())];
  const T* const row = sheets_[0].samples().layer();
  add_lines(lines_.near({row + place / run * run, std::size_t(run)}, place % run, scaling_.scale(),
                        usual),
            levels[cell]);
}

// The level at which the law's gain would be the lattice's step, as that of counts is.
template <class T>
float Examiner<T>::level_of_counts() const {
  const double slope = variation_.law().linear / Scaling::span;
  if (slope == 0 || lattice_.step == 0) return 0;
  const double level = std::log2(lattice_.step * scaling_.scale() / slope) - evidence_.reference;
  return float(std::clamp(level, -8.0, 8.0) * lattice_.whole_steps);
}

// What the samples' values say, as opposed to their spectrum.
template <class T>
void Examiner<T>::add_values(const Floor& floor) {
  const Leaves& leaves = leaves_[0];
  const Tally& tally = leaves.tally;
  const float valid = tally.complete - tally.silent, total = leaves.weight.sum();
  const float log_range = log_of(Scaling::span * Scaling::span) - evidence_.reference;
  const float centre = leaves.weight.sum_of(leaves.mean) / total;
  const float spread = leaves.weight.sum_of(
      [&](Index i) { return (leaves.mean(i) - centre) * (leaves.mean(i) - centre); });
  add(log_range), add(log_of(spread / total + 1e-8) + log_range), add(std::abs(centre - 0.5f));
  add(tally.complete / float(leaves.grid.count())), add(tally.clipped / valid);
  add((tally.stuck[0] + tally.stuck[1]) / tally.complete), add(tally.repeats / valid);

  const VarianceLaw& law = variation_.law();
  const double slope = law.linear + law.square;
  add(float(law.direction * slope / (slope + 1)) * floor.skewness[1]);
  for (const float fact : variation_.describe(leaves)) add(fact);

  const Lattice& lattice = lattice_;
  const auto add_if_repeating = [&](double value) {
    add(float(ramp(lattice.repeats, 0.002, 0.01) * value));
  };
  const double steps = std::max(lattice.step * scaling_.scale() / Scaling::span, 1e-9);
  const auto [none, one, more] = lattice.from_extreme;
  add(float(lattice.repeats)), add_if_repeating(log_of(1 + lattice.changes));
  add_if_repeating(lattice.single_steps), add_if_repeating(lattice.whole_steps);
  add_if_repeating(-log_of(steps)), add_if_repeating(log_of(steps * steps / 12) + log_range);
  add_if_repeating(none / (none + one + more + 1)), add_if_repeating(log_of(1 + one));
  // Poisson counts have this many twos.
  add_if_repeating(log_of(1 + more)), add_if_repeating(log_of(1 + one * one / (2 * none + 1)));
}

template <class T>
Evidence& Examiner<T>::weigh(const Excerpt& excerpt, const SampleRange& range, Role role) {
  const Bands& bands = *leaves_[0].bands;
  std::vector<float>& inputs = evidence_.inputs;
  inputs.clear();
  Floor finest;
  std::size_t coarse_inputs = 6 * bands.count + 35;  // as add_level makes them
  for (evidence_.levels = 0; evidence_.levels < bands.levels; ++evidence_.levels) {
    const int level = evidence_.levels;
    const Leaves& leaves = leaves_[level];
    if (leaves.tally.complete == leaves.tally.silent) break;
    const Floor even = finder_.find(leaves, nullptr);
    if (level == 0)
      variation_.fit(leaves, even, finder_.quiet(), cells_, role.is_mixture ? nullptr : &lattice_);
    Floor varying = even;
    if (!variation_.is_constant()) {
      variation_.factors(leaves, relative_, by_field_);
      relative_.assign(relative_, [&](Index i) { return relative_(i) * by_field_(i); });
      varying = finder_.find(leaves, &relative_);
    }
    if (level == 0) {
      evidence_.reference = varying.white_level, finest = varying;
      evidence_.white_levels[1] = even.white_level - varying.white_level;
      evidence_.highest_white =
          std::max(highest_white(leaves, even), highest_white(leaves, varying)) -
          varying.white_level;
    }
    add_level(level, even, varying);
  }
  inputs.resize(inputs.size() + (bands.levels - evidence_.levels) * coarse_inputs);
  add_values(finest), add(excerpt.has_runs());
  const SampleLimits limits = range.limits(0);
  if (bands.axes == 1) add_loudest_place(excerpt, limits.usual);
  if (bands.axes == 2) add(std::ranges::max(leaves_[0].by_parity));

  const float reference = evidence_.reference;
  float between_tones = 0, least_between_tones = 0, axes_with_lines = 0;
  for (int a = order_.rank() - bands.axes; a < order_.rank(); ++a) {
    const int axis = excerpt.has_runs() ? excerpt.runs_along : int(order_[a]);
    // A larger leaf has enough terms to show cycles and plateaus itself.
    if (bands.axes == 1)
      add_differences(
          differences_.variogram(excerpt, axis, scaling_.scale(), limits.usual, reference));
    const LineSpectrum lines = lines_.spectrum(excerpt, axis, scaling_.scale(), limits.usual);
    add_lines(lines);
    if (lines.pairs == 0) continue;
    auto floors = lines.floor;
    std::ranges::sort(floors);
    between_tones += (floors[1] + floors[2] + floors[3] + floors[4]) / 4 - reference;
    least_between_tones += floors[0] - reference, ++axes_with_lines;
  }
  float lowest_band = INFINITY, lowest_term = INFINITY;
  for (int b = 0; b < bands.count; ++b) {
    const float level = finest.white[b] - reference;
    lowest_band = std::min(lowest_band, level);
    lowest_term = std::min(lowest_term, level + leaves_[0].weakest[b] + leaves_[0].unpredicted[b]);
  }
  axes_with_lines = std::max(axes_with_lines, 1.f);
  auto& levels = evidence_.white_levels;
  levels = {0,
            levels[1],
            (finest.white[bands.count - 1] + finest.white[bands.count - 2]) / 2 - reference,
            lowest_band,
            lowest_term,
            finest.quietest_row - reference,
            between_tones / axes_with_lines,
            least_between_tones / axes_with_lines,
            level_of_counts()};
  inputs.insert(inputs.end(), levels.begin() + 2, levels.end());
  for (const float share : {role.brightness, role.chroma}) add(bands.axes == 2 ? share : 0);
  // Small differences matter most, so large ones count by their root.
  for (float& input : inputs) input /= std::sqrt(1 + std::abs(input) / 2);
  if (!std::isfinite(std::reduce(inputs.begin(), inputs.end()))) inputs.clear();
  evidence_.axes = bands.axes, evidence_.is_of_runs = excerpt.has_runs();
  evidence_.scaling = scaling_, evidence_.tally = leaves_[0].tally;
  evidence_.order = order_, evidence_.cells = cells_;
  variation_.propose(leaves_[0], evidence_.proposal);
  return evidence_;
}

template class Examiner<float>;
template class Examiner<double>;

}  // namespace besovfit
