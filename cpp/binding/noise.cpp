// Bindings for estimating noise.
#include "binding/arguments.hpp"
#include "noise/blind.hpp"
#include "noise/law.hpp"

namespace besovfit {
namespace {

Dense<double> blind_noise(const py::array& items, const std::vector<Index>& shape, bool stacked,
                          bool range_only, int threads) {
  constexpr Index columns = sizeof(BlindNoise) / sizeof(double);
  Dense<double> results({Index(items.shape(0)), columns});
  without_gil(threads, [&, view = to_view(items), out = results.mutable_data()](Workers& workers) {
    estimate_noise(view, to_extents(shape), stacked, range_only, reinterpret_cast<BlindNoise*>(out),
                   workers);
  });
  return results;
}

// For ranges as (items..., field), and the noise of each: (items..., usual or tame, end).
Dense<double> sample_limits(const Dense<double>& ranges, const Dense<double>& noises) {
  std::vector<Index> shape(noises.shape(), noises.shape() + noises.ndim());
  shape.insert(shape.end(), {2, 2});
  Dense<double> limits(shape);
  const auto* const from = reinterpret_cast<const SampleRange*>(ranges.data());
  auto* const to = reinterpret_cast<SampleLimits*>(limits.mutable_data());
  for (Index i = 0; i < noises.size(); ++i) to[i] = from[i].limits(noises.data()[i]);
  return limits;
}

std::vector<Spans> strips(const std::vector<Index>& shape) {
  std::vector<Spans> result;
  for (const Box& box : noise_strips(to_extents(shape))) result.push_back(to_spans(box));
  return result;
}

py::tuple variance_law(const Dense<float>& mean, const Dense<float>& probe,
                       const Dense<float>& measure, float freedom) {
  LeafEnergies energies;
  energies.resize(mean.size());
  energies.freedom = freedom;
  for (Index i = 0; i < mean.size(); ++i) {
    energies.mean[i] = mean.at(i), energies.probe[i] = probe.at(i),
    energies.measure[i] = measure.at(i);
    energies.valid[i] = 1;
  }
  const VarianceLaw law = fit_law(energies, quiet_level(energies));
  return py::make_tuple(law.base, law.gain, law.offset);
}

}  // namespace

void bind_noise(py::module_& module) {
  module.attr("unusual_distance") = unusual_distance;
  module.def("sample_limits", sample_limits);
  module.def("blind_noise", blind_noise);
  module.def("noise_strips", strips);
  module.def("variance_law", variance_law);
}

}  // namespace besovfit
