#include "noise/variation.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// Of the logarithm of chi-squared with so many degrees of freedom.
float log_variance(float freedom) { return 2.081f * 2 / freedom * (1 + 1.15f / freedom); }

}  // namespace

// Noise has the quiet leaves' spectrum and peakedness whatever its level is. Edges, texture, tones
// and spikes do not.
template <class N>
void Variation<N>::weigh(const Leaves<N>& leaves, const Floor<N>& floor, const Row& quiet) {
  const Bands& bands = *leaves.bands;
  const PerBandOf<N> factors = precisions_of(bands, floor.quiet);
  for (const auto& [shares, row] :
       {std::pair{&bands.in_probe, &probe_}, {&bands.in_measure, &level_}}) {
    combine_bands(leaves, *shares, &factors, *row);
    row->assign(quiet, [&](Index i) { return rough_log((*row)(i)); });
  }
  const float variance = testimony_.levels.variance = log_variance(bands.measure_size);
  const auto slope = [&](Index i) { return probe_(i) - level_(i); };
  const N usual = quiet.sum_of(slope);
  const float per_slope = 1 / (1.6f * std::sqrt(variance + log_variance(bands.probe_size)));
  weight_.assign(quiet, [&](Index i) {
    const V spiked = larger(leaves.peakedness(i) - floor.peakedness[0], V{}) * 2.5f;
    return leaves.weight(i) * fading((slope(i) - usual) * per_slope) * fading(spiked);
  });
  if (bands.axes == 1) doubt_lone_leaves(leaves);
}

// In eight samples a step or a spike looks like loud noise, but its neighbours do not.
template <class N>
void Variation<N>::doubt_lone_leaves(const Leaves<N>& leaves) {
  constexpr Index step = items_in<N>;
  const float per_excess = 1 / (2.5f * std::sqrt(testimony_.levels.variance));
  const N last = for_items<N>([&](int k) { return leaves.grids[k]->count() - 1; });
  beside_.resize(level_.size() / step + 2);  // the levels, moved on by one leaf
  for (Index i = 0; i < level_.size(); i += lane_count<float>)
    beside_.set(i + step, leaves.weight(i) > 0 ? level_(i) : 0);
  weight_.assign(weight_, [&](Index i) {
    const V excess = larger(level_(i) - larger(beside_(i), beside_(i + 2 * step)), V{});
    const V leaf = leaf_numbers<N>(i);
    return (leaf > 0) & (leaf < last) ? weight_(i) * fading(excess * per_excess) : weight_(i);
  });
}

template <class N>
void Variation<N>::fit(const Leaves<N>& leaves, const Floor<N>& floor, const Row& quiet,
                       const Extents& cells,
                       const std::array<const Lattice*, items_in<N>>& lattices) {
  weigh(leaves, floor, quiet);
  const N sums = leaves.complete.sum_of(leaves.mean);
  for (int k = 0; k < items_in<N>; ++k) {
    const Index count = leaves.grids[k]->count();
    level_.copy_item(k, count, testimony_.levels.level);
    weight_.copy_item(k, count, testimony_.levels.weight);
    leaves.mean.copy_item(k, count, testimony_.means);
    testimony_.mean = of_item(sums, k) / leaves.tallies[k].complete;
    testimony_.tally = &leaves.tallies[k], testimony_.grid = leaves.grids[k];
    testimony_.lattice = lattices[k];
    proposer_.propose(testimony_, cells, leaves.bands->axes, proposals_[k]);
  }
}

template <class N>
void Variation<N>::factors(const Leaves<N>& leaves, Row& by_law, Row& by_field) const {
  for (Row* row : {&by_law, &by_field})
    row->assign(leaves.mean, [](Index) { return broadcast(1.f); });
  for (int k = 0; k < items_in<N>; ++k) {
    const auto& [law, field, _] = proposals_[k];
    const LeafGrid& grid = *leaves.grids[k];
    const auto is_own = (lane_numbers<float>() == float(k)) | (broadcast<float>(items_in<N>) == 1);
    if (!law.is_constant())
      by_law.assign(by_law, [&](Index i) {
        const V factor = smaller(larger(law.at(leaves.mean(i)), broadcast(1e-9f)), broadcast(1e9f));
        return is_own ? factor : by_law(i);
      });
    if (field.empty()) continue;
    std::vector<float> of_cells = field;
    for (float& level : of_cells) level = std::exp2(level);
    for (Index i = 0; i < grid.count(); ++i)
      by_field[i * items_in<N> + k] = of_cells[grid.cell_of[i]];
  }
}

template <class N>
std::array<N, 8> Variation<N>::describe(const Leaves<N>& leaves) {
  std::array<N, 8> facts{};
  const N total = weight_.sum();
  all_.assign(leaves.weight, leaves.weight), all_.normalise();
  factors(leaves, factors_[0], factors_[1]);
  for (Row& row : factors_) row.assign(row, [&](Index i) { return rough_log(row(i)); });
  const auto left = [&](const Row& row, Index i) {
    return row(i) - factors_[0](i) - factors_[1](i);
  };
  for (int k = 0; k < 2 && !is_constant(); ++k) {
    const N centre = all_.sum_of(factors_[k]);
    const auto x = [&](Index i) { return factors_[k](i) - centre; };
    const N spread = all_.sum_of([&](Index i) { return x(i) * x(i); });
    facts[3 * k] = square_root(spread);
    for (const auto& [at, row] : {std::pair{1, &probe_}, {2, &level_}})
      facts[3 * k + at] =
          all_.sum_of([&](Index i) { return x(i) * left(*row, i); }) / (spread + 0.05f);
  }
  const auto rest = [&](Index i) { return left(level_, i); };
  const N centre = weight_.sum_of(rest) / total;
  const N scatter =
      weight_.sum_of([&](Index i) { return (rest(i) - centre) * (rest(i) - centre); });
  facts[6] = total / leaves.weight.sum();
  facts[7] = rough_log(scatter / total / testimony_.levels.variance + 0.01f);
  for (N& fact : facts) fact = total > 0 ? fact : 0;
  return facts;
}

template class Variation<float>;
template class Variation<V>;

}  // namespace besovfit
