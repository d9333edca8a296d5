// The extension module, built once for each instruction set.
#include "base/errors.hpp"
#include "binding/arguments.hpp"

namespace besovfit {
namespace {

// The builds that this processor can run, widest first. Only the baseline build is asked.
std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
#if defined(BESOVFIT_X86_LEVELS)
#define HAS __builtin_cpu_supports
  const bool v3 = HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2");
  if (v3 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") &&
      HAS("avx512vl"))
    names.push_back("avx512");
  if (v3) names.push_back("avx2");
#undef HAS
#endif
  names.push_back("baseline");
  return names;
}

}  // namespace
}  // namespace besovfit

PYBIND11_MODULE(BESOVFIT_MODULE, module) {
  using namespace besovfit;
  module.def("instruction_sets", instruction_sets);
  module.def("available_threads", available_threads);
  py::register_local_exception<NotFinite>(module, "NotFinite");
  module.def("convert", [](const py::array& from, const py::array& to) {
    convert(to_view(from), to_view(to));
  });
  bind_fit(module);
  bind_denoise(module);
  bind_noise(module);
}
