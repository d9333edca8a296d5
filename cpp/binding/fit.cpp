// Bindings for `fit`: from samples to kept coefficients, and from those to a function.
#include "binding/functions.hpp"
#include "fit/analysis.hpp"
#include "fit/function.hpp"
#include "fit/gaps.hpp"
#include "fit/synthesis.hpp"

namespace besovfit {
namespace {

CoefficientArrays threshold(Analysis& analysis, const Numbers& thresholds, Workers& workers) {
  const Index count = without_gil([&] { return analysis.threshold(thresholds, workers); });
  Keys keys(count);
  Values values(count);
  without_gil([&] { analysis.collect(keys.mutable_data(), values.mutable_data(), workers); });
  return {keys, values};
}

Values top(const Analysis& analysis) {
  const View terms = analysis.top();
  Values copy(std::vector(terms.shape.begin(), terms.shape.end()));
  convert(terms, last_axes(copy, terms.rank()));
  return copy;
}

// A row for each piece of the partition: its level, then its position on that level.
Keys pieces(const DyadicTree& tree, const Coefficients& kept, Workers& workers) {
  const auto rows = without_gil([&] { return list_pieces(tree, kept, workers); });
  const Index width = tree.axes() + 1;
  return Keys({Index(rows.size()) / width, width}, rows.data());
}

std::unique_ptr<Function> make_function(const DyadicTree& tree, const Coefficients& kept, bool tame,
                                        Workers& workers) {
  return without_gil([&] { return std::make_unique<Function>(tree, kept, tame, workers); });
}

void bind_tree(py::module_& module) {
  py::class_<Coefficients>(module, "CoefficientView", py::module_local());
  py::class_<CoefficientArrays, Coefficients>(module, "Coefficients", py::module_local())
      .def(py::init<Keys, Values>(), "keys"_a, "values"_a)
      .def_readonly("keys", &CoefficientArrays::key_array)
      .def_readonly("values", &CoefficientArrays::value_array);
  py::class_<GappedCells>(module, "GappedCells", py::module_local())
      .def(py::init<Window, int, int, int>(), "cells"_a, py::kw_only(), "fine"_a, "leaf"_a,
           "coarse"_a, py::keep_alive<1, 2>());
  py::class_<Filling>(module, "Filling", py::module_local())
      .def(py::init<View, double, bool>(), "above"_a, "sigma"_a, "exact_leaves"_a,
           py::keep_alive<1, 2>());
  py::class_<DyadicTree>(module, "DyadicTree", py::module_local())
      .def(py::init<Extents, int>(), "shape"_a, "order"_a)
      .def("first_key", &DyadicTree::first_key, "level"_a)
      .def("terms", &DyadicTree::terms)
      .def("pieces", pieces, "kept"_a, "threads"_a = 1)
      .def("shape_of_sums", shape_of_sums, "cells"_a)
      .def("sum_observed", sum_observed, "cells"_a, "out"_a, "threads"_a, WithoutGil())
      .def("fill_gaps", fill_gaps, "cells"_a, "filling"_a, "out"_a, "threads"_a, WithoutGil())
      .def("synthesise", synthesise, "kept"_a, "sigma"_a, "out"_a, "threads"_a, WithoutGil());
}

void bind_analysis(py::module_& module) {
  py::class_<Survey>(module, "Survey", py::module_local())
      .def_readonly("bulks", &Survey::bulks)
      .def_readonly("squares", &Survey::squares)
      .def_readonly("counts", &Survey::counts);
  py::class_<Analysis>(module, "Analysis", py::module_local())
      .def(py::init<const DyadicTree&, const Window&, int, int>(), "tree"_a, "cells"_a,
           py::kw_only(), "fine"_a, "coarse"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("survey", &Analysis::survey, "unit"_a, "floors"_a, "threads"_a, WithoutGil())
      .def("threshold", threshold, "thresholds"_a, py::kw_only(), "threads"_a)
      .def("top", top);
}

void bind_function(py::module_& module) {
  py::class_<Positions>(module, "Positions", py::module_local())
      .def(py::init([](Index count, const Values& positions) {
             return Positions{count, as_span(positions)};
           }),
           "count"_a, "positions"_a.noconvert(), py::keep_alive<1, 3>());
  py::class_<Frame>(module, "Frame", py::module_local())
      .def(py::init([](const Numbers& origin, const Numbers& spacing, const Numbers& start,
                       const Numbers& extent, const Extents& is_periodic, const Extents& columns) {
             return Frame{to_point(origin), to_point(spacing), to_point(start),
                          to_point(extent), is_periodic,       columns};
           }),
           py::kw_only(), "origin"_a, "spacing"_a, "start"_a, "extent"_a, "is_periodic"_a,
           "columns"_a);
  py::class_<Function>(module, "Function", py::module_local())
      .def(py::init(&make_function), "tree"_a, "kept"_a, "tame"_a, "threads"_a,
           py::keep_alive<1, 2>())
      .def("evaluate", evaluate<Function>, "points"_a, "frame"_a, "derivative"_a, "out"_a,
           "threads"_a, WithoutGil())
      .def("on_grid", on_grid<Function>, "sites"_a, "out"_a, "threads"_a, WithoutGil())
      .def("integral", integral<Function>, "low"_a, "high"_a, "threads"_a = 1, WithoutGil());
}

}  // namespace

void bind_fit(py::module_& module) {
  bind_tree(module);
  bind_analysis(module);
  bind_function(module);
}

}  // namespace besovfit
