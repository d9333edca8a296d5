// Bindings for the plan of `denoise`.
#include "denoise/plan/plan.hpp"

#include "binding/arguments.hpp"

namespace besovfit {
namespace {

using Indices = std::vector<Index>;
using Arrays = std::map<std::string, Dense<double>>;

NamedArrays to_named(const Arrays& arrays) {
  NamedArrays named;
  for (const auto& [name, array] : arrays)
    named.entries[name] = {{array.shape(), array.shape() + array.ndim()},
                           {array.data(), array.data() + array.size()}};
  return named;
}

ShrinkStage make_stage(RuleKind kind, const Indices& leaf, const std::vector<Indices>& shifts,
                       const Arrays& numbers) {
  std::vector<Extents> trees;
  for (const Indices& shift : shifts) trees.push_back(to_extents(shift));
  return fitted_stage(kind, to_extents(leaf), trees, to_named(numbers));
}

Geometry make_geometry(const Indices& leaf, const Indices& factors, int order, int roughness_order,
                       const Indices& top_orders, int smoothing, int blur, int fewest_cells) {
  return {to_extents(leaf),       to_extents(factors), order, roughness_order,
          to_extents(top_orders), smoothing,           blur,  fewest_cells};
}

std::unique_ptr<Plan> make_plan(const Indices& shape, const Geometry& geometry,
                                const Constants& constants, const Stages& stages,
                                const Stages& small_stages, const Indices& derivative) {
  const Ladder ladder(to_extents(shape), geometry, to_extents(derivative));
  return std::make_unique<Plan>(ladder, constants, stages, small_stages);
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
  const auto [samples, coarse] = (weighted ? plan.weighted() : plan)
                                     .reach(fine, plan.ladder().next_stored(fine), to_box(spans));
  return {to_spans(samples), to_spans(coarse)};
}

}  // namespace

void bind_plan(py::module_& module) {
  using namespace py::literals;
  py::enum_<RuleKind>(module, "RuleKind", py::module_local())
      .value("firm", RuleKind::firm)
      .value("wiener", RuleKind::wiener)
      .value("network", RuleKind::network);
  py::class_<Constants>(module, "Constants", py::module_local())
      .def(py::init([](const Arrays& named) { return Constants{to_named(named)}; }), "numbers"_a);
  py::class_<ShrinkStage>(module, "ShrinkStage", py::module_local())
      .def(py::init(&make_stage), py::kw_only(), "kind"_a, "leaf"_a, "shifts"_a, "numbers"_a);
  py::class_<Geometry>(module, "Geometry", py::module_local())
      .def(py::init(&make_geometry), py::kw_only(), "leaf"_a, "factors"_a, "order"_a,
           "roughness_order"_a, "top_orders"_a, "smoothing"_a, "blur"_a, "fewest_cells"_a);
  py::class_<Plan>(module, "Plan", py::module_local())
      .def(py::init(&make_plan), py::kw_only(), "shape"_a, "geometry"_a, "constants"_a, "stages"_a,
           "small_stages"_a, "derivative"_a)
      .def("stored_levels", stored_levels)
      .def("covered_by", covered_by, "level"_a, "box"_a)
      .def("reach", reach_of, "level"_a, "box"_a, "weighted"_a);
}

}  // namespace besovfit
