// Bindings for `fit` without a model: from values on a grid to a spline, and from that to values.
#include "binding/functions.hpp"
#include "spline/compression.hpp"
#include "spline/function.hpp"
#include "spline/integral.hpp"
#include "spline/synthesis.hpp"

namespace besovfit::spline {
namespace {

using MaybeValues = std::optional<Values>;

// Python's array, which the core may overwrite.
Tensor as_tensor(MaybeValues values, const Box& box) {
  if (!values) return {};
  if (values->size() != box.size.product())
    throw py::value_error("the array does not fill its box");
  return {box, const_cast<double*>(values->data())};
}

Values as_array(Tensor tensor) {
  const std::vector shape(tensor.box.size.begin(), tensor.box.size.end());
  double* const data = tensor.data;
  const py::capsule owner(new Tensor(std::move(tensor)),
                          [](void* p) { delete static_cast<Tensor*>(p); });
  return Values(shape, data, owner);
}

// A grid's sites and its basis, in the form that `SiteWindow` refers to.
struct SplineGrid {
  const Basis& basis;
  std::vector<Positions> sites;
  Extents root_orders;

  SiteWindow window(const Box& box) const { return {basis, sites, box}; }
};

Values moments_of(const SplineGrid& grid, const Values& values, const Box& box, int level,
                  Workers& workers) {
  const Tensor samples = as_tensor(values, box);
  return as_array(without_gil([&] { return moments(grid.window(box), samples, level, workers); }));
}

void subtract(const SplineGrid& grid, const Values& coefficients, int level, const Values& values,
              const Box& box, Workers& workers) {
  const SiteWindow window = grid.window(box);
  const Tensor spline = as_tensor(coefficients, window.splines(&SiteWindow::touching, level));
  const Tensor samples = as_tensor(values, box);
  const py::gil_scoped_release released;
  subtract_product(window.collocations(&SiteWindow::touching, level), spline, samples, workers);
}

void to_weights_in_place(const Values& levels, double unit, double least, Workers& workers) {
  const Tensor all = as_tensor(levels, Box::whole(Extents(1, levels.size())));
  without_gil([&] { to_weights(all, unit, least, workers); });
}

CoefficientArrays collected(Kept& kept, Workers& workers) {
  Keys keys(kept.size());
  Values values(keys.size());
  without_gil([&] { kept.hand_over(keys.mutable_data(), values.mutable_data(), workers); });
  return {keys, values};
}

CoefficientArrays from_values(const SplineGrid& grid, const Values& values,
                              const MaybeValues& weights, const Box& box, const Box& owned,
                              int coarsest, const MaybeValues& bars, const Tolerance& tolerance,
                              Workers& workers) {
  const SiteWindow window = grid.window(box), owner = grid.window(owned);
  Compression compression(window, owner, grid.root_orders, tolerance, workers);
  Weighted samples{as_tensor(values, box), as_tensor(weights, box)};
  Extents patches(box.rank());
  if (bars) std::copy_n(bars->shape(), box.rank(), &patches[0]);
  Tensor before = as_tensor(bars, Box::whole(patches));
  without_gil([&] { compression.from_values(std::move(samples), coarsest, std::move(before)); });
  return collected(compression.kept, workers);
}

std::tuple<CoefficientArrays, Values, MaybeValues> from_moments(
    const SplineGrid& grid, const Values& moments, const MaybeValues& weights, const Box& box,
    int level, const Tolerance& tolerance, Workers& workers) {
  const SiteWindow window = grid.window(box);
  Compression compression(window, window, grid.root_orders, tolerance, workers);
  const Box splines = Box::whole(grid.basis.splines(level));
  Weighted sums{as_tensor(moments, splines), as_tensor(weights, splines)};
  Coarse coarse = without_gil([&] { return compression.from_moments(std::move(sums), level); });
  const MaybeValues bars =
      coarse.bars.data ? MaybeValues(as_array(std::move(coarse.bars))) : std::nullopt;
  return {collected(compression.kept, workers), as_array(std::move(coarse.total)), bars};
}

void bind_basis(py::module_& module) {
  module.def(
      "graded",
      [](const Values& sites) {
        const std::vector<double> points = graded(as_span(sites));
        return Values(Index(points.size()), points.data());
      },
      "sites"_a);
  py::class_<Axis>(module, "SplineAxis", py::module_local())
      .def(py::init([](int order, Index cells, double low, double high, bool is_periodic,
                       const Values& breaks) {
             return Axis{order, cells, low, high, is_periodic, as_span(breaks)};
           }),
           "order"_a, "cells"_a, "low"_a, "high"_a, "is_periodic"_a, "breaks"_a.noconvert(),
           py::keep_alive<1, 7>());
  py::class_<Basis>(module, "SplineBasis", py::module_local())
      .def(py::init<std::vector<Axis>>(), "axes"_a, py::keep_alive<1, 2>())
      .def("first_key", &Basis::first_key, "level"_a)
      .def("splines", &Basis::splines, "level"_a)
      .def("synthesise", synthesise_grid, "kept"_a, "sites"_a, "out"_a, "threads"_a, WithoutGil())
      .def(
          "integral",
          [](const Basis& basis, const Coefficients& kept, const Numbers& low,
             const Numbers& high) {
            return spline_integral(basis, kept, to_point(low), to_point(high));
          },
          "kept"_a, "low"_a, "high"_a, WithoutGil());
  py::class_<SplineFunction>(module, "SplineFunction", py::module_local())
      .def(py::init([](const Basis& basis, const Coefficients& kept, Workers& workers) {
             return without_gil(
                 [&] { return std::make_unique<SplineFunction>(basis, kept, workers); });
           }),
           "basis"_a, "kept"_a, "threads"_a, py::keep_alive<1, 2>())
      .def("evaluate", evaluate<SplineFunction>, "points"_a, "frame"_a, "derivative"_a, "out"_a,
           "threads"_a, WithoutGil())
      .def("on_grid", on_grid<SplineFunction>, "sites"_a, "out"_a, "threads"_a, WithoutGil());
}

void bind_compression(py::module_& module) {
  module.def("to_weights", to_weights_in_place, "levels"_a.noconvert(), "unit"_a, "least"_a,
             "threads"_a);
  py::class_<Bars>(module, "Bars", py::module_local())
      .def(py::init<double, double, double>(), "highest"_a, "lowest"_a, "fading"_a);
  py::class_<Tolerance>(module, "Tolerance", py::module_local())
      .def(py::init<double, double, double, Bars>(), "unit"_a, "share"_a, "rounding"_a, "bars"_a);
  py::class_<SplineGrid>(module, "SplineGrid", py::module_local())
      .def(py::init<const Basis&, std::vector<Positions>, Extents>(), "basis"_a, "sites"_a,
           "root_orders"_a, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def(
          "touching",
          [](const SplineGrid& grid, const Box& box, int level) {
            return grid.window(box).splines(&SiteWindow::touching, level);
          },
          "box"_a, "level"_a)
      .def("moments", moments_of, "values"_a, "box"_a, "level"_a, "threads"_a)
      .def("subtract", subtract, "coefficients"_a, "level"_a, "values"_a.noconvert(), "box"_a,
           "threads"_a)
      .def("from_values", from_values, "values"_a, "weights"_a, "box"_a, "owned"_a, "coarsest"_a,
           "bars"_a, "tolerance"_a, "threads"_a)
      .def("from_moments", from_moments, "moments"_a, "weights"_a, "box"_a, "level"_a,
           "tolerance"_a, "threads"_a);
}

}  // namespace
}  // namespace besovfit::spline

void besovfit::bind_spline(py::module_& module) {
  spline::bind_basis(module);
  spline::bind_compression(module);
}
