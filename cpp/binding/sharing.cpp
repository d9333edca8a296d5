// Bindings for local low rank along a shared axis.
#include "binding/items.hpp"
#include "sharing/likeness.hpp"
#include "sharing/stack.hpp"

namespace besovfit {
namespace {

// `found` has the axes of the items, one for the probes, and one for the numbers of a Likeness.
void find_likeness(const py::array& samples, const std::vector<const Probe*>& probes,
                   const py::array& found, Workers& workers) {
  const int lead = int(found.ndim()) - 2;
  const ItemRows rows(found, lead);
  for (Index row = 0; row < rows.count(); ++row) {
    const View items = rows.view(samples, row, int(samples.ndim()) - lead);
    const View records = rows.view(found, row, 2);
    const Index count = Index(probes.size());
    const auto look = [&](Index i, int) {
      records.slice(0, i / count).slice(0, i % count).entry<Likeness>(0) =
          likeness(items.slice(0, i / count), *probes[i % count]);
    };
    without_gil([&] { workers.for_each(items.shape[0] * count, look); });
  }
}

void denoise_block_of_stack(const StackPlan& plan, const Extents& origin,
                            const std::vector<View>& samples, const std::vector<View>& fills,
                            const std::vector<py::array>& magnitudes, const NoiseArrays& noise,
                            const View& lags, double tails, double strength,
                            const std::vector<View>& results, const Box& box, int threads,
                            const py::object& progress) {
  const ItemRows channels(magnitudes[0]);
  StackBlock block{.origin = origin,
                   .samples = samples,
                   .fills = fills,
                   .magnitudes = {},
                   .noise = channels.noise(noise, 0, origin.rank() - 1),
                   .lags = lags,
                   .tails = tails,
                   .strength = strength};
  for (const py::array& of_part : magnitudes)
    block.magnitudes.push_back(channels.records<Magnitudes>(of_part, 0));
  with_progress(threads, progress, Index(results.size()) * box.size.product(),
                [&](Workers& workers, auto& finished) {
                  denoise_stack(plan, block, results, box, workers, finished);
                });
}

}  // namespace

void bind_sharing(py::module_& module) {
  py::class_<Probe>(module, "Probe", py::module_local())
      .def(py::init<int, int, Index, Index, Index, Index, std::vector<Extents>, Index,
                    std::vector<double>>(),
           py::kw_only(), "axis"_a, "along"_a, "pairs"_a, "step"_a, "depth"_a, "apart"_a,
           "starts"_a, "length"_a, "details"_a);
  module.def("find_likeness", find_likeness, "samples"_a, "probes"_a, py::kw_only(), "found"_a,
             "threads"_a);
  py::class_<PlanOnAxes>(module, "PlanOnAxes", py::module_local())
      .def(py::init<const Plan*, Extents>(), "plan"_a, "axes"_a, py::keep_alive<1, 2>());
  using Starts = std::vector<std::vector<Index>>;
  py::class_<StackPlan>(module, "StackPlan", py::module_local())
      .def(py::init<Extents, Extents, Starts, PlanOnAxes, PlanOnAxes, PlanOnAxes, Index, bool>(),
           py::kw_only(), "shape"_a, "patch"_a, "starts"_a, "maps"_a, "courses"_a, "remainder"_a,
           "stretch"_a, "removes_outliers"_a, py::keep_alive<1, 5>(), py::keep_alive<1, 6>(),
           py::keep_alive<1, 7>())
      .def("denoise", denoise_block_of_stack, py::kw_only(), "origin"_a, "samples"_a, "fills"_a,
           "magnitudes"_a, "noise"_a, "lags"_a, "tails"_a, "strength"_a, "results"_a, "box"_a,
           "threads"_a, "progress"_a);
}

}  // namespace besovfit
