// Bindings for the noise, and for estimating it.
#include "binding/items.hpp"
#include "noise/examination.hpp"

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
      BESOVFIT_FIELD(BlindNoise, speckle, number),
      BESOVFIT_FIELD(BlindNoise, tails, number),
      BESOVFIT_FIELD(BlindNoise, rounding, number),
      BESOVFIT_FIELD(BlindNoise, flat, pair),
      BESOVFIT_FIELD(BlindNoise, magnitudes, magnitudes),
      BESOVFIT_FIELD(BlindNoise, observed, number),
      BESOVFIT_FIELD(BlindNoise, lacks_leaves, py::str("?")),
  });
}

py::object to_array(const Table& table) {
  if (table.values.empty()) return py::none();
  return Dense<double>(std::vector<Index>(table.shape.begin(), table.shape.end()),
                       table.values.data());
}

// `parts` are the whole items alone, or each of their selections. Returns the correlations and the
// fields of the items that have one, by their places among the findings in row-major order.
py::tuple blind_noise(const std::vector<py::array>& parts, const Extents& shape, int runs_along,
                      const Judge* judge, const Doubles& colour_odds, Role role,
                      const py::array& findings, Workers& workers) {
  const ItemRows rows(findings);
  py::dict correlations, fields;
  for (Index row = 0; row < rows.count(); ++row) {
    Inquiry inquiry{shape, {}, {}, runs_along, judge, rows.view(colour_odds, row, 0), role};
    for (const py::array& part : parts)
      inquiry.gathered.push_back(rows.view(part, row, int(part.ndim() - findings.ndim())));
    if (parts.size() == 1) inquiry.whole = std::exchange(inquiry.gathered, {})[0];
    const View to = rows.view(findings, row, 0);
    for (const Structure& each :
         without_gil([&] { return estimate_noise(inquiry, to, workers); })) {
      const Index place =
          &to.entry<BlindNoise>(each.item) - static_cast<const BlindNoise*>(findings.data());
      if (!each.correlation.values.empty())
        correlations[py::int_(place)] = to_array(each.correlation);
      if (!each.field.values.empty()) fields[py::int_(place)] = to_array(each.field);
    }
  }
  return py::make_tuple(correlations, fields);
}

py::dict examine(std::vector<View> parts, const Extents& shape, int runs_along, Role role,
                 std::optional<std::array<double, 2>> range, const std::vector<float>& emphasis) {
  const View whole = parts.size() == 1 ? std::exchange(parts, {})[0] : View{};
  const Examination found =
      examine_noise({shape, whole, parts, runs_along, nullptr, {}, role}, range, emphasis);
  py::list leaves;
  for (const Table& table : found.leaves) leaves.append(to_array(table));
  return py::dict("inputs"_a = Dense<float>(found.inputs.size(), found.inputs.data()),
                  "white_levels"_a = found.white_levels, "even"_a = found.even,
                  "varying"_a = found.varying, "reference"_a = found.reference, "leaves"_a = leaves,
                  "lacks_leaves"_a = found.lacks_leaves);
}

// For each selection and each axis: the length of the runs, and their starts.
auto selections_of(const Extents& shape) {
  std::vector<std::vector<std::pair<Index, std::vector<Index>>>> all;
  for (const Selection& selection : noise_selections(shape)) {
    all.emplace_back();
    for (int a = 0; a < shape.rank(); ++a)
      all.back().emplace_back(selection.lengths[a], selection.starts[a]);
  }
  return all;
}

// Each layer has a first axis for the networks.
Judge make_judge(const std::vector<Dense<float>>& layers, const Dense<double>& atoms,
                 const Dense<float>& spectra) {
  const auto flat = [](const auto& array) {
    return std::vector(array.data(), array.data() + array.size());
  };
  Judge judge{{}, flat(atoms), atoms.shape(0), flat(spectra)};
  judge.networks.resize(layers.at(0).shape(0));
  for (const Dense<float>& layer : layers)
    for (Index k = 0; k < layer.shape(0); ++k)
      judge.networks.at(k).emplace_back(layer.data(k),
                                        layer.data(k) + layer.size() / layer.shape(0));
  return judge;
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

}  // namespace

void bind_noise(py::module_& module) {
  module.attr("unusual_distance") = unusual_distance;
  module.attr("wild_distance") = wild_distance;
  module.attr("least_wild_distance") = least_wild_distance;
  module.attr("fewest_for_a_level") = fewest_for_a_level;
  py::class_<Role>(module, "Role", py::module_local())
      .def(py::init<bool, float, float>(), py::kw_only(), "is_mixture"_a = false,
           "brightness"_a = 0, "chroma"_a = 0);
  py::class_<Judge>(module, "Judge", py::module_local())
      .def(py::init(&make_judge), py::kw_only(), "layers"_a, "atoms"_a, "spectra"_a);
  bind_records(module);
  module.def("blind_noise", blind_noise, "parts"_a, py::kw_only(), "shape"_a, "runs_along"_a = -1,
             "judge"_a = py::none(), "colour_odds"_a = 0.0, "role"_a = Role{}, "findings"_a,
             "threads"_a);
  module.def("examine_noise", examine, "parts"_a, py::kw_only(), "shape"_a, "runs_along"_a = -1,
             "role"_a = Role{}, "range"_a = py::none(), "emphasis"_a = std::vector<float>());
  module.def("sample_limits", sample_limits, "ranges"_a, py::kw_only(), "noise"_a);
  module.def("noise_selections", selections_of, "shape"_a);
  module.def("leaf_axes", leaf_axes, "shape"_a);
}

}  // namespace besovfit
