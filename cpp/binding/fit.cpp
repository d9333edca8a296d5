// Bindings for `fit`: from samples to kept coefficients, and from those to a function.
#include "binding/arguments.hpp"
#include "fit/analysis.hpp"
#include "fit/function.hpp"
#include "fit/gaps.hpp"
#include "fit/synthesis.hpp"

namespace besovfit {
namespace {

using namespace py::literals;
using Keys = Dense<std::int64_t>;
using Values = Dense<double>;
using Numbers = std::vector<double>;

// `Coefficients` in arrays that Python owns.
struct CoefficientArrays {
  Keys keys;
  Values values;

  Coefficients view() const {
    return {keys.data(), values.data(), std::min(keys.size(), values.size())};
  }
};

Point to_point(const Numbers& values) {
  Point point{};
  std::copy_n(values.begin(), std::min(values.size(), point.size()), point.begin());
  return point;
}

Values empty(const Extents& shape) { return Values(std::vector(shape.begin(), shape.end())); }

Survey survey(Analysis& analysis, double unit, const Numbers& floors, Variance variance,
              int threads) {
  return without_gil(
      threads, [&](Workers& workers) { return analysis.survey(unit, floors, variance, workers); });
}

CoefficientArrays threshold(Analysis& analysis, const Numbers& thresholds, Shrinkage shrinkage,
                            int threads) {
  const Index count = without_gil(threads, [&](Workers& workers) {
    return analysis.threshold(thresholds, shrinkage, workers);
  });
  CoefficientArrays kept{Keys(count), Values(count)};
  std::int64_t* const keys = kept.keys.mutable_data();
  double* const values = kept.values.mutable_data();
  without_gil(threads, [&](Workers& workers) { analysis.collect(keys, values, workers); });
  return kept;
}

Values top(const Analysis& analysis) {
  Values copy = empty(analysis.top().shape);
  convert(analysis.top(), to_view(copy));
  return copy;
}

Values sum_observed_cells(const DyadicTree& tree, const ArrayWindow& cells, int fine, int leaf,
                          int coarse, int threads) {
  const GappedCells gapped{to_window(cells), fine, leaf, coarse};
  Values sums = empty(shape_of_sums(tree, gapped));
  const View out = to_view(sums);
  without_gil(threads, [&](Workers& workers) { sum_observed(tree, gapped, out, workers); });
  return sums;
}

void fill_cells(const DyadicTree& tree, const ArrayWindow& cells, int fine, int leaf, int coarse,
                const std::optional<py::array>& above, double sigma, bool exact_leaves,
                const py::array& out, int threads) {
  const GappedCells gapped{to_window(cells), fine, leaf, coarse};
  const Filling filling{above ? to_view(*above) : View{}, sigma, exact_leaves};
  const View filled = to_view(out);
  without_gil(threads,
              [&](Workers& workers) { fill_gaps(tree, gapped, filling, filled, workers); });
}

void synthesise_into(const DyadicTree& tree, const CoefficientArrays& kept, const py::array& out,
                     int threads) {
  const View samples = to_view(out);
  without_gil(threads, [&](Workers& workers) { synthesise(tree, kept.view(), samples, workers); });
}

// A row for each piece of the partition: its level, then its position on that level.
Keys pieces(const DyadicTree& tree, const CoefficientArrays& kept) {
  const std::vector<std::int64_t> rows =
      without_gil(1, [&](Workers& workers) { return list_pieces(tree, kept.view(), workers); });
  const Index width = tree.axes() + 1;
  return Keys({Index(rows.size()) / width, width}, rows.data());
}

std::unique_ptr<Function> make_function(const DyadicTree& tree, const CoefficientArrays& kept,
                                        bool tame, int threads) {
  return without_gil(threads, [&](Workers& workers) {
    return std::make_unique<Function>(tree, kept.view(), tame, workers);
  });
}

std::optional<Index> evaluate(const Function& function, const py::array& points, const Frame& frame,
                              const std::vector<Index>& derivative, const py::array& out,
                              int threads) {
  const View rows = to_view(points), values = to_view(out);
  const Extents orders = to_extents(derivative);
  return without_gil(threads, [&](Workers& workers) {
    return function.evaluate(rows, frame, orders, values, workers);
  });
}

void resample(const Function& function, const py::array& out, int threads) {
  const View values = to_view(out);
  without_gil(threads, [&](Workers& workers) { function.resample(values, workers); });
}

double integral(const Function& function, const Numbers& low, const Numbers& high) {
  return without_gil(1, [&](Workers& workers) {
    return function.integral(to_point(low), to_point(high), workers);
  });
}

void bind_tree(py::module_& module) {
  py::class_<CoefficientArrays>(module, "Coefficients", py::module_local())
      .def(py::init<Keys, Values>(), "keys"_a, "values"_a)
      .def_readonly("keys", &CoefficientArrays::keys)
      .def_readonly("values", &CoefficientArrays::values);
  py::class_<DyadicTree>(module, "DyadicTree", py::module_local())
      .def(py::init([](const std::vector<Index>& shape, int order) {
             return DyadicTree(to_extents(shape), order);
           }),
           "shape"_a, "order"_a)
      .def("first_key", &DyadicTree::first_key, "level"_a)
      .def("terms", &DyadicTree::terms)
      .def("pieces", pieces, "kept"_a)
      .def("sum_observed", sum_observed_cells, "cells"_a, py::kw_only(), "fine"_a, "leaf"_a,
           "coarse"_a, "threads"_a)
      .def("fill_gaps", fill_cells, "cells"_a, py::kw_only(), "fine"_a, "leaf"_a, "coarse"_a,
           "above"_a, "sigma"_a, "exact_leaves"_a, "out"_a, "threads"_a)
      .def("synthesise", synthesise_into, "kept"_a, py::kw_only(), "out"_a, "threads"_a);
}

void bind_analysis(py::module_& module) {
  py::enum_<Variance>(module, "Variance", py::module_local())
      .value("bound", Variance::bound)
      .value("exact", Variance::exact);
  py::enum_<Shrinkage>(module, "Shrinkage", py::module_local())
      .value("hard", Shrinkage::hard)
      .value("garrote", Shrinkage::garrote);
  py::class_<Survey>(module, "Survey", py::module_local())
      .def_readonly("bulks", &Survey::bulks)
      .def_readonly("squares", &Survey::squares)
      .def_readonly("weights", &Survey::weights);
  py::class_<Analysis>(module, "Analysis", py::module_local())
      .def(py::init([](const DyadicTree& tree, const ArrayWindow& cells, int fine, int coarse) {
             return std::make_unique<Analysis>(tree, to_window(cells), fine, coarse);
           }),
           "tree"_a, "cells"_a, py::kw_only(), "fine"_a, "coarse"_a, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>())
      .def("survey", survey, "unit"_a, "floors"_a, "variance"_a, py::kw_only(), "threads"_a)
      .def("threshold", threshold, "thresholds"_a, "shrinkage"_a, py::kw_only(), "threads"_a)
      .def("top", top);
}

void bind_function(py::module_& module) {
  py::class_<Frame>(module, "Frame", py::module_local())
      .def(py::init([](const Numbers& origin, const Numbers& spacing,
                       const std::vector<Index>& columns) {
             return Frame{to_point(origin), to_point(spacing), to_extents(columns)};
           }),
           py::kw_only(), "origin"_a, "spacing"_a, "columns"_a);
  py::class_<Function>(module, "Function", py::module_local())
      .def(py::init(&make_function), "tree"_a, "kept"_a, py::kw_only(), "tame"_a, "threads"_a,
           py::keep_alive<1, 2>())
      .def("evaluate", evaluate, "points"_a, "frame"_a, py::kw_only(), "derivative"_a, "out"_a,
           "threads"_a)
      .def("resample", resample, py::kw_only(), "out"_a, "threads"_a)
      .def("integral", integral, "low"_a, "high"_a);
}

}  // namespace

void bind_fit(py::module_& module) {
  bind_tree(module);
  bind_analysis(module);
  bind_function(module);
}

}  // namespace besovfit
