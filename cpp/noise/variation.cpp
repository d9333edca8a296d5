#include "noise/variation.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;

// Of the logarithm of chi-squared with so many degrees of freedom.
float log_variance(float freedom) { return 2.081f * 2 / freedom * (1 + 1.15f / freedom); }

}  // namespace

// Noise has the quiet leaves' spectrum and peakedness whatever its level is. Edges, texture, tones
// and spikes do not.
void Variation::weigh(const Leaves& leaves, const Floor& floor, const Row& quiet) {
  const Bands& bands = *leaves.bands;
  for (const auto& [shares, row] :
       {std::pair{&bands.in_probe, &probe_}, {&bands.in_measure, &levels_.level}}) {
    PerBand factors{};
    for (int b = 1; b < bands.count; ++b) factors[b] = (*shares)[b] * std::exp2(-floor.quiet[b]);
    combine_bands(leaves, factors, *row);
    row->assign(quiet, [&](Index i) { return rough_log((*row)(i)); });
  }
  levels_.variance = log_variance(bands.measure_size);
  const Row& level = levels_.level;
  const auto slope = [&](Index i) { return probe_(i) - level(i); };
  const float usual = quiet.sum_of(slope);
  const float per_slope = 1 / (1.6f * std::sqrt(levels_.variance + log_variance(bands.probe_size)));
  levels_.weight.assign(quiet, [&](Index i) {
    const V spiked = larger(leaves.peakedness(i) - floor.peakedness[0], V{}) * 2.5f;
    return leaves.weight(i) * fading((slope(i) - usual) * per_slope) * fading(spiked);
  });
  if (bands.axes > 1) return;
  // In eight samples a step or a spike looks like loud noise, but its neighbours do not.
  const float per_excess = 1 / (2.5f * std::sqrt(levels_.variance));
  for (Index i = 1; i + 1 < leaves.grid.count(); ++i) {
    const auto beside = [&](Index k) { return leaves.weight[k] > 0 ? level[k] : 0.f; };
    levels_.weight[i] *=
        fading(std::max(level[i] - std::max(beside(i - 1), beside(i + 1)), 0.f) * per_excess);
  }
}

// Returns the drop in the leaves' chi-squared.
double Variation::take_out_law(const Leaves& leaves) {
  rest_.weight = levels_.weight, rest_.variance = levels_.variance;
  rest_.level.assign(
      leaves.mean, [&](Index i) { return levels_.level(i) - rough_log(law_.at(leaves.mean(i))); });
  const auto scatter = [](const LeafLevels& each) {
    const float centre = each.weight.sum_of(each.level) / each.weight.sum();
    return each.weight.sum_of(
        [&](Index i) { return (each.level(i) - centre) * (each.level(i) - centre); });
  };
  return (scatter(levels_) - scatter(rest_)) / levels_.variance;
}

// Where most samples repeat an extreme, the leaves that vary at all have about one count each, and
// show no trend. The law of counts is proposed instead.
void Variation::propose_counts(const Leaves& leaves, const Lattice& lattice) {
  const double direction = lattice.is_from_low ? 1 : -1;
  const VarianceLaw counts{0, 1, 0, lattice.is_from_low ? 0.0 : 1.0, direction};
  const float typical =
      levels_.weight.sum_of([&](Index i) { return rough_log(counts.at(leaves.mean(i)) + 1e-9f); });
  constexpr double share = 0.99;  // which leaves a little noise where nothing was counted
  law_ = counts.scaled(std::exp2(-typical / levels_.weight.sum())).weakened(share);
}

