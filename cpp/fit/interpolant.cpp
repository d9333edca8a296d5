#include "fit/interpolant.hpp"

#include <cmath>

#include "simd/lanes.hpp"

namespace besovfit {
namespace {

// [width - 1][position of t = 0 in the stencil]: entry (k, i) is the coefficient of t^k in the
// Lagrange polynomial of point i.
using LagrangeTable = std::array<std::array<DegreeMatrix, max_order>, max_order>;

LagrangeTable make_lagrange_table() {
  LagrangeTable table;
  for (int width = 1; width <= max_order; ++width) {
    for (int zero = 0; zero < width; ++zero) {
      DegreeMatrix& m = table[width - 1][zero] = DegreeMatrix::Zero();
      for (int i = 0; i < width; ++i) {
        m(0, i) = 1;
        double denominator = 1;
        for (int j = 0; j < width; ++j) {
          if (j == i) continue;
          // Times (t - the position of point j).
          for (int k = width - 1; k >= 0; --k)
            m(k, i) = (k ? m(k - 1, i) : 0) - (j - zero) * m(k, i);
          denominator *= i - j;
        }
        m.col(i) /= denominator;
      }
    }
  }
  return table;
}

const LagrangeTable lagrange = make_lagrange_table();

// The sum of weights[0][i] weights[1][j] ... values[i stride[0] + j stride[1] + ...].
template <int Axes>
double contract(const double* values, const Index* size, const Index* stride,
                const Degrees* weights) {
  if constexpr (Axes == 0) {
    return *values;
  } else {
    double sum = 0;
    for (Index i = 0; i < *size; ++i)
      sum += (*weights)[i] *
             contract<Axes - 1>(values + i * *stride, size + 1, stride + 1, weights + 1);
    return sum;
  }
}

}  // namespace

// Even widths centre on an interval; order 1 stays constant.
Interpolant::Interpolant(const double* values, const Extents& shape, int order)
    : values_(values),
      shape_(shape),
      stride_(shape.strides()),
      width_(order == 1 ? 1 : int(round_up(order, 2))) {}

// Near a border the stencil is one-sided and magnifies rough data. So Newton's series is cut
// where its terms are smallest: late on smooth data, which keeps the order, and early on rough.
int Interpolant::width_at_border(const Extents& corner, int axis) const {
  const Index n = shape_[axis];
  const int points = int(std::min<Index>(width_ + 2, n)), widest = std::min(width_, points);
  if (points == widest) return widest;
  const bool high = 2 * corner[axis] >= n - 1;
  const Index room = high ? n - 1 - corner[axis] : corner[axis] + 1;

  std::array<double, max_order + 3> largest{};
  Extents around = shape_;
  for (int a = 0; a < around.rank(); ++a)
    around[a] = a != axis && corner[a] + 1 < shape_[a] ? 2 : 1;
  const double* edge = values_ + corner.with(axis, high ? n - 1 : 0).dot(stride_);
  for_each_index(around, [&](const Extents& offset) {
    std::array<double, max_order + 2> line;
    for (int i = 0; i < points; ++i)
      line[i] = edge[offset.dot(stride_) + (high ? -i : i) * stride_[axis]];
    for (int j = 1; j < points; ++j) {
      for (int i = 0; i + j < points; ++i) line[i] = line[i + 1] - line[i];
      largest[j] = std::max(largest[j], std::abs(line[0]));
    }
  });
  // Two terms in a row, since one may vanish by chance.
  const auto omitted = [&](int width) { return std::max(largest[width], largest[width + 1]); };
  int best = widest;
  for (int width = widest - 1; width >= std::max<Index>(1, 2 * room); --width)
    if (omitted(width) < omitted(best)) best = width;
  return best;
}

double Interpolant::apply(const Extents& corner, const Degrees* moments,
                          const Extents& least) const {
  Extents size = corner;
  Degrees weights[max_axes];
  const double* first = values_;
  for (int a = 0; a < corner.rank(); ++a) {
    int width = width_;
    Index start = corner[a] - (width - 1) / 2;
    if (start < 0 || start + width > shape_[a]) {
      width = int(std::min(std::max<Index>(width_at_border(corner, a), least[a] + 1), shape_[a]));
      start = std::clamp<Index>(corner[a] - (width - 1) / 2, 0, shape_[a] - width);
    }
    const DegreeMatrix& basis = lagrange[width - 1][corner[a] - start];
    Eigen::Map<Eigen::Matrix<double, 1, max_order>> row(weights[a].data());
    row.setZero();
    for (int k = 0; k < width; ++k) row += moments[a][k] * basis.row(k);
    size[a] = width;
    first += start * stride_[a];
  }
  double sum = 0;
  dispatch<1, 2, 3, 4, 5, 6>(corner.rank(), [&](auto axes) {
    sum = contract<axes()>(first, size.begin(), stride_.begin(), weights);
  });
  return sum;
}

}  // namespace besovfit
