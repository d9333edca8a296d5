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
      BESOVFIT_FIELD(BlindNoise, is_sparse, py::str("?")),
  });
}

// A Role, with numbers for each item or for all.
struct Roles {
  bool is_mixture;
  Doubles brightness, chroma;
};

py::object to_array(const Table& table) {
  if (table.values.empty()) return py::none();
  return Dense<double>(std::vector<Index>(table.shape.begin(), table.shape.end()),
                       table.values.data());
}

// One table for each item, or None if none has any. Those that lack one get a table that says
// nothing: 1 at the first entry, and `elsewhere` at the others.
py::object tables_of(const std::vector<Structure>& structures, Table Structure::* which,
                     const py::array& findings, double elsewhere) {
  Extents shape;
  for (const Structure& each : structures) {
    const Extents& own = (each.*which).shape;
    if (shape.rank() == 0) shape = own;
    for (int a = 0; a < own.rank(); ++a) shape[a] = std::max(shape[a], own[a]);
  }
  if (shape.rank() == 0) return py::none();
  std::vector<Index> whole(findings.shape(), findings.shape() + findings.ndim());
  whole.insert(whole.end(), shape.begin(), shape.end());
  Dense<double> tables(whole);
  double* const values = tables.mutable_data();
  const Index size = shape.product();
  std::fill_n(values, tables.size(), elsewhere);
  for (Index i = 0; i < tables.size(); i += size) values[i] = 1;
  for (const Structure& each : structures)
    if (const Table& table = each.*which; !table.values.empty())
      convert(View::of(table.values.data(), table.shape),
              View::of(values + each.item * size, table.shape, shape.strides()));
  return tables;
}

// `parts` are the whole items alone, or each of their selections. `places` and `values` are those
// of Found. Returns the items' correlations and their fields.
py::tuple blind_noise(const std::vector<py::array>& parts, const Extents& shape,
                      const Dense<Index>& places, const Dense<double>& values, const Judge* judge,
                      const Judge* judge_of_runs, const Doubles& colour_odds, const Roles& roles,
                      const py::array& findings, Workers& workers) {
  if (places.size() != values.size()) throw py::value_error("each place needs one value");
  const ItemRows rows(findings);
  const Found found{{places.data(), std::size_t(places.size())},
                    {values.data(), std::size_t(values.size())}};
  std::vector<Structure> structures;  // by their places among the findings, in row-major order
  for (Index row = 0; row < rows.count(); ++row) {
    Inquiry inquiry{shape,
                    {},
                    {},
                    found,
                    judge,
                    judge_of_runs,
                    rows.view(colour_odds, row, 0),
                    roles.is_mixture,
                    rows.view(roles.brightness, row, 0),
                    rows.view(roles.chroma, row, 0)};
    for (const py::array& part : parts)
      inquiry.gathered.push_back(rows.view(part, row, int(part.ndim() - findings.ndim())));
    if (parts.size() == 1) inquiry.whole = std::exchange(inquiry.gathered, {})[0];
    const View to = rows.view(findings, row, 0);
    for (Structure& each : without_gil([&] { return estimate_noise(inquiry, to, workers); })) {
      each.item =
          &to.entry<BlindNoise>(each.item) - static_cast<const BlindNoise*>(findings.data());
      structures.push_back(std::move(each));
    }
  }
  return py::make_tuple(tables_of(structures, &Structure::correlation, findings, 0),
                        tables_of(structures, &Structure::field, findings, 1));
}

py::dict examine(std::vector<View> parts, const Extents& shape, bool in_runs, const Roles& roles,
                 std::optional<std::array<double, 2>> range, const std::vector<float>& emphasis) {
  const View whole = parts.size() == 1 ? std::exchange(parts, {})[0] : View{};
  const Role role{roles.is_mixture, float(roles.brightness.at()), float(roles.chroma.at())};
  const Examination found = examine_noise({shape, whole, parts, {}, nullptr, nullptr, {}}, role,
                                          range, emphasis, in_runs);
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
  const Index products = spectra.shape(0), bands = spectra.shape(1);
  const auto spectrum = [&](Index p, Index b) {
    return p < products && b < bands ? spectra.at(p, b) : 0;
  };
  Judge judge{.networks = {},
              .atoms = {atoms.data(), atoms.data() + atoms.size()},
              .lags = atoms.shape(0),
              .to_bands = {products, bands, spectrum},
              .to_products = {bands, products, [&](Index b, Index p) { return spectrum(p, b); }}};
  judge.networks.resize(layers.at(0).shape(0));
  for (const Dense<float>& layer : layers) {
    const auto weights = layer.unchecked<3>();  // (network, input or the bias, output)
    for (Index k = 0; k < layer.shape(0); ++k) {
      std::vector<Layer>& network = judge.networks.at(k);
      if (!network.empty() && network.back().outputs() != layer.shape(1) - 1)
        throw std::invalid_argument("a layer of the noise's network does not suit its inputs");
      network.emplace_back(layer.shape(1) - 1, layer.shape(2),
                           [&](Index i, Index o) { return weights(k, i, o); });
    }
  }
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
  module.attr("least_observed_share") = least_observed_share;
  module.attr("fewest_for_a_level") = fewest_for_a_level;
  py::class_<Roles>(module, "Role", py::module_local())
      .def(py::init<bool, Doubles, Doubles>(), py::kw_only(), "is_mixture"_a = false,
           "brightness"_a = 0, "chroma"_a = 0);
  py::class_<Judge>(module, "Judge", py::module_local())
      .def(py::init(&make_judge), py::kw_only(), "layers"_a, "atoms"_a, "spectra"_a);
  bind_records(module);
  const py::object plain = module.attr("Role")();
  module.def("blind_noise", blind_noise, "parts"_a, py::kw_only(), "shape"_a,
             "places"_a = Dense<Index>(0), "values"_a = Dense<double>(0), "judge"_a = py::none(),
             "judge_of_runs"_a = py::none(), "colour_odds"_a = 0.0, "role"_a = plain, "findings"_a,
             "threads"_a);
  module.def("examine_noise", examine, "parts"_a, py::kw_only(), "shape"_a, "in_runs"_a = false,
             "role"_a = plain, "range"_a = py::none(), "emphasis"_a = std::vector<float>());
  module.def("sample_limits", sample_limits, "ranges"_a, py::kw_only(), "noise"_a);
  module.def("noise_selections", selections_of, "shape"_a);
  module.def("leaf_axes", leaf_axes, "shape"_a);
}

}  // namespace besovfit