void Variation::fit(const Leaves& leaves, const Floor& floor, const Row& quiet,
                    const Extents& cells, const Lattice* lattice) {
  weigh(leaves, floor, quiet);
  law_ = {}, field_.levels.clear(), is_counted_ = false;
  if (!(levels_.weight.sum() > 0)) return;
  is_counted_ = lattice && lattice->is_sparse() && leaves.tally.mostly_repeat();
  if (is_counted_)
    propose_counts(leaves, *lattice);
  else if (lattice)
    law_ = fit_law(levels_, leaves.mean, {leaves.tally.least_mean, leaves.tally.largest_mean});
  const auto& cell_of = leaves.grid.cell_of;
  const int axes = leaves.bands->axes;
  if (law_.is_constant()) return fitter_.fit(levels_, cell_of, cells, axes, field_);

  const double by_law = take_out_law(leaves);
  fitter_.fit(rest_, cell_of, cells, axes, field_);
  if (field_.levels.empty() || is_counted_) return;
  // A level that follows the place may follow a smooth signal by chance. The law stands if it does
  // nearly as well as a field alone, or if it explains what no field can.
  fitter_.fit(levels_, cell_of, cells, axes, field_alone_);
  const double alone = std::max(field_alone_.explained, 1.0);
  const double share =
      std::max(ramp(by_law / alone, 0.8, 0.95),
               ramp((by_law + field_.explained - alone) / (0.05 * alone + 10), 1, 2));
  if (share == 1) return;
  law_ = law_.weakened(share);
  take_out_law(leaves);
  fitter_.fit(rest_, cell_of, cells, axes, field_);
}

void Variation::propose(const Leaves& leaves, Proposal& proposal) const {
  proposal.law = law_, proposal.field = field(), proposal.counted_mean = NAN;
  if (is_counted_)
    proposal.counted_mean =
        std::abs(leaves.complete.sum_of(leaves.mean) / leaves.tally.complete - law_.offset);
}

// One leaf of sparse counts says little of the rate round it, so their law seems to fit badly. But
// if the variance that was found is about that of such counts on average, they have their law.
VarianceLaw Proposal::law_with(double share, double step) const {
  VarianceLaw law = this->law.weakened(share);
  const double mean = counted_mean;
  if (std::isnan(mean)) return law;
  const double excess = std::log2((law.base + law.linear * mean) / (step * mean));
  const double sureness = ramp(excess, -2, -1) * ramp(excess, 3, 2);
  // The engine takes the rate from a noisy estimate, so some variance is left where that is zero.
  law.base = std::lerp(law.base, step * mean / 8, sureness),
  law.linear = std::lerp(law.linear, step, sureness);
  return law;
}

void Variation::factors(const Leaves& leaves, Row& by_law, Row& by_field) const {
  by_law.assign(leaves.mean, [&](Index i) {
    return smaller(larger(law_.at(leaves.mean(i)), broadcast(1e-9f)), broadcast(1e9f));
  });
  by_field.assign(leaves.mean, [](Index) { return broadcast(1.f); });
  std::vector<float> of_cells = field();
  for (float& level : of_cells) level = std::exp2(level);
  for (Index i = 0; !of_cells.empty() && i < leaves.grid.count(); ++i)
    by_field[i] = of_cells[leaves.grid.cell_of[i]];
}

std::array<float, 8> Variation::describe(const Leaves& leaves) {
  std::array<float, 8> facts{};
  const float total = levels_.weight.sum();
  if (!(total > 0)) return facts;
  all_.assign(leaves.weight, leaves.weight), all_.normalise();
  factors(leaves, factors_[0], factors_[1]);
  for (Row& row : factors_) row.assign(row, [&](Index i) { return rough_log(row(i)); });
  const auto left = [&](const Row& row, Index i) {
    return row(i) - factors_[0](i) - factors_[1](i);
  };
  for (int k = 0; k < 2 && !is_constant(); ++k) {
    const float centre = all_.sum_of(factors_[k]);
    const auto x = [&](Index i) { return factors_[k](i) - centre; };
    const float spread = all_.sum_of([&](Index i) { return x(i) * x(i); });
    facts[3 * k] = std::sqrt(spread);
    for (const auto& [at, row] : {std::pair{1, &probe_}, {2, &levels_.level}})
      facts[3 * k + at] =
          all_.sum_of([&](Index i) { return x(i) * left(*row, i); }) / (spread + 0.05f);
  }
  const auto rest = [&](Index i) { return left(levels_.level, i); };
  const float centre = levels_.weight.sum_of(rest) / total;
  const float scatter =
      levels_.weight.sum_of([&](Index i) { return (rest(i) - centre) * (rest(i) - centre); });
  facts[6] = total / leaves.weight.sum();
  facts[7] = rough_log(scatter / total / levels_.variance + 0.01f);
  return facts;
}

}  // namespace besovfit
