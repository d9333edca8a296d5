// Bindings for `fit_scattered`.
#include <cmath>

#include "binding/arguments.hpp"
#include "scattered/descent.hpp"
#include "scattered/extremes.hpp"
#include "scattered/variance.hpp"

namespace besovfit::scattered {
namespace {

Sites sorted_sites(const View& points, const View& values, const View& sigmas, double datum,
                   double unit, double sigma_unit, const std::vector<double>& low,
                   const std::vector<double>& length, const Extents& halvings, Workers& workers) {
  Placement placement{{}, {}, halvings};
  for (int a = 0; a < placement.axes(); ++a)
    placement.low.at(a) = low.at(a), placement.length.at(a) = length.at(a);
  return {{points, values, sigmas, datum, unit, sigma_unit}, placement, workers};
}

// Rows of (position along each axis as a share of the box, residual, factor on sigma), evenly in
// order.
Dense<double> sample(const Sites& sites, Index most) {
  const Index count = std::min(most, sites.count());
  Dense<double> rows({count, Index(sites.axes() + 2)});
  double* to = rows.mutable_data();
  for (Index k = 0; k < count; ++k) {
    const Index i = count > 1 ? k * (sites.count() - 1) / (count - 1) : 0;
    for (int a = 0; a < sites.axes(); ++a)
      *to++ = sites.positions(a)[i] / sites.placement().side(a);
    *to++ = sites.residuals()[i], *to++ = 1 / std::sqrt(sites.weight(i));
  }
  return rows;
}

template <class T>
Dense<T> moved_to_array(std::vector<T>&& values) {
  auto* const kept = new std::vector<T>(std::move(values));
  const py::capsule owner(kept, [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return Dense<T>(std::ssize(*kept), kept->data(), owner);
}

py::tuple descend_with(Sites& sites, double sigma, double tolerance, const py::function& smooth,
                       Workers& workers) {
  const auto in_python = [&](Grid& grid) {
    const py::gil_scoped_acquire gil;
    const std::vector shape(grid.knots.size.begin(), grid.knots.size.end());
    const auto lent = [&](Buffer<double>& memory) {
      return Dense<double>(shape, memory.data(), smooth);
    };
    smooth(grid.level, grid.knots.begin, lent(grid.values), lent(grid.sigmas), grid.typical_sigma);
  };
  Terms terms = without_gil([&] { return descend(sites, {sigma, tolerance}, in_python, workers); });
  return py::make_tuple(moved_to_array(std::move(terms.keys)),
                        moved_to_array(std::move(terms.coefficients)), terms.depth);
}

}  // namespace
}  // namespace besovfit::scattered

void besovfit::bind_scattered(py::module_& module) {
  using scattered::Extremes;
  module.def("scattered_depth", scattered::depth_of, "axes"_a);
  py::class_<Extremes>(module, "Extremes", py::module_local())
      .def_readonly("values", &Extremes::values)
      .def_readonly("gaps", &Extremes::gaps);
  module.def("extremes", scattered::extremes, "column"_a, "count"_a, "threads"_a, WithoutGil());
  py::class_<scattered::LocalVariance>(module, "LocalVariance", py::module_local())
      .def_readonly("likeliest", &scattered::LocalVariance::likeliest)
      .def_readonly("of_pairs", &scattered::LocalVariance::of_pairs);
  py::class_<scattered::Sites>(module, "ScatteredSites", py::module_local())
      .def_property_readonly("count", &scattered::Sites::count)
      .def_property_readonly(
          "is_weighted", [](const scattered::Sites& sites) { return sites.weights() != nullptr; })
      .def("sample", scattered::sample, "most"_a)
      .def("local_variances", scattered::local_variances, "groups"_a, "size"_a, "threads"_a,
           WithoutGil())
      .def("multiply_variances", &scattered::Sites::multiply_variances, "factors"_a, WithoutGil())
      .def("descend", scattered::descend_with, "sigma"_a, "tolerance"_a, "smooth"_a, "threads"_a);
  module.def("sorted_sites", scattered::sorted_sites, "points"_a, "values"_a, "sigmas"_a,
             py::kw_only(), "datum"_a, "unit"_a, "sigma_unit"_a, "low"_a, "length"_a, "halvings"_a,
             "threads"_a, WithoutGil());
}
