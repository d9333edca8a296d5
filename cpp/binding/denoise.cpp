// Bindings for the engine, and for the rotation of channels round it.
#include "binding/items.hpp"
#include "denoise/engine.hpp"
#include "passes/channels.hpp"

namespace besovfit {
namespace {

// The arrays' axes are the items', which `magnitudes` has alone, and then the plan's.
void denoise_items(const Plan& plan, const py::array& samples, const NoiseArrays& noise,
                   const py::array& magnitudes, const py::array& result, const Finishing& finishing,
                   bool single_precision, int threads, const py::object& progress) {
  const ItemRows rows(magnitudes, int(magnitudes.ndim()));
  const int axes = plan.axes();
  for (Index row = 0; row < rows.count(); ++row) {
    const Batch batch{.samples = rows.view(samples, row, axes),
                      .result = rows.view(result, row, axes),
                      .noise = rows.noise(noise, row, axes),
                      .magnitudes = rows.records<Magnitudes>(magnitudes, row),
                      .single_precision = single_precision,
                      .finishing = finishing};
    with_progress(
        threads, progress, batch.samples.shape.product(),
        [&](Workers& workers, auto& finished) { denoise(plan, batch, workers, finished); });
  }
}

double step_block(const Plan& plan, BlockStep::Kind kind, int level, const ArrayWindow& samples,
                  const NoiseArrays& noise, const py::array& magnitudes, const ArrayWindow& target,
                  const Finishing& finishing, bool single_precision, bool weighted,
                  const std::optional<ArrayWindow>& coarse_samples,
                  const std::optional<ArrayWindow>& coarse_result, double reference) {
  const Sweep sweep{.fine = level,
                    .coarse = plan.ladder().next_stored(level),
                    .samples = to_window(samples),
                    .coarse_samples = coarse_samples ? to_window(*coarse_samples) : Window{},
                    .coarse_result = coarse_result ? to_window(*coarse_result) : Window{}};
  const BlockStep step{kind, sweep, to_window(target), weighted, reference};
  const ItemRows item(magnitudes, 0);
  const Batch batch{.samples = {},
                    .result = {},
                    .noise = item.noise(noise, 0, plan.axes()),
                    .magnitudes = item.records<Magnitudes>(magnitudes, 0),
                    .single_precision = single_precision,
                    .finishing = finishing};
  return without_gil(1,
                     [&](Workers& workers) { return denoise_block(plan, batch, step, workers); });
}

std::vector<double> to_vector(const Dense<double>& array) {
  return {array.data(), array.data() + array.size()};
}

// In these three the items are the channels, along the first axis.

bool rotate(const ChannelMap& map, const py::array& samples, const py::array& components,
            const MaybeArray& magnitudes, int threads, const py::object& progress) {
  const View from = to_view(samples), to = to_view(components);
  const auto known = magnitudes ? ItemRows(samples, 1).records<Magnitudes>(*magnitudes, 0)
                                : std::vector<Magnitudes>();
  bool any_apart = false;
  with_progress(threads, progress, samples.size(), [&](Workers& workers, auto& finished) {
    any_apart = to_components(map, from, known, to, workers, finished);
  });
  return any_apart;
}

void rotate_profile(const ChannelMap& map, const NoiseArrays& noise, const py::array& magnitudes,
                    const py::array& deviations, int threads) {
  const ItemRows channels(deviations, 1);
  const View to = to_view(deviations);
  const Noise stated = channels.noise(noise, 0, to.rank() - 1);
  const auto known = channels.records<Magnitudes>(magnitudes, 0);
  without_gil(threads,
              [&](Workers& workers) { component_deviations(map, stated, known, to, workers); });
}

void rotate_back(const ChannelMap& map, const py::array& components, const MaybeArray& alone,
                 const py::array& samples, bool is_derivative, const NoiseArrays& noise,
                 const py::array& magnitudes, const py::array& result, const Finishing& finishing,
                 int threads, const py::object& progress) {
  const ItemRows channels(result, 1);
  const View to = to_view(result);
  const Denoised denoised{to_view(components), to_view(alone), to_view(samples), is_derivative};
  const Noise stated = channels.noise(noise, 0, to.rank() - 1);
  const auto known = channels.records<Magnitudes>(magnitudes, 0);
  with_progress(threads, progress, result.size(), [&](Workers& workers, auto& finished) {
    from_components(map, denoised, stated, known, finishing, to, workers, finished);
  });
}

void bind_channels(py::module_& module) {
  py::class_<ChannelMap>(module, "ChannelMap", py::module_local())
      .def(py::init([](const Dense<double>& gains, const Dense<double>& zeros,
                       const std::optional<Dense<double>>& matrix) {
             return ChannelMap{to_vector(gains), to_vector(zeros),
                               matrix ? to_vector(*matrix) : std::vector<double>()};
           }),
           py::kw_only(), "gains"_a, "zeros"_a, "matrix"_a)
      .def("to_components", rotate, py::kw_only(), "samples"_a, "components"_a,
           "magnitudes"_a = py::none(), "threads"_a = 1, "progress"_a = py::none())
      .def("component_deviations", rotate_profile, py::kw_only(), "noise"_a, "magnitudes"_a,
           "deviations"_a, "threads"_a)
      .def("from_components", rotate_back, py::kw_only(), "components"_a, "alone"_a, "samples"_a,
           "is_derivative"_a, "noise"_a, "magnitudes"_a, "result"_a, "finishing"_a, "threads"_a,
           "progress"_a);
}

}  // namespace

void bind_denoise(py::module_& module) {
  module.attr("largest_whole_level") = largest_whole_level;
  py::enum_<BlockStep::Kind>(module, "Step", py::module_local())
      .value("coarsen", BlockStep::Kind::coarsen)
      .value("solve", BlockStep::Kind::solve)
      .value("finish", BlockStep::Kind::finish);
  module.def("denoise", denoise_items, "plan"_a, py::kw_only(), "samples"_a, "noise"_a,
             "magnitudes"_a, "result"_a, "finishing"_a, "single_precision"_a, "threads"_a,
             "progress"_a);
  module.def("denoise_block", step_block, "plan"_a, py::kw_only(), "step"_a, "level"_a, "samples"_a,
             "noise"_a, "magnitudes"_a, "target"_a, "finishing"_a, "single_precision"_a,
             "weighted"_a, "coarse_samples"_a = py::none(), "coarse_result"_a = py::none(),
             "reference"_a = 0.0);
  bind_channels(module);
}

}  // namespace besovfit
