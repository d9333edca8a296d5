#include "noise/proposal.hpp"

namespace besovfit {
namespace {

// Where most samples repeat an extreme, the leaves that vary at all have about one count each, and
// show no trend. The law of counts is proposed instead.
VarianceLaw law_of_counts(const Testimony& testimony) {
  const bool is_from_low = testimony.lattice->is_from_low;
  const VarianceLaw counts{0, 1, 0, is_from_low ? 0.0 : 1.0, is_from_low ? 1.0 : -1.0};
  const Row& weight = testimony.levels.weight;
  const float typical =
      weight.sum_of([&](Index i) { return rough_log(counts.at(testimony.means(i)) + 1e-9f); });
  constexpr double share = 0.99;  // which leaves a little noise where nothing was counted
  return counts.scaled(std::exp2(-typical / weight.sum())).weakened(share);
}

}  // namespace

// Returns the drop in the leaves' chi-squared.
double Proposer::take_out_law(const Testimony& testimony, const VarianceLaw& law) {
  const LeafLevels& levels = testimony.levels;
  rest_.weight = levels.weight, rest_.variance = levels.variance;
  rest_.level.assign(testimony.means, [&](Index i) {
    return levels.level(i) - rough_log(law.at(testimony.means(i)));
  });
  const auto scatter = [](const LeafLevels& each) {
    const float centre = each.weight.sum_of(each.level) / each.weight.sum();
    return each.weight.sum_of(
        [&](Index i) { return (each.level(i) - centre) * (each.level(i) - centre); });
  };
  return (scatter(levels) - scatter(rest_)) / levels.variance;
}

void Proposer::add_field(const Testimony& testimony, const Extents& cells, int axes,
                         Proposal& proposal) {
  const auto fit = [&](const LeafLevels& levels, Field& field) {
    fitter_.fit(levels, testimony.grid->cell_of, cells, axes, field);
  };
  if (proposal.law.is_constant()) return fit(testimony.levels, field_);

  const double by_law = take_out_law(testimony, proposal.law);
  fit(rest_, field_);
  if (field_.levels.empty() || !std::isnan(proposal.counted_mean)) return;
  // A level that follows the place may follow a smooth signal by chance. The law stands if it does
  // nearly as well as a field alone, or if it explains what no field can.
  fit(testimony.levels, field_alone_);
  const double alone = std::max(field_alone_.explained, 1.0);
  const double share =
      std::max(ramp(by_law / alone, 0.8, 0.95),
               ramp((by_law + field_.explained - alone) / (0.05 * alone + 10), 1, 2));
  if (share == 1) return;
  proposal.law = proposal.law.weakened(share);
  take_out_law(testimony, proposal.law);
  fit(rest_, field_);
}

void Proposer::propose(const Testimony& testimony, const Extents& cells, int axes,
                       Proposal& proposal) {
  const Tally& tally = *testimony.tally;
  proposal.law = {}, proposal.field.clear(), proposal.counted_mean = NAN;
  if (!(testimony.levels.weight.sum() > 0)) return;
  if (testimony.lattice && testimony.lattice->is_sparse() && tally.mostly_repeat()) {
    proposal.law = law_of_counts(testimony);
    proposal.counted_mean = std::abs(testimony.mean - proposal.law.offset);
  } else if (testimony.lattice) {
    proposal.law =
        fit_law(testimony.levels, testimony.means, {tally.least_mean, tally.largest_mean});
  }
  add_field(testimony, cells, axes, proposal);
  proposal.field = field_.levels;
}

// One leaf of sparse counts says little of the rate round it, so their law seems to fit badly. But
// if the variance that was found is about that of such counts on average, they have their law.
VarianceLaw Proposal::law_with(double share, double step) const {
  VarianceLaw own = law.weakened(share);
  const double mean = counted_mean;
  if (std::isnan(mean)) return own;
  const double excess = std::log2((own.base + own.linear * mean) / (step * mean));
  const double sureness = ramp(excess, -2, -1) * ramp(excess, 3, 2);
  // The engine takes the rate from a noisy estimate, so some variance is left where that is zero.
  own.base = std::lerp(own.base, step * mean / 8, sureness),
  own.linear = std::lerp(own.linear, step, sureness);
  return own;
}

}  // namespace besovfit
