// Bindings for denoising.
#include "binding/arguments.hpp"
#include "denoise/batch.hpp"

namespace besovfit {
namespace {

using Indices = std::vector<Index>;
using StageSpec = std::tuple<int, std::vector<Indices>, Dense<float>>;
using MaybeArray = std::optional<py::array>;

Plan make_plan(const Indices& shape, const Indices& leaf, const Indices& factors, int order,
               bool stated, int smoothing, int blur, const std::vector<StageSpec>& specs,
               const Indices& derivative, double derivative_threshold) {
  std::vector<ShrinkStage> stages;
  for (const auto& [kind, shifts, numbers] : specs) {
    ShrinkStage& stage = stages.emplace_back();
    stage.kind = RuleKind(kind);
    for (const Indices& shift : shifts) stage.shifts.push_back(to_extents(shift));
    stage.numbers.assign(numbers.data(), numbers.data() + numbers.size());
  }
  return {to_extents(shape),
          {to_extents(leaf), to_extents(factors), order, stated, smoothing, blur},
          std::move(stages),
          to_extents(derivative),
          derivative_threshold};
}

View maybe_view(const MaybeArray& array) { return array ? to_view(*array) : View{}; }

Index denoise_batch(const Plan& plan, const py::array& samples, const py::array& result,
                    const Dense<double>& laws, const MaybeArray& sigma_map,
                    const MaybeArray& correlations, bool single_precision, bool fill, double scale,
                    double low, double high, int threads, const py::object& progress) {
  static_assert(sizeof(NoiseLaw) == 4 * sizeof(double));
  const Batch batch{to_view(samples),
                    to_view(result),
                    maybe_view(sigma_map),
                    maybe_view(correlations),
                    reinterpret_cast<const NoiseLaw*>(laws.data()),
                    single_precision,
                    {fill, scale, low, high}};
  std::atomic<Index> finished = 0;
  return without_gil(
      threads, [&](Workers& workers) { return denoise(plan, batch, workers, finished); },
      [&] {
        if (!progress.is_none()) progress(finished.load());
      });
}

}  // namespace

void bind_denoise(py::module_& module) {
  py::class_<Plan>(module, "Plan", py::module_local())
      .def(py::init(&make_plan))
      .def("denoise", denoise_batch);
}

}  // namespace besovfit
