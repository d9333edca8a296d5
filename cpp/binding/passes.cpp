// Bindings for the passes over every sample.
#include "passes/passes.hpp"

#include "binding/items.hpp"

namespace besovfit {
namespace {

using Arrays = std::vector<py::array>;

std::vector<View> to_views(const Arrays& arrays) {
  std::vector<View> views;
  for (const py::array& array : arrays) views.push_back(to_view(array));
  return views;
}

// Calls pass(arguments..., workers) without the GIL, once the arguments have been made with it.
template <class Pass, class... Arguments>
auto run(int threads, Pass pass, const Arguments&... arguments) {
  return without_gil(threads, [&](Workers& workers) { return pass(arguments..., workers); });
}

}  // namespace

void bind_passes(py::module_& module) {
  module.attr("most_axes_of_a_pass") = Extents::capacity - 1;  // one more is for layers
  py::class_<Finishing>(module, "Finishing", py::module_local())
      .def(py::init<bool, double, double, double>(), py::kw_only(), "fill"_a, "scale"_a, "low"_a,
           "high"_a);
  py::class_<Scan>(module, "Scan", py::module_local())
      .def_readonly("low", &Scan::low)
      .def_readonly("high", &Scan::high)
      .def_readonly("gaps", &Scan::gaps);

  module.def(
      "scan",
      [](const py::array& values, const MaybeArray& marks, int threads) {
        return run(threads, scan, to_view(values), to_view(marks));
      },
      "values"_a, "marks"_a = py::none(), py::kw_only(), "threads"_a);
  module.def(
      "first_observed",
      [](const py::array& values, Index count) {
        const std::vector<Index> found = run(1, first_observed, to_view(values), count);
        return Dense<Index>(Index(found.size()), found.data());
      },
      "values"_a, py::kw_only(), "count"_a);
  module.def(
      "mark_gaps",
      [](const py::array& values, const py::array& marks, bool zeros_too, const py::array& result,
         int threads) {
        run(threads, mark_gaps, to_view(values), to_view(marks), zeros_too, to_view(result));
      },
      "values"_a, "marks"_a, py::kw_only(), "zeros_too"_a, "result"_a, "threads"_a);
  module.def(
      "take_slices",
      [](const py::array& values, const Dense<Index>& sources, const py::array& result,
         int threads) {
        const std::span<const Index> from(sources.data(), sources.size());
        run(threads, take_slices, to_view(values), from, to_view(result));
      },
      "values"_a, py::kw_only(), "sources"_a, "result"_a, "threads"_a);
  module.def(
      "standard_deviations",
      [](const py::array& signal, const py::array& sigma, const py::array& gain,
         const py::array& offset, const Arrays& flat, const py::array& result, int threads) {
        run(threads, standard_deviations, to_view(signal), to_view(sigma), to_view(gain),
            to_view(offset), to_views(flat), to_view(result));
      },
      "signal"_a, py::kw_only(), "sigma"_a, "gain"_a, "offset"_a, "flat"_a, "result"_a,
      "threads"_a);
  module.def(
      "sum_of_products",
      [](const std::vector<Arrays>& terms, const Finishing& finishing, const py::array& result,
         int threads) {
        std::vector<std::vector<View>> views;
        for (const Arrays& term : terms) views.push_back(to_views(term));
        run(threads, sum_of_products, views, finishing, to_view(result));
      },
      "terms"_a, py::kw_only(), "finishing"_a, "result"_a, "threads"_a);
}

}  // namespace besovfit
