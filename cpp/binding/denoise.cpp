// Bindings for the engine, and for the rotation of channels round it.
#include "binding/items.hpp"
#include "denoise/engine.hpp"
#include "passes/channels.hpp"

namespace besovfit {
namespace {

// The arrays' axes are the items', which `magnitudes` has alone, and then the plan's.
void denoise_items(const Plan& plan, const py::array& samples, const NoiseArrays& noise,
                   const py::array& magnitudes, double strength, const py::array& result,
                   const Finishing& finishing, bool single_precision, int threads,
                   const py::object& progress) {
  const ItemRows rows(magnitudes);
  const int axes = plan.axes();
  for (Index row = 0; row < rows.count(); ++row) {
    const Batch batch{.samples = rows.view(samples, row, axes),
                      .result = rows.view(result, row, axes),
                      .noise = rows.noise(noise, row, axes),
                      .magnitudes = rows.records<Magnitudes>(magnitudes, row),
                      .strength = strength,
                      .single_precision = single_precision,
                      .finishing = finishing};
    with_progress(
        threads, progress, batch.samples.shape.product(),
        [&](Workers& workers, auto& finished) { denoise(plan, batch, workers, finished); });
  }
}

double step_block(const Plan& plan, BlockStep::Kind kind, int level, const Window& samples,
                  const NoiseArrays& noise, const py::array& magnitudes, double strength,
                  const Window& target, const Finishing& finishing, bool single_precision,
                  bool weighted, const Window* coarse_samples, const Window* coarse_result,
                  double datum) {
  const Sweep sweep{.fine = level,
                    .coarse = plan.ladder().next_stored(level),
                    .samples = samples,
                    .coarse_samples = coarse_samples ? *coarse_samples : Window{},
                    .coarse_result = coarse_result ? *coarse_result : Window{}};
  const BlockStep step{kind, sweep, target, weighted, datum};
  const ItemRows item(magnitudes);
  const Batch batch{.samples = {},
                    .result = {},
                    .noise = item.noise(noise, 0, plan.axes()),
                    .magnitudes = item.records<Magnitudes>(magnitudes, 0),
                    .strength = strength,
                    .single_precision = single_precision,
                    .finishing = finishing};
  Workers workers = python_workers(1);
  return without_gil([&] { return denoise_block(plan, batch, step, workers); });
}

// In these three the items are the channels, along the first axis.

bool rotate(const ChannelMap& map, const View& samples, const View& components,
            const MaybeArray& magnitudes, int threads, const py::object& progress) {
  const auto known = magnitudes ? ItemRows(*magnitudes).records<Magnitudes>(*magnitudes, 0)
                                : std::vector<Magnitudes>();
  bool any_apart = false;
  with_progress(threads, progress, samples.shape.product(), [&](Workers& workers, auto& finished) {
    any_apart = to_components(map, samples, known, components, workers, finished);
  });
  return any_apart;
}

void rotate_profile(const ChannelMap& map, const NoiseArrays& noise, const py::array& magnitudes,
                    const View& deviations, Workers& workers) {
  const ItemRows channels(magnitudes);
  const Noise stated = channels.noise(noise, 0, deviations.rank() - 1);
  const auto known = channels.records<Magnitudes>(magnitudes, 0);
  without_gil([&] { component_deviations(map, stated, known, deviations, workers); });
}

void rotate_back(const ChannelMap& map, const Denoised& denoised, const NoiseArrays& noise,
                 const py::array& magnitudes, const View& result, const Finishing& finishing,
                 int threads, const py::object& progress) {
  const ItemRows channels(magnitudes);
  const Noise stated = channels.noise(noise, 0, result.rank() - 1);
  const auto known = channels.records<Magnitudes>(magnitudes, 0);
  with_progress(threads, progress, result.shape.product(), [&](Workers& workers, auto& finished) {
    from_components(map, denoised, stated, known, finishing, result, workers, finished);
  });
}

void bind_channels(py::module_& module) {
  using Numbers = std::vector<double>;
  py::class_<Denoised>(module, "Denoised", py::module_local())
      .def(py::init<View, View, View, bool, bool, double>(), py::kw_only(), "components"_a,
           "alone"_a, "samples"_a, "is_derivative"_a, "removes_outliers"_a, "farthest_move"_a,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  py::class_<ChannelMap>(module, "ChannelMap", py::module_local())
      .def(py::init<Numbers, Numbers, Numbers>(), py::kw_only(), "gains"_a, "zeros"_a, "matrix"_a)
      .def("to_components", rotate, py::kw_only(), "samples"_a, "components"_a,
           "magnitudes"_a = py::none(), "threads"_a = 1, "progress"_a = py::none())
      .def("component_deviations", rotate_profile, py::kw_only(), "noise"_a, "magnitudes"_a,
           "deviations"_a, "threads"_a)
      .def("from_components", rotate_back, py::kw_only(), "denoised"_a, "noise"_a, "magnitudes"_a,
           "result"_a, "finishing"_a, "threads"_a, "progress"_a);
}

}  // namespace

void bind_denoise(py::module_& module) {
  module.attr("largest_whole_level") = largest_whole_level;
  py::class_<NoiseArrays>(module, "Noise", py::module_local())
      .def(py::init<Doubles, Doubles, Doubles, Doubles, Doubles, Doubles, MaybeArray, MaybeArray,
                    MaybeArray, MaybeArray>(),
           py::kw_only(), "sigma"_a, "gain"_a, "offset"_a, "speckle"_a, "tails"_a, "rounding"_a,
           "flat"_a, "correlation"_a, "field"_a, "profile"_a);
  py::enum_<BlockStep::Kind>(module, "Step", py::module_local())
      .value("coarsen", BlockStep::Kind::coarsen)
      .value("solve", BlockStep::Kind::solve)
      .value("finish", BlockStep::Kind::finish);
  module.def("denoise", denoise_items, "plan"_a, py::kw_only(), "samples"_a, "noise"_a,
             "magnitudes"_a, "strength"_a, "result"_a, "finishing"_a, "single_precision"_a,
             "threads"_a, "progress"_a);
  module.def("denoise_block", step_block, "plan"_a, py::kw_only(), "step"_a, "level"_a, "samples"_a,
             "noise"_a, "magnitudes"_a, "strength"_a, "target"_a, "finishing"_a,
             "single_precision"_a, "weighted"_a, "coarse_samples"_a = py::none(),
             "coarse_result"_a = py::none(), "datum"_a = 0.0);
  bind_channels(module);
}

}  // namespace besovfit
