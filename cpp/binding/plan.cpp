// Bindings for the plan of `denoise`.
#include "denoise/plan/plan.hpp"

#include "binding/arguments.hpp"

namespace besovfit {
namespace {

using Indices = std::vector<Index>;
using StageSpec = std::tuple<int, std::vector<Indices>, Dense<float>>;

std::vector<ShrinkStage> to_stages(const std::vector<StageSpec>& specs) {
  std::vector<ShrinkStage> stages;
  for (const auto& [kind, shifts, numbers] : specs) {
    ShrinkStage& stage = stages.emplace_back();
    stage.kind = RuleKind(kind);
    for (const Indices& shift : shifts) stage.shifts.push_back(to_extents(shift));
    stage.numbers.assign(numbers.data(), numbers.data() + numbers.size());
  }
  return stages;
}

std::unique_ptr<Plan> make_plan(const Indices& shape, const Indices& leaf, const Indices& factors,
                                int order, int roughness_order, const Indices& top_orders,
                                int smoothing, int blur, int fewest_cells,
                                const std::vector<StageSpec>& stages,
                                const std::vector<StageSpec>& small_stages, Index small_level,
                                const Indices& derivative) {
  const Ladder ladder(to_extents(shape),
                      {to_extents(leaf), to_extents(factors), order, roughness_order,
                       to_extents(top_orders), smoothing, blur, fewest_cells},
                      to_extents(derivative));
  std::vector<std::vector<ShrinkStage>> levels;
  for (int k = 0; k + 1 < ladder.top() && (k == 0 || ladder.shape(k).product() >= small_level); ++k)
    levels.push_back(to_stages(stages));
  levels.push_back(to_stages(small_stages));
  return std::make_unique<Plan>(ladder, std::move(levels));
}

// The shapes of the levels that are held whole, by level.
std::map<int, Indices> stored_levels(const Plan& plan) {
  const Ladder& ladder = plan.ladder();
  std::map<int, Indices> shapes;
  for (int level = 0; level < ladder.top(); level = ladder.next_stored(level))
    shapes[level].assign(ladder.shape(level).begin(), ladder.shape(level).end());
  return shapes;
}

// For a box of the stored level after `fine`: the samples of `fine` that it is made from.
Spans covered_by(const Plan& plan, int fine, const Spans& spans) {
  Box box = to_box(spans);
  for (int level = plan.ladder().next_stored(fine) - 1; level >= fine; --level)
    box = plan.ladder()[level].covered_by(box);
  return to_spans(box);
}

// For a result on a box of `fine`: what is read of that level and of the next stored one.
std::pair<Spans, Spans> reach_of(const Plan& plan, int fine, const Spans& spans, bool weighted) {
  const auto [own, coarse] = (weighted ? plan.weighted() : plan)
                                 .reach(fine, plan.ladder().next_stored(fine), to_box(spans));
  return {to_spans(own), to_spans(coarse)};
}

}  // namespace

void bind_plan(py::module_& module) {
  py::class_<Plan>(module, "Plan", py::module_local())
      .def(py::init(&make_plan))
      .def("stored_levels", stored_levels)
      .def("covered_by", covered_by)
      .def("reach", reach_of);
}

}  // namespace besovfit
