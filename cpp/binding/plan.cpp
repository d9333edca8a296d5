// Bindings for the plan of `denoise`.
#include "binding/arguments.hpp"
#include "denoise/engine.hpp"

namespace besovfit {
namespace {

using Arrays = std::map<std::string, Dense<double>>;

NamedArrays to_named(const Arrays& arrays) {
  NamedArrays named;
  for (const auto& [name, array] : arrays)
    named.entries[name] = {{array.shape(), array.shape() + array.ndim()},
                           {array.data(), array.data() + array.size()}};
  return named;
}

ShrinkStage make_stage(RuleKind kind, const Extents& leaf, const std::vector<Extents>& shifts,
                       const Arrays& numbers) {
  if (!has_kernels_for(leaf))
    throw py::value_error("no kernel has the leaf " +
                          std::string(py::str(py::tuple(py::cast(leaf)))));
  return fitted_stage(kind, leaf, shifts, to_named(numbers));
}

std::unique_ptr<Plan> make_plan(const Extents& shape, const std::vector<Dense<double>>& sites,
                                const Geometry& geometry, const Constants& constants,
                                const Stages& stages, const Stages& small_stages,
                                const Extents& derivative, bool removes_outliers) {
  Sites spans;
  for (const Dense<double>& along : sites) spans.emplace_back(along.data(), along.size());
  return std::make_unique<Plan>(Ladder(shape, spans, geometry, constants, derivative), constants,
                                stages, small_stages, removes_outliers);
}

// The shapes of the levels that are held whole, by level.
std::map<int, Extents> stored_levels(const Plan& plan) {
  const Ladder& ladder = plan.ladder();
  std::map<int, Extents> shapes;
  for (int level = 0; level < ladder.copy_level(); level = ladder.next_stored(level))
    shapes[level] = ladder.shape(level);
  return shapes;
}

// For a box of the stored level after `fine`: the samples of `fine` that it is made from.
Box covered_by(const Plan& plan, int fine, Box box) {
  for (int level = plan.ladder().next_stored(fine) - 1; level >= fine; --level)
    box = plan.ladder()[level].covered_by(box);
  return plan.read_for_spikes(fine, box);
}

// For a result on a box of `fine`: the most that is read of it, and of the next stored level.
std::pair<Box, Box> reach_of(const Plan& plan, int fine, const Box& box) {
  const auto [samples, coarse] = plan.weighted().reach(fine, plan.ladder().next_stored(fine), box);
  if (fine > 0) return {samples, coarse};
  const auto [round_spots, above_spots] = plan.read_for_spots(box);
  return {plan.read_for_spikes(fine, samples).hull(round_spots), coarse.hull(above_spots)};
}

}  // namespace

void bind_plan(py::module_& module) {
  py::enum_<RuleKind>(module, "RuleKind", py::module_local())
      .value("firm", RuleKind::firm)
      .value("wiener", RuleKind::wiener)
      .value("network", RuleKind::network);
  py::class_<Constants>(module, "Constants", py::module_local())
      .def(py::init([](const Arrays& named) { return Constants{to_named(named)}; }), "numbers"_a);
  py::class_<ShrinkStage>(module, "ShrinkStage", py::module_local())
      .def(py::init(&make_stage), py::kw_only(), "kind"_a, "leaf"_a, "shifts"_a, "numbers"_a);
  py::class_<Geometry>(module, "Geometry", py::module_local())
      .def(py::init<Extents, Extents, int, int, Extents, bool, double, int, int, int>(),
           py::kw_only(), "leaf"_a, "factors"_a, "order"_a, "roughness_order"_a, "top_orders"_a,
           "smooths_whole"_a, "period"_a, "smoothing"_a, "blur"_a, "fewest_cells"_a);
  py::class_<Plan>(module, "Plan", py::module_local())
      .def(py::init(&make_plan), py::kw_only(), "shape"_a, "sites"_a, "geometry"_a, "constants"_a,
           "stages"_a, "small_stages"_a, "derivative"_a, "removes_outliers"_a)
      .def("stored_levels", stored_levels)
      .def("covered_by", covered_by, "level"_a, "box"_a)
      .def("reach", reach_of, "level"_a, "box"_a);
}

}  // namespace besovfit
