// Bindings for the noise, and for estimating it.
#include "binding/items.hpp"
#include "noise/blind.hpp"
#include "noise/law.hpp"

namespace besovfit {
namespace {

// What is known of each item of a batch crosses as an array of records with these structs' fields.
// pybind11's own macro for that registers a struct once a process, and we load several modules.
struct RecordField {
  const char* name;
  py::object type;
  std::size_t offset;
};

template <class Record>
py::dtype record_type(std::initializer_list<RecordField> fields) {
  py::list names, types, offsets;
  for (const RecordField& field : fields)
    names.append(field.name), types.append(field.type), offsets.append(field.offset);
  return {names, types, offsets, sizeof(Record)};
}

#define BESOVFIT_FIELD(Record, name, type) \
  RecordField { #name, type, offsetof(Record, name) }

void bind_records(py::module_& module) {
  const py::str number("f8"), pair("(2,)f8");
  const py::dtype range = record_type<SampleRange>({
      BESOVFIT_FIELD(SampleRange, low, number),
      BESOVFIT_FIELD(SampleRange, high, number),
      BESOVFIT_FIELD(SampleRange, fill, pair),
      BESOVFIT_FIELD(SampleRange, is_spiked, py::str("?")),
  });
  const py::dtype magnitudes = record_type<Magnitudes>({
      BESOVFIT_FIELD(Magnitudes, noise, number),
      BESOVFIT_FIELD(Magnitudes, signal, number),
      BESOVFIT_FIELD(Magnitudes, negligible, number),
      BESOVFIT_FIELD(Magnitudes, range, range),
  });
  const Magnitudes unknown;
  module.attr("unknown_magnitudes") = py::array(magnitudes, std::vector<Index>(), &unknown);
  module.attr("finding_type") = record_type<BlindNoise>({
      BESOVFIT_FIELD(BlindNoise, sigma, number),
      BESOVFIT_FIELD(BlindNoise, gain, number),
      BESOVFIT_FIELD(BlindNoise, offset, number),
      BESOVFIT_FIELD(BlindNoise, flat, pair),
      BESOVFIT_FIELD(BlindNoise, doubt, py::str("i8")),
      BESOVFIT_FIELD(BlindNoise, magnitudes, magnitudes),
      BESOVFIT_FIELD(BlindNoise, observed, number),
  });
}

// The last axes of `items` are those of one item, which has this shape or is its strips.
void blind_noise(const py::array& items, const Extents& shape, bool stacked, bool range_only,
                 const py::array& findings, Workers& workers) {
  const ItemRows rows(findings);
  for (Index row = 0; row < rows.count(); ++row) {
    const View from = rows.view(items, row, shape.rank()), to = rows.view(findings, row, 0);
    without_gil([&] { estimate_noise(from, shape, stacked, range_only, to, workers); });
  }
}

// The limits of the usual and of the tame samples, each as (items..., low or high).
py::tuple sample_limits(const py::array& ranges, double noise) {
  std::vector<Index> shape(ranges.shape(), ranges.shape() + ranges.ndim());
  shape.push_back(2);
  Dense<double> usual(shape), tame(shape);
  const py::array dense = py::array::ensure(ranges, py::array::c_style);
  if (dense.itemsize() != sizeof(SampleRange)) throw py::type_error("records of another type");
  for (Index i = 0; i < dense.size(); ++i) {
    const SampleLimits limits = static_cast<const SampleRange*>(dense.data())[i].limits(noise);
    std::copy_n(limits.usual, 2, usual.mutable_data() + 2 * i);
    std::copy_n(limits.tame, 2, tame.mutable_data() + 2 * i);
  }
  return py::make_tuple(usual, tame);
}

VarianceLaw variance_law(const Dense<float>& mean, const Dense<float>& probe,
                         const Dense<float>& measure, float freedom) {
  LeafEnergies energies;
  energies.resize(mean.size());
  energies.freedom = freedom;
  for (Index i = 0; i < mean.size(); ++i) {
    energies.mean[i] = mean.at(i);
    energies.probe[i] = probe.at(i);
    energies.measure[i] = measure.at(i);
    energies.valid[i] = 1;
  }
  return fit_law(energies, quiet_level(energies));
}

}  // namespace

void bind_noise(py::module_& module) {
  module.attr("unusual_distance") = unusual_distance;
  py::enum_<Doubt>(module, "Doubt", py::module_local())
      .value("none", Doubt::none)
      .value("coloured", Doubt::coloured)
      .value("gaps", Doubt::gaps);
  py::class_<VarianceLaw>(module, "VarianceLaw", py::module_local())
      .def_readonly("base", &VarianceLaw::base)
      .def_readonly("gain", &VarianceLaw::gain)
      .def_readonly("offset", &VarianceLaw::offset);
  bind_records(module);
  module.def("blind_noise", blind_noise, "items"_a, py::kw_only(), "shape"_a, "stacked"_a,
             "range_only"_a, "findings"_a, "threads"_a);
  module.def("sample_limits", sample_limits, "ranges"_a, py::kw_only(), "noise"_a);
  module.def("noise_strips", noise_strips, "shape"_a);
  module.def("variance_law", variance_law, py::kw_only(), "mean"_a, "probe"_a, "measure"_a,
             "freedom"_a);
}

}  // namespace besovfit
