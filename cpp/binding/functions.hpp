// What the bindings of the paper's estimate and of a spline share.
#pragma once

#include "base/coefficients.hpp"
#include "base/points.hpp"
#include "binding/arguments.hpp"

namespace besovfit {

using Keys = Dense<std::int64_t>;
using Values = Dense<double>;
using Numbers = std::vector<double>;

// `Coefficients` in arrays that Python owns.
struct CoefficientArrays : Coefficients {
  Keys key_array;
  Values value_array;

  CoefficientArrays(const Keys& k, const Values& v)
      : Coefficients{k.data(), v.data(), std::min(k.size(), v.size())},
        key_array(k),
        value_array(v) {}
};

inline std::span<const double> as_span(const Values& values) {
  return {values.data(), std::size_t(values.size())};
}

inline Point to_point(const Numbers& values) {
  Point point{};
  std::copy_n(values.begin(), std::min(values.size(), point.size()), point.begin());
  return point;
}

template <class AnyFunction>
Evaluator evaluator(const AnyFunction& function, const Extents& derivative) {
  return [&function, derivative](const Point* points, Index count, double* values) {
    function.evaluate(points, count, derivative, values);
  };
}

template <class AnyFunction>
std::optional<Index> evaluate(const AnyFunction& function, const View& points, const Frame& frame,
                              const Extents& derivative, const View& values, Workers& workers) {
  return at_points(evaluator(function, derivative), points, frame, derivative, values, workers);
}

template <class AnyFunction>
void on_grid(const AnyFunction& function, const std::vector<Positions>& sites, const View& values,
             Workers& workers) {
  at_sites(evaluator(function, Extents(values.rank())), sites, values, workers);
}

template <class AnyFunction>
double integral(const AnyFunction& function, const Numbers& low, const Numbers& high,
                Workers& workers) {
  return function.integral(to_point(low), to_point(high), workers);
}

}  // namespace besovfit
