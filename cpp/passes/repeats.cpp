#include "passes/repeats.hpp"

#include <cmath>
#include <span>

#include "passes/pieces.hpp"

namespace besovfit {
namespace {

struct Sample {
  double value, deviation;
};

// Of at least one observed sample. Their order does not matter, not even for the rounding.
Sample mean_of(std::span<Sample> samples, double reach, bool weighs) {
  std::ranges::sort(samples, {}, [](const Sample& s) { return std::pair(s.value, s.deviation); });
  for (const Sample& end : {samples.front(), samples.back()})
    if (std::isinf(end.value)) return end;  // which the engine refuses
  const double lower = samples[(samples.size() - 1) / 2].value,
               upper = samples[samples.size() / 2].value;
  const double margin = reach * std::ranges::max(samples, {}, &Sample::deviation).deviation;
  while (lower - samples.front().value > margin) samples = samples.subspan(1);
  while (samples.back().value - upper > margin) samples = samples.first(samples.size() - 1);

  const double least = std::ranges::min(samples, {}, &Sample::deviation).deviation;
  double total = 0, mean = 0;
  for (const auto& [value, deviation] : samples) {
    const double weight = weighs && deviation > least ? std::pow(least / deviation, 2) : 1;
    total += weight;
    if (weight > 0) mean += weight / total * (value - mean);
  }
  return {mean, least / std::sqrt(total)};
}

}  // namespace

void merge_repeats(const View& values, const View& deviations, const View& starts, double reach,
                   bool weighs, const View& means, const View& spreads, Workers& workers) {
  const int axis = means.rank() - 1;
  const Extents row_major = memory_order(View::of<double>(nullptr, means.shape));
  const Index* const start = &starts.entry<Index>(0);
  const auto merge = [&](Piece<double>& piece, int) {
    const Box sites = piece.box();
    const Index first = start[sites.begin[axis]], length = start[sites.end(axis)] - first;
    piece.move_to(sites.with(axis, {first, first + length}), row_major);
    const double *const value = piece.load(values), *const deviation = piece.load(deviations);
    std::vector<Sample> merged(sites.size.product()), group;
    Sample* mean = merged.data();
    for (Index line = 0; line < piece.size(); line += length) {
      for (Index site = sites.begin[axis]; site < sites.end(axis); ++site) {
        const Index low = line + start[site] - first, high = line + start[site + 1] - first;
        group.clear();
        for (Index at = low; at < high && high - low > 1; ++at)
          if (!std::isnan(value[at])) group.push_back({value[at], deviation[at]});
        *mean++ =
            group.empty() ? Sample{value[low], deviation[low]} : mean_of(group, reach, weighs);
      }
    }
    Extents stride = sites.size.strides();
    for (int a = 0; a <= axis; ++a) stride[a] *= 2;
    convert(View::of(&merged[0].value, sites.size, stride), means.window(sites));
    convert(View::of(&merged[0].deviation, sites.size, stride), spreads.window(sites));
  };
  for_each_piece<double>(means, workers, merge, 4 * usual_piece);
}

void keep_far_samples(const View& estimate, const View& values, const View& deviations,
                      double reach, const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double *const value = piece.load(values), *const deviation = piece.load(deviations);
    double* const row = piece.load(estimate);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      const double distance = std::abs(value[i] - row[i]);
      if (distance > (deviation[i] > 0 ? reach * deviation[i] : 0)) row[i] = value[i];
    }
    piece.store(row, result);
  });
}

}  // namespace besovfit
