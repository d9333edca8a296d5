// Bindings for one tree: fitting it, and using it as a function.
#include "binding/arguments.hpp"
#include "fit/function.hpp"
#include "fit/gaps.hpp"
#include "fit/synthesis.hpp"
#include "fit/threshold.hpp"

namespace besovfit {
namespace {

using Keys = Dense<std::int64_t>;
using Values = Dense<double>;

Coefficients to_coefficients(const Keys& keys, const Values& values) {
  return {keys.data(), values.data(), std::min(keys.size(), values.size())};
}

Point to_point(const std::vector<double>& values) {
  Point point{};
  std::copy_n(values.begin(), std::min(values.size(), point.size()), point.begin());
  return point;
}

// The differences of one array, and the survey of them if one was made.
class Analysis {
 public:
  Analysis(const Pyramid& pyramid, const Placed& cells, int fine, int coarse)
      : pyramid_(pyramid), cells_(cells.first), fit_(pyramid, to_window(cells), fine, coarse) {}

  Values top() const {
    const View terms = fit_.top().view();
    Values copy(std::vector(terms.shape.begin(), terms.shape.end()));
    convert(terms, to_view(copy));
    return copy;
  }

  py::tuple survey(double unit, const std::vector<double>& floors, bool exact_noise, int threads) {
    without_gil(threads, [&](Workers& workers) {
      fit_.sweep(survey_.emplace(pyramid_, fit_, unit, floors, exact_noise, threads), workers);
    });
    std::vector<double> bulk;
    for (int k = 0; k < int(floors.size()); ++k) bulk.push_back(survey_->bulk(k));
    std::vector<std::vector<std::pair<double, double>>> bins(floors.size());
    for (const Survey::Bin& bin : survey_->bins())
      bins[bin.level].emplace_back(bin.mean_square, bin.weight);
    return py::make_tuple(bulk, bins);
  }

  py::tuple threshold(const std::vector<double>& thresholds, bool garrote, int threads) {
    Threshold rule(pyramid_, thresholds, garrote ? Shrinkage::garrote : Shrinkage::hard,
                   survey_ ? &*survey_ : nullptr, threads);
    without_gil(threads, [&](Workers& workers) { fit_.sweep(rule, workers); });
    Keys keys(rule.kept_count());
    Values values(keys.size());
    without_gil(threads, [&, k = keys.mutable_data(), v = values.mutable_data()](Workers& workers) {
      rule.collect(k, v, workers);
    });
    return py::make_tuple(keys, values);
  }

 private:
  const Pyramid& pyramid_;
  py::array cells_;
  LeastSquares fit_;
  std::optional<Survey> survey_;
};

// A row for each piece of the partition: its level, then its position on that level.
Keys pieces(const Pyramid& pyramid, const Keys& keys, const Values& values) {
  const Coefficients kept = to_coefficients(keys, values);
  std::vector<std::int64_t> rows;
  without_gil(1, [&](Workers& workers) {
    Partition(pyramid, kept, 0, workers).for_each_piece([&](Index, int level, const Extents& cell) {
      rows.push_back(level);
      rows.insert(rows.end(), cell.begin(), cell.end());
    });
  });
  const Index width = pyramid.axes() + 1;
  return Keys({Index(rows.size()) / width, width}, rows.data());
}

}  // namespace

void bind_fit(py::module_& module) {
  py::class_<Pyramid>(module, "Pyramid", py::module_local())
      .def(py::init([](const std::vector<Index>& shape, int order) {
        return Pyramid(to_extents(shape), order);
      }))
      .def("first_key", &Pyramid::first_key)
      .def("terms", &Pyramid::terms)
      .def("pieces", pieces)
      .def("observed_sums",
           [](const Pyramid& pyramid, const Placed& from, int fine, int leaf, int coarse,
              int threads) {
             const Window cells = to_window(from);
             const Extents size =
                 ancestors(cells.box(), fine - coarse).size.inserted(0, sum_layers(pyramid));
             Values sums(std::vector(size.begin(), size.end()));
             without_gil(threads, [&, to = to_view(sums)](Workers& w) {
               GapFiller(pyramid, cells, fine, leaf, coarse, w).write_sums(to);
             });
             return sums;
           })
      .def("fill_gaps",
           [](const Pyramid& pyramid, const Placed& from, int fine, int leaf, int coarse,
              const std::optional<py::array>& above, double sigma, bool exact_leaves,
              const py::array& out, int threads) {
             without_gil(threads, [&, cells = to_window(from),
                                   top = above ? to_view(*above) : View{},
                                   to = to_view(out)](Workers& w) {
               GapFiller(pyramid, cells, fine, leaf, coarse, w).fill(top, sigma, exact_leaves, to);
             });
           })
      .def("synthesise", [](const Pyramid& pyramid, const Keys& keys, const Values& values,
                            const py::array& out, int threads) {
        without_gil(threads, [&, kept = to_coefficients(keys, values), view = to_view(out)](
                                 Workers& workers) { synthesise(pyramid, kept, view, workers); });
      });

  py::class_<Analysis>(module, "Analysis", py::module_local())
      .def(py::init<const Pyramid&, const Placed&, int, int>(), py::keep_alive<1, 2>())
      .def("top", &Analysis::top)
      .def("survey", &Analysis::survey)
      .def("threshold", &Analysis::threshold);

  py::class_<Function>(module, "Function", py::module_local())
      .def(py::init([](const Pyramid& pyramid, const Keys& keys, const Values& values, bool tame,
                       int threads) {
             return without_gil(threads, [&, kept = to_coefficients(keys, values)](Workers& w) {
               return std::make_unique<Function>(pyramid, kept, tame, w);
             });
           }),
           py::keep_alive<1, 2>())
      .def("evaluate",
           [](const Function& function, const py::array_t<double>& points,
              const std::vector<double>& origin, const std::vector<double>& spacing,
              const std::vector<Index>& derivative, const py::array& out, int threads) {
             return without_gil(threads, [&, in = to_view(points), to = to_view(out)](Workers& w) {
               return function.evaluate(in, {to_point(origin), to_point(spacing)},
                                        to_extents(derivative), to, w);
             });
           })
      .def("resample",
           [](const Function& function, const py::array& out, int threads) {
             without_gil(threads, [&, to = to_view(out)](Workers& w) { function.resample(to, w); });
           })
      .def("integral", [](const Function& function, const std::vector<double>& low,
                          const std::vector<double>& high) {
        return without_gil(
            1, [&](Workers& w) { return function.integral(to_point(low), to_point(high), w); });
      });
}

}  // namespace besovfit
