// The extension module. It is linked with the kernels of each instruction set in turn.
#include "base/errors.hpp"
#include "binding/arguments.hpp"
#include "simd/processor.hpp"

PYBIND11_MODULE(native, module) {
  using namespace besovfit;
  module.def("instruction_sets", instruction_sets);
  module.def("available_threads", available_threads);
  py::register_local_exception<NotFinite>(module, "NotFinite");
  py::class_<ArrayWindow>(module, "Window", py::module_local())
      .def(py::init<py::array, std::vector<Index>>(), py::kw_only(), "layers"_a, "origin"_a);
  bind_passes(module);
  bind_noise(module);
  bind_fit(module);
  bind_plan(module);
  bind_denoise(module);
}
