// Bindings for denoising.
#include "binding/arguments.hpp"
#include "denoise/engine.hpp"

namespace besovfit {
namespace {

using MaybeArray = std::optional<py::array>;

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

double step_block(const Plan& plan, int kind, int fine, const std::vector<ArrayWindow>& sources,
                  const ArrayWindow& target, bool weighted, double reference,
                  const Common& common) {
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

}  // namespace

void bind_denoise(py::module_& module) {
  module.attr("farthest_move") = farthest_move;
  module.attr("largest_whole_level") = largest_whole_level;
  module.def("denoise", denoise_batch);
  module.def("step", step_block);
}

}  // namespace besovfit
