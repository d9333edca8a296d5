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

// A ChannelMap for each member of a batch. All arrays begin with the batch's axes.
struct ChannelMaps {
  Doubles gains, zeros;
  std::optional<Doubles> matrices;

  ItemRows rows() const { return {gains, int(gains.ndim()) - 1}; }
  // One row of an array.
  View view(const MaybeArray& array, Index row) const {
    return array ? rows().view(array, row, int(array->ndim() - gains.ndim()) + 1) : View{};
  }
  ChannelMap map(Index row) const {
    return {view(gains, row), view(zeros, row), view(matrices, row)};
  }
  Noise noise(const NoiseArrays& arrays, Index row, const py::array& samples) const {
    return rows().noise(arrays, row, int(samples.ndim() - gains.ndim()), 1);
  }
};

bool rotate(const ChannelMaps& maps, const py::array& samples, const py::array& components,
            const MaybeArray& magnitudes, int threads, const py::object& progress) {
  bool any_apart = false;
  for (Index row = 0; row < maps.rows().count(); ++row) {
    const ChannelMap map = maps.map(row);
    const View from = maps.view(samples, row), known = maps.view(magnitudes, row),
               to = maps.view(components, row);
    with_progress(threads, progress, from.shape.product(), [&](Workers& workers, auto& finished) {
      any_apart |= to_components(map, from, known, to, workers, finished);
    });
  }
  return any_apart;
}

void rotate_profile(const ChannelMaps& maps, const NoiseArrays& noise, const py::array& magnitudes,
                    const py::array& deviations, Workers& workers) {
  for (Index row = 0; row < maps.rows().count(); ++row) {
    const ChannelMap map = maps.map(row);
    const Noise stated = maps.noise(noise, row, deviations);
    const View known = maps.view(magnitudes, row), to = maps.view(deviations, row);
    without_gil([&] { component_deviations(map, stated, known, to, workers); });
  }
}

void rotate_back(const ChannelMaps& maps, const py::array& components, const MaybeArray& alone,
                 const py::array& samples, bool is_derivative, bool removes_outliers,
                 double farthest_move, const NoiseArrays& noise, const py::array& magnitudes,
                 const py::array& result, const Finishing& finishing, int threads,
                 const py::object& progress) {
  for (Index row = 0; row < maps.rows().count(); ++row) {
    const ChannelMap map = maps.map(row);
    const Denoised denoised{maps.view(components, row), maps.view(alone, row),
                            maps.view(samples, row),    is_derivative,
                            removes_outliers,           farthest_move};
    const Noise stated = maps.noise(noise, row, result);
    const View known = maps.view(magnitudes, row), to = maps.view(result, row);
    with_progress(threads, progress, to.shape.product(), [&](Workers& workers, auto& finished) {
      from_components(map, denoised, stated, known, finishing, to, workers, finished);
    });
  }
}

void bind_channels(py::module_& module) {
  py::class_<ChannelMaps>(module, "ChannelMap", py::module_local())
      .def(py::init<Doubles, Doubles, std::optional<Doubles>>(), py::kw_only(), "gains"_a,
           "zeros"_a, "matrix"_a)
      .def("to_components", rotate, py::kw_only(), "samples"_a, "components"_a,
           "magnitudes"_a = py::none(), "threads"_a = 1, "progress"_a = py::none())
      .def("component_deviations", rotate_profile, py::kw_only(), "noise"_a, "magnitudes"_a,
           "deviations"_a, "threads"_a)
      .def("from_components", rotate_back, py::kw_only(), "components"_a, "alone"_a, "samples"_a,
           "is_derivative"_a, "removes_outliers"_a, "farthest_move"_a, "noise"_a, "magnitudes"_a,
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
