#include "noise/field.hpp"

namespace besovfit {
namespace {

// What a window's level may be off by, however many leaves it has.
constexpr float window_tolerance = 0.06f, least_weight = 1e-6f;

// What is kept of a difference with this variance, which is one of so many. The more there are, the
// further the largest error among them reaches.
float standing_out(float difference, float variance, float count) {
  const float threshold = 1 + 1.05f * rough_log(1 + count);
  const float loss = threshold * (variance + window_tolerance * window_tolerance) /
                     (difference * difference + least_weight);
  return difference * std::max(1 - loss * loss, 0.f);
}

}  // namespace

template <class Mix>
void FieldFitter::along(int axis, Index step, std::vector<float>& values, float outside, Mix mix) {
  const Index slab = cells_.product(axis, cells_.rank()), shift = step * slab / cells_[axis];
  padded_.assign(slab + 2 * shift, outside);
  for (float* out = values.data(); out < values.data() + values.size(); out += slab) {
    float* __restrict const in = padded_.data();
    std::copy_n(out, slab, in + shift);
    for (Index i = 0; i < slab; ++i) out[i] = mix(in[i], in[i + shift], in[i + 2 * shift]);
  }
}

// Makes the wider windows. Returns by how many standard errors the levels scatter more than those
// of one noise would, at the width where that is clearest.
double FieldFitter::widen(float variance) {
  const Index longest = *std::ranges::max_element(cells_), count = cells_.product();
  double clearest = 0;
  scale_count_ = 1;
  for (Index step = 1;; step *= 2) {
    scales_.resize(std::max<std::size_t>(scales_.size(), scale_count_ + 1));
    const Scale& last = scales_[scale_count_ - 1];
    float squares = 0, used = 0;
    for (Index c = 0; c < count; ++c) {
      const float weight = last.weights[c] + least_weight, level = last.sums[c] / weight;
      // One cell, however loud, is no evidence.
      squares += std::min(level * level * weight / variance, 16.f),
          used += std::min(weight * last.cells, 1.f);
    }
    const double freedom = used / last.cells + 1;
    clearest = std::max(clearest, (squares - freedom) / std::sqrt(2 * freedom));
    if (4 * step > longest) return clearest;

    Scale& next = scales_[scale_count_++] = last;
    for (int a = 0; a < cells_.rank(); ++a) {
      if (step >= cells_[a]) continue;
      for (auto* values : {&next.weights, &next.sums})
        along(a, step, *values, 0, [](float l, float m, float r) { return (l + r) / 4 + m / 2; });
      next.cells *= step == 1 ? 2.67f : 2.1f;  // one over the sum of the window's squares
    }
  }
}

void FieldFitter::shrink(float variance, std::vector<float>& levels) const {
  const Index count = cells_.product();
  levels.assign(count, 0);
  for (int s = scale_count_ - 1; s >= 0; --s) {
    const Scale& scale = scales_[s];
    for (Index c = 0; c < count; ++c) {
      const float weight = scale.weights[c] + least_weight;
      levels[c] += standing_out(scale.sums[c] / weight - levels[c],
                                variance / (weight * scale.cells), float(count) / scale.cells);
    }
  }
}

// Frames, rows and a detector's halves differ along one axis alone. A whole slab of cells shows
// that more sharply than any window does.
void FieldFitter::mend_slabs(float variance, std::vector<float>& levels) const {
  const Scale& each = scales_[0];
  const Index count = cells_.product();
  for (int a = 0; a < cells_.rank(); ++a) {
    if (cells_[a] == 1 || cells_[a] == count) continue;
    const Index inner = cells_.product(a + 1, cells_.rank()), outer = inner * cells_[a];
    for (Index slab = 0; slab < outer; slab += inner) {
      const auto for_each_cell = [&](auto&& visit) {
        for (Index first = slab; first < count; first += outer)
          for (Index c = first; c < first + inner; ++c) visit(c);
      };
      float weight = least_weight, rest = 0;
      for_each_cell([&](Index c) {
        weight += each.weights[c], rest += each.sums[c] - each.weights[c] * levels[c];
      });
      const float kept = standing_out(rest / weight, variance / weight, float(cells_[a]));
      for_each_cell([&](Index c) { levels[c] += kept; });
    }
  }
}

// The bits that the level loses from cell to cell, in and beside any run of three such losses.
std::vector<float> FieldFitter::steady_falls(int axis, std::vector<float> levels) {
  along(axis, 1, levels, NAN, [](float l, float m, float r) {
    return (l - m) * (m - r) > 0 ? std::min(std::abs(l - m), std::abs(m - r)) : 0;
  });
  along(axis, 1, levels, 0, [](float l, float m, float r) { return std::min(m, std::max(l, r)); });
  along(axis, 1, levels, 0, [](float l, float m, float r) { return std::max({l, m, r}); });
  return levels;
}

// A loud patch of one or two cells is a feature. And a cell that holds a step in the noise reads
// low, as a mean of logarithms does. So one that lies between its neighbours is moved towards the
// louder, and none stays far below a neighbour. A steady steep fall is no step, though. There the
// cells are lowered instead, by about half of what interpolating their squares overstates at most.
void FieldFitter::tidy(std::vector<float>& levels) {
  for (int a = 0; a < cells_.rank(); ++a) {
    if (cells_[a] < 4) continue;
    along(a, 1, levels, INFINITY, [](float l, float m, float r) { return std::min({l, m, r}); });
    along(a, 1, levels, -INFINITY, [](float l, float m, float r) { return std::max({l, m, r}); });
    const std::vector<float> measured = levels, falls = steady_falls(a, levels);
    along(a, 1, levels, -INFINITY, [](float l, float m, float r) {
      const float loud = std::max(l, r), quiet = std::min(l, r);
      const float between = quiet > -INFINITY ? std::min(2 * m - quiet, loud - 0.6f) : m;
      return std::max({m, between, loud - 2.5f});
    });
    for (std::size_t c = 0; c < levels.size(); ++c)
      levels[c] = std::lerp(levels[c], measured[c] - falls[c] / 4, float(ramp(falls[c], 2, 4)));
  }
}

void FieldFitter::fit(const LeafLevels& leaves, const std::vector<int>& cell_of,
                      const Extents& cells, int axes, Field& field) {
  field.levels.clear(), field.explained = 0;
  const Index count = (cells_ = cells).product();
  if (count < 2) return;
  scales_.resize(std::max<std::size_t>(scales_.size(), 1));
  scales_[0].weights.assign(count, 0), scales_[0].sums.assign(count, 0), scales_[0].cells = 1;
  const float total = leaves.weight.sum(), centre = leaves.weight.sum_of(leaves.level) / total;
  for (std::size_t i = 0; i < cell_of.size();) {
    const int cell = cell_of[i];
    float weight = 0, sum = 0;
    for (; i < cell_of.size() && cell_of[i] == cell; ++i)
      weight += leaves.weight[i], sum += leaves.weight[i] * (leaves.level[i] - centre);
    scales_[0].weights[cell] += weight, scales_[0].sums[cell] += sum;
  }
  // In standard errors. A short signal has too few leaves to show even a large change more clearly,
  // so there the network is left to refuse more.
  const double doubtful = axes == 1 ? 2.2 : 4, clear = axes == 1 ? 4.2 : 7;
  const float strength = float(ramp(widen(leaves.variance), doubtful, clear));
  if (strength == 0) return;
  shrink(leaves.variance, field.levels), mend_slabs(leaves.variance, field.levels),
      tidy(field.levels);

  const Scale& each = scales_[0];
  float mean = 0;
  for (Index c = 0; c < count; ++c) mean += each.weights[c] * field.levels[c] / total;
  for (Index c = 0; c < count; ++c) {
    const float level = field.levels[c] = strength * (field.levels[c] - mean);
    field.explained += level * (2 * each.sums[c] - each.weights[c] * level) / leaves.variance;
  }
}

}  // namespace besovfit
