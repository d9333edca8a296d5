#include "noise/runs.hpp"

#include "basis/leaf_basis.hpp"
#include "simd/lanes.hpp"

namespace besovfit {
namespace {

using V = Lanes<double>;
constexpr int run = leaf_side(1), width = lane_count<double>;
// Runs overlap until there are this many. The most give a level to a percent.
constexpr Index enough_runs = 32, most_runs = 2048;
constexpr double least_observed = 0.05;  // of the samples of lines that say anything
// In a run that spans no more, one round leaves the polynomials orthogonal to 1e-9.
constexpr double crowded_span = 24;

BESOVFIT_INLINE V dot(const V* a, const V* b) {
  V sums[2] = {};
  BESOVFIT_UNROLL
  for (int i = 0; i < run; ++i) sums[i % 2] += a[i] * b[i];
  return sums[0] + sums[1];
}

// From values at the positions x, between -1 and 1, to those on even ones. Each polynomial is the
// one before times x, less its parts along the earlier ones. In exact arithmetic only the last two
// have any. Where the positions crowd, a second round takes off what rounding has left of all.
template <bool Crowded>
void to_even_positions(const V* x, V* values) {
  static const auto even = [] {
    auto basis = leaf_basis<run>;
    for (int j = 0; j < run; ++j)  // with a positive highest power, as the others have
      for (double& value : basis[j])
        value *= std::sqrt(leaf_inverse_norm(run, j)) * (j % 2 ? -1 : 1);
    return basis;
  }();
  V basis[run][run], inverse_norms[run], terms[run];
  BESOVFIT_UNROLL
  for (int j = 0; j < run; ++j) {
    V* const own = basis[j];
    for (int i = 0; i < run; ++i) own[i] = j > 0 ? x[i] * basis[j - 1][i] : broadcast(1.0);
    const auto take_off_from = [&](int first) BESOVFIT_INLINE_LAMBDA {
      V parts[run];
      for (int k = first; k < j; ++k) parts[k] = dot(own, basis[k]) * inverse_norms[k];
      for (int k = first; k < j; ++k)
        for (int i = 0; i < run; ++i) own[i] -= parts[k] * basis[k][i];
    };
    take_off_from(std::max(j - 2, 0));
    if constexpr (Crowded) take_off_from(0);
    inverse_norms[j] = 1 / dot(own, own);
    terms[j] = dot(values, own) * square_root(inverse_norms[j]);
  }
  for (int i = 0; i < run; ++i) {
    V sum{};
    BESOVFIT_UNROLL
    for (int j = 0; j < run; ++j) sum += even[j][i] * terms[j];
    values[i] = sum;
  }
}

}  // namespace

void Runs::collect(const Extents& shape, const double* usual, const Excerpt& excerpt) {
  observed_.clear();
  const auto add = [&](Index place, double value) {
    if (std::isfinite(value) && value >= usual[0] && value <= usual[1])
      observed_.emplace_back(place, value);
  };
  for (std::size_t i = 0; i < excerpt.found.places.size(); ++i)
    add(excerpt.found.places[i], excerpt.found.values[i]);
  if (!excerpt.found.places.empty()) return;

  const Selection& blocks = excerpt.selections[0];
  const Extents held = blocks.shape(), stride = shape.strides();
  blocks_.resize(held.product());
  excerpt.copy(0, View::of(blocks_.data(), held));
  const int last = shape.rank() - 1;
  const double* value = blocks_.data();
  for_each_row(held, [&](const Extents& position) {
    Index row = 0;
    for (int a = 0; a < last; ++a) {
      const Index length = blocks.lengths[a];
      row += (blocks.starts[a][position[a] / length] + position[a] % length) * stride[a];
    }
    for (const Index start : blocks.starts[last])
      for (Index x = start; x < start + blocks.lengths[last]; ++x) add(row + x, *value++);
  });
}

// All runs along an axis.
void Runs::list(const Extents& shape, int axis) {
  const Index step = shape.strides()[axis], length = shape[axis];
  const bool is_signal = length == shape.product();
  by_line_.clear(), starts_.clear();
  for (const auto& [place, value] : observed_) {
    const Index x = is_signal ? place : place / step % length;
    by_line_.push_back({place - x * step, x, value});
  }
  if (step > 1) std::ranges::stable_sort(by_line_, {}, &Sample::line);
  for (Index i = 0; i + run <= Index(by_line_.size()); ++i)
    if (by_line_[i].line == by_line_[i + run - 1].line) starts_.push_back(i);
}

// The signal changes least over the shortest, and even steps keep a tone predictable.
void Runs::keep_shortest() {
  const Index wanted = std::clamp(Index(starts_.size()) / run, enough_runs, most_runs);
  if (Index(starts_.size()) <= wanted) return;
  const auto span = [&](Index start) { return by_line_[start + run - 1].x - by_line_[start].x; };
  spans_.resize(starts_.size());
  std::ranges::transform(starts_, spans_.begin(), span);
  std::ranges::nth_element(spans_, spans_.begin() + wanted);
  std::erase_if(starts_, [&](Index start) { return span(start) > spans_[wanted]; });
  for (Index k = 0; k < wanted; ++k) starts_[k] = starts_[k * Index(starts_.size()) / wanted];
  starts_.resize(wanted);
}

void Runs::straighten() {
  runs_.resize(starts_.size() * run);
  std::vector<Index>& uneven = spans_;
  uneven.clear();
  for (std::size_t k = 0; k < starts_.size(); ++k) {
    const Sample* const samples = &by_line_[starts_[k]];
    bool is_even = true;
    for (int i = 0; i < run; ++i) {
      runs_[k * run + i] = samples[i].value;
      is_even &= samples[i].x - samples[0].x == i * (samples[1].x - samples[0].x);
    }
    if (!is_even) uneven.push_back(Index(k));
  }
  for (std::size_t first = 0; first < uneven.size(); first += width) {
    const int count = int(std::min<std::size_t>(width, uneven.size() - first));
    V x[run], values[run];
    for (int lane = 0; lane < width; ++lane) {
      const Sample* const samples = &by_line_[starts_[uneven[first + std::min(lane, count - 1)]]];
      for (int i = 0; i < run; ++i)
        x[i][lane] = double(samples[i].x - samples[0].x), values[i][lane] = samples[i].value;
    }
    // An eighth, so that the differences and their terms fit.
    const V scale = 2 / x[run - 1], anchor = values[0] / 8;
    const bool is_crowded = any_of(x[run - 1] > crowded_span);
    for (int i = 0; i < run; ++i) x[i] = x[i] * scale - 1, values[i] = values[i] / 8 - anchor;
    is_crowded ? to_even_positions<true>(x, values) : to_even_positions<false>(x, values);
    for (int lane = 0; lane < count; ++lane)
      for (int i = 0; i < run; ++i)
        runs_[uneven[first + lane] * run + i] = 8 * (anchor[lane] + values[i][lane]);
  }
}

// If the excerpt's lines miss the observed samples: as many stretches of those instead, taken line
// by line as the runs are.
void Runs::stand_in_for_lines(Excerpt& excerpt) {
  const int axis = excerpt.runs_along;
  const Selection& selection = excerpt.selections[1 + axis];
  const Index size = selection.shape().product(), length = selection.lengths[axis];
  lines_.resize(size);
  if (size == 0) return;
  const View lines = selection.as_lines(lines_.data(), axis);
  excerpt.copy(1 + axis, lines);
  const auto observed = std::ranges::count_if(lines_, [](double x) { return std::isfinite(x); });
  if (double(observed) > least_observed * double(size)) return;
  const Index have = Index(by_line_.size()), count = size / length;
  const Index padding = std::max<Index>(length - have + 1, 0) / 2;
  for (Index k = 0; k < count; ++k) {
    const Index start = k * (have + 2 * padding - length) / std::max<Index>(count - 1, 1) - padding;
    for (Index i = start; i < start + length; ++i)
      lines_[k * length + i - start] = i >= 0 && i < have ? by_line_[i].value : NAN;
  }
  excerpt.stand_ins = lines;
}

// Along the last axis, unless it has room for few.
Index Runs::choose(const Extents& shape, const double* usual, Excerpt& excerpt) {
  collect(shape, usual, excerpt);
  int best = shape.rank() - 1, listed = best;
  list(shape, best);
  std::size_t most = starts_.size();
  for (int a = best - 1; a >= 0 && 4 * most < observed_.size(); --a) {
    if (shape[a] < run) continue;
    list(shape, listed = a);
    if (starts_.size() > most) best = a, most = starts_.size();
  }
  if (most == 0) return 0;
  if (listed != best) list(shape, best);
  keep_shortest();
  straighten();
  excerpt.runs_along = best;
  excerpt.runs = View::of(runs_.data(), Extents(2, run).with(0, Index(starts_.size())));
  stand_in_for_lines(excerpt);
  Index held = run;
  for (std::size_t k = 1; k < starts_.size(); ++k)
    held += std::min<Index>(starts_[k] - starts_[k - 1], run);
  return held;
}

}  // namespace besovfit
