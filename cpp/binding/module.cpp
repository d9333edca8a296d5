// The extension module. It is linked with the kernels of each instruction set in turn.
#include "base/errors.hpp"
#include "base/team.hpp"
#include "base/thread_memory.hpp"
#include "binding/items.hpp"
#include "passes/angles.hpp"
#include "passes/codes.hpp"
#include "passes/passes.hpp"
#include "passes/repeats.hpp"
#include "passes/rician.hpp"
#include "simd/processor.hpp"

namespace besovfit {
namespace {

// Both arrays begin with the axes of any items.
void scale_items(const py::array& values, const py::array& fields, const Extents& shape,
                 const Extents& origin, Workers& workers) {
  const int axes = shape.rank();
  const ItemRows rows(values, int(values.ndim()) - axes);
  for (Index row = 0; row < rows.count(); ++row) {
    const View items = rows.view(values, row, axes), knots = rows.view(fields, row, axes);
    without_gil([&] {
      for (Index i = 0; i < items.shape[0]; ++i)
        scale_by_field(items.slice(0, i), knots.slice(0, i), shape, origin, workers);
    });
  }
}

void bind_passes(py::module_& module) {
  module.attr("most_axes_of_a_pass") = Extents::capacity - 1;  // one more is for layers
  py::class_<Finishing>(module, "Finishing", py::module_local())
      .def(py::init<bool, double, double, double>(), py::kw_only(), "fill"_a, "scale"_a, "low"_a,
           "high"_a);
  py::class_<Scan>(module, "Scan", py::module_local())
      .def_readonly("low", &Scan::low)
      .def_readonly("high", &Scan::high)
      .def_readonly("gaps", &Scan::gaps);
  module.def("scan", scan, "values"_a, "marks"_a, "threads"_a, WithoutGil());
  module.def("first_observed", first_observed, "values"_a, "places"_a, "threads"_a, WithoutGil());
  module.def("kind_of_column", [](const Dense<double>& values) {
    return kind_of_column({values.data(), std::size_t(values.size())});
  });
  module.def("mark_gaps", mark_gaps, "values"_a, "marks"_a, "zeros_too"_a, "result"_a, "threads"_a,
             WithoutGil());
  module.def("take_slices", take_slices, "values"_a, "sources"_a, "result"_a, "threads"_a,
             WithoutGil());
  module.def("merge_repeats", merge_repeats, "values"_a, "deviations"_a, "starts"_a, "reach"_a,
             "weighs"_a, "means"_a, "spreads"_a, "threads"_a, WithoutGil());
  module.def("keep_far_samples", keep_far_samples, "estimate"_a, "values"_a, "deviations"_a,
             "reach"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("standard_deviations", standard_deviations, "signal"_a, "sigma"_a, "gain"_a,
             "offset"_a, "speckle"_a, "flat"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("scale_by_field", scale_items, "values"_a, "field"_a, "shape"_a, "origin"_a,
             "threads"_a);
  module.def("sum_of_products", sum_of_products, "terms"_a, "finishing"_a, "result"_a, "threads"_a,
             WithoutGil());
  module.def("rician_deviations", rician_deviations, "means"_a, "sigma"_a, "result"_a, "threads"_a,
             WithoutGil());
  module.def("remove_floor", remove_floor, "means"_a, "samples"_a, "factors"_a, "flat"_a, "field"_a,
             "shape"_a, "origin"_a, "finishing"_a, "result"_a, "threads"_a, WithoutGil());
}

void bind_angles(py::module_& module) {
  module.def("unit_vectors", unit_vectors, "angles"_a, "zero"_a, "turn"_a, "cosines"_a, "sines"_a,
             "threads"_a, WithoutGil());
  module.def("local_directions", local_directions, "cosines"_a, "sines"_a, "mean_cosines"_a,
             "mean_sines"_a, "own_share"_a, "turn"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("unwrap", unwrap, "angles"_a, "turn"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("lift", lift, "angles"_a, "near"_a, "turn"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("choose_by_side", choose_by_side, "angles"_a, "centre"_a, "inside"_a, "outside"_a,
             "turn"_a, "result"_a, "threads"_a, WithoutGil());
  module.def("lower", lower, "angles"_a, "lifts"_a, "smoothed"_a, "start"_a, "turn"_a, "result"_a,
             "threads"_a, WithoutGil());
}

}  // namespace
}  // namespace besovfit

PYBIND11_MODULE(native, module) {
  using namespace besovfit;
  prepare_thread();
  module.def("instruction_sets", instruction_sets);
  module.attr("has_openmp") = has_openmp;
  module.def("available_threads", available_threads);
  py::register_local_exception<NotFinite>(module, "NotFinite");
  py::class_<Window>(module, "Window", py::module_local())
      .def(py::init<View, Extents>(), py::kw_only(), "layers"_a, "origin"_a,
           py::keep_alive<1, 2>());
  bind_passes(module);
  bind_angles(module);
  bind_noise(module);
  bind_fit(module);
  bind_spline(module);
  bind_plan(module);
  bind_denoise(module);
  bind_sharing(module);
  bind_scattered(module);
}
