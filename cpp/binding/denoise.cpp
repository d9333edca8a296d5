// Bindings for denoising.
#include "binding/arguments.hpp"
#include "denoise/run/batch.hpp"
#include "denoise/run/sweeps.hpp"

namespace besovfit {
namespace {

using Indices = std::vector<Index>;
using StageSpec = std::tuple<int, std::vector<Indices>, Dense<float>>;
using MaybeArray = std::optional<py::array>;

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

View maybe_view(const MaybeArray& array) { return array ? to_view(*array) : View{}; }

// What both kinds of call are told: laws, sigma map, correlations, single precision, and
// the finishing's fill, scale, low and high.
using Common =
    std::tuple<Dense<double>, MaybeArray, MaybeArray, bool, bool, double, double, double>;

Batch to_batch(const View& samples, const View& result, const Common& common) {
  static_assert(sizeof(NoiseLaw) == 11 * sizeof(double));
  const auto& [laws, sigma_map, correlations, single, fill, scale, low, high] = common;
  return {samples,
          result,
          maybe_view(sigma_map),
          maybe_view(correlations),
          reinterpret_cast<const NoiseLaw*>(laws.data()),
          single,
          {fill, scale, low, high}};
}

void denoise_batch(const Plan& plan, const py::array& samples, const py::array& result,
                   const Common& common, int threads, const py::object& progress) {
  const Batch batch = to_batch(to_view(samples), to_view(result), common);
  std::atomic<Index> finished = 0;
  without_gil(
      threads, [&](Workers& workers) { denoise(plan, batch, workers, finished); },
      [&] {
        if (!progress.is_none()) progress(finished.load());
      });
}

double step_block(const Plan& plan, int kind, int fine, const std::vector<Placed>& sources,
                  const Placed& target, bool weighted, double reference, const Common& common) {
  BlockStep step{BlockStep::Kind(kind),
                 {fine, plan.ladder().next_stored(fine), to_window(sources.at(0)), {}, {}},
                 {},
                 to_window(target),
                 weighted,
                 reference};
  step.box = step.target.box();
  if (step.kind == BlockStep::Kind::finish)
    step.sweep.coarse_samples = to_window(sources.at(1)),
    step.sweep.coarse_result = to_window(sources.at(2));
  const Batch batch = to_batch({}, {}, common);
  return without_gil(1,
                     [&](Workers& workers) { return denoise_block(plan, batch, step, workers); });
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

void bind_denoise(py::module_& module) {
  module.attr("farthest_move") = farthest_move;
  module.attr("largest_whole_level") = largest_whole_level;
  py::class_<Plan>(module, "Plan", py::module_local())
      .def(py::init(&make_plan))
      .def("denoise", denoise_batch)
      .def("step", step_block)
      .def("stored_levels", stored_levels)
      .def("covered_by", covered_by)
      .def("reach", reach_of);
}

}  // namespace besovfit
