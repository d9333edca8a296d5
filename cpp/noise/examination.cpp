#include "noise/examination.hpp"

#include "base/thread_memory.hpp"
#include "noise/evidence.hpp"

namespace besovfit {
namespace {

Table leaf_table(const Leaves<float>& leaves, const Variation<float>& variation,
                 const Scaling& scaling) {
  Row by_law, by_field;
  variation.factors(leaves, by_law, by_field);
  Table table{Extents(2, leaves.grids[0]->count()).with(1, 4 + leaves.bands->count), {}};
  const double unit = 1 / scaling.scale();
  for (Index i = 0; i < leaves.grids[0]->count(); ++i) {
    const double mean = scaling.low + leaves.mean[i] * Scaling::span * unit;
    table.values.insert(table.values.end(),
                        {leaves.weight[i] + leaves.complete[i] - 1, mean, by_law[i], by_field[i]});
    for (int b = 0; b < leaves.bands->count; ++b)
      table.values.push_back(leaves.energy[b][i] * unit * unit);
  }
  return table;
}

}  // namespace

Examination examine_noise(const Inquiry& inquiry, Role role,
                          std::optional<std::array<double, 2>> stated_range,
                          const std::vector<float>& emphasis, bool in_runs) {
  const std::vector<Selection> selections = noise_selections(inquiry.shape);
  const Excerpt excerpt{selections, inquiry.whole, inquiry.gathered};
  auto& subject = of_this_thread<Subject<double>>([] {});
  auto& examiner = of_this_thread<Examiner<double, float>>([] {});
  Examination found;
  if (in_runs) {
    found.lacks_leaves = !subject.load_runs(inquiry.shape, excerpt, SampleRange().limits(0).usual);
    if (found.lacks_leaves) return found;
  } else {
    subject.load(excerpt);
  }
  if (stated_range) subject.range = {(*stated_range)[0], (*stated_range)[1]};
  subject.role = role;
  const SampleRange& range = subject.range;
  if (!(range.low < range.high) || !std::isfinite(range.low)) return found;
  Emphasis of_terms;
  for (std::size_t j = 0; j < of_terms.size(); ++j)
    of_terms[j] = j < emphasis.size() ? emphasis[j] : 1;
  found.lacks_leaves = !subject.cut_into_leaves();
  if (found.lacks_leaves) return found;
  examiner.measure({&subject}, stated_range ? &of_terms : nullptr);
  const Leaves<float>& finest = examiner.leaves(0);
  const bool weighs = !stated_range && finest.tallies[0].valid() > 0;
  if (weighs) {
    Evidence evidence;
    examiner.weigh({&evidence});
    found.inputs = evidence.inputs;
    found.white_levels.assign(evidence.white_levels.begin(), evidence.white_levels.end());
    found.reference = std::exp2(evidence.reference) / std::pow(subject.scaling.scale(), 2);
    for (int level = 0; level < evidence.levels; ++level) {
      found.even.emplace_back(&evidence.even[level][0],
                              &evidence.even[level][0] + finest.bands->count);
      found.varying.emplace_back(&evidence.varying[level][0],
                                 &evidence.varying[level][0] + finest.bands->count);
    }
  }
  const Variation<float> none{};
  for (int level = 0; level < finest.bands->levels; ++level)
    found.leaves.push_back(
        leaf_table(examiner.leaves(level), weighs ? examiner.variation() : none, subject.scaling));
  return found;
}

}  // namespace besovfit
