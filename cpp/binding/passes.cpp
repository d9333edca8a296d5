// Bindings for the passes over every sample.
#include "passes/passes.hpp"

#include "binding/arguments.hpp"

namespace besovfit {
namespace {

using Arrays = std::vector<py::array>;

// An array broadcast to the shape of another, as NumPy does it. A scalar becomes a row of one.
View over(const py::array& array, const py::array& model) {
  const View given = to_view(array);
  const Extents shape = model.ndim() ? to_view(model).shape : Extents(1, 1);
  View view{given.data, given.type, shape, Extents(shape.rank())};
  for (int from = given.rank() - 1, to = shape.rank() - 1; from >= 0; --from, --to) {
    if (to < 0 || (given.shape[from] != shape[to] && given.shape[from] != 1))
      throw py::value_error("the arrays do not broadcast to one shape");
    view.stride[to] = given.shape[from] > 1 ? given.stride[from] : 0;
  }
  return view;
}

std::vector<View> each_over(const Arrays& arrays, const py::array& model) {
  std::vector<View> views;
  for (const py::array& array : arrays) views.push_back(over(array, model));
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
      [](const py::array& values, const std::optional<py::array>& marks, int threads) {
        return run(threads, scan, over(values, values), marks ? over(*marks, values) : View{});
      },
      "values"_a, "marks"_a = py::none(), py::kw_only(), "threads"_a);
  module.def(
      "first_observed",
      [](const py::array& values, Index count) {
        const std::vector<Index> found = run(1, first_observed, over(values, values), count);
        return Dense<Index>(Index(found.size()), found.data());
      },
      "values"_a, py::kw_only(), "count"_a);
  module.def(
      "mark_gaps",
      [](const py::array& values, const py::array& marks, bool zeros_too, const py::array& result,
         int threads) {
        run(threads, mark_gaps, over(values, result), over(marks, result), zeros_too,
            over(result, result));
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
        run(threads, standard_deviations, over(signal, result), over(sigma, result),
            over(gain, result), over(offset, result), each_over(flat, result),
            over(result, result));
      },
      "signal"_a, py::kw_only(), "sigma"_a, "gain"_a, "offset"_a, "flat"_a, "result"_a,
      "threads"_a);
  module.def(
      "sum_of_products",
      [](const std::vector<Arrays>& terms, const Finishing& finishing, const py::array& result,
         int threads) {
        std::vector<std::vector<View>> views;
        for (const Arrays& term : terms) views.push_back(each_over(term, result));
        run(threads, sum_of_products, views, finishing, over(result, result));
      },
      "terms"_a, py::kw_only(), "finishing"_a, "result"_a, "threads"_a);
}

}  // namespace besovfit
