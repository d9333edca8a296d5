#include "denoise/run/top.hpp"

#include <Eigen/Cholesky>

#include "base/thread_memory.hpp"

namespace besovfit {

template <class T>
std::vector<double> typical_values(const Job& job, const Patch<T>& top) {
  constexpr int count = 5;  // along the diagonal
  std::array<const T*, count> rows;
  for (int k = 0; k < count; ++k) {
    Extents position(top.box.rank());
    for (int a = 0; a < job.plan.axes(); ++a)
      position[a] = top.box.size[a] * (2 * k + 1) / (2 * count);
    rows[k] = top.layer() + top.offset(position);
  }
  std::vector<double> medians(job.laws.size());
  for (std::size_t item = 0; item < medians.size(); ++item) {
    // The least and the largest of the first four cannot be the median of five.
    const T a = rows[0][item], b = rows[1][item], c = rows[2][item], d = rows[3][item];
    const T lower = larger(smaller(a, b), smaller(c, d)),
            upper = smaller(larger(a, b), larger(c, d));
    medians[item] = larger(smaller(lower, upper), smaller(larger(lower, upper), rows[4][item]));
  }
  return medians;
}

template <class T>
Plane::Plane(const Ladder& ladder, const Constants& constants, int level, const Patch<T>& samples,
             Index item)
    : top_(&ladder[ladder.copy_level() - 1]) {
  if (ladder.axes() == 2) {
    fit<2>(ladder, constants, level, samples, item);
  } else {
    fit<max_axes>(ladder, constants, level, samples, item);
  }
}

template <int Axes, class T>
void Plane::fit(const Ladder& ladder, const Constants& constants, int level,
                const Patch<T>& samples, Index item) {
  using Point = Eigen::Matrix<double, Axes + 1, 1>;  // a position on the top level; a value
  using Slope = Eigen::Matrix<double, Axes, 1>;
  using Square = Eigen::Matrix<double, Axes, Axes>;
  const int axes = ladder.axes();
  // Position x of this level lies at step * x + start on the top level.
  Slope step = Slope::Ones(), start = Slope::Zero();
  for (int k = level; k < ladder.copy_level(); ++k) {
    for (int a = 0; a < axes; ++a) {
      const double factor = double(ladder[k].factors[a]);
      step[a] /= factor;
      start[a] = (start[a] - double(ladder[k].skips[a]) + 0.5) / factor - 0.5;
    }
  }
  const auto for_each_point = [&](auto&& visit) {
    const Extents& shape = ladder.shape(level);
    for_each_row(shape, [&](Extents position) {
      for (Index at = position.dot(samples.stride) + item; position.back() < shape.back();
           ++position.back(), at += samples.stride[axes - 1]) {
        if (!(samples.layer(sample_layer::precision)[at] > 0)) continue;
        Point point = Point::Zero();
        for (int a = 0; a < axes; ++a)
          point[a] = step[a] * (double(position[a]) + ladder[level].displacement(a, position[a]) +
                                samples.layer(sample_layer::offset(a))[at]) +
                     start[a];
        point[Axes] = samples.layer(sample_layer::value)[at];
        visit(point, double(samples.layer(sample_layer::precision)[at]));
      }
    });
  };
  double size = std::numeric_limits<double>::min();  // of the values, whose squares may not fit
  auto& values = of_this_thread<std::vector<double>>([] {});
  values.clear();
  Point mean = Point::Zero();
  for_each_point([&](const Point& point, double weight) {
    if (std::isfinite(point[Axes])) values.push_back(point[Axes]);
    total_ += weight, mean += weight / total_ * (point - mean);
    size = std::max(size, std::abs(point[Axes]));
  });
  mean_ = mean[Axes], std::copy_n(mean.data(), Axes, centre_.data());
  if (values.empty()) return;
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  typical_ = values[values.size() / 2];

  Eigen::Matrix<double, Axes + 1, Axes + 1> moments;
  moments.setZero();
  for_each_point([&](Point point, double weight) {
    point -= mean, point[Axes] /= size;
    moments += weight / total_ * point * point.transpose();
  });
  const Square spread = moments.template topLeftCorner<Axes, Axes>();
  const Slope trend = moments.col(Axes).template head<Axes>();

  // No finer level has more to tell along an axis that is never coarsened.
  Square excess = spread;
  for (int a = 0; a < Axes; ++a) {
    const bool coarsened = a < axes && ladder[level].widths[a] > 1;
    excess(a, a) += coarsened ? -constants.resolved_spread * step[a] * step[a] : 1;
  }
  resolved_ = excess.llt().info() == Eigen::Success;

  // The least spread leaves no slope where the points have none, and is refined away elsewhere.
  const Slope least = constants.least_spread * step.cwiseAbs2();
  const auto slope_with = [&](double doubt) {
    const auto solver = (spread + Square((least.array() + doubt).matrix().asDiagonal())).llt();
    Slope slope = Slope::Zero();
    for (int round = 0; round < constants.plane_rounds; ++round)
      slope = solver.solve(trend + least.cwiseProduct(slope));
    return slope;
  };
  const double variance = moments(Axes, Axes);
  if (!(variance > 0)) return;
  const double unexplained = std::max(1 - slope_with(0).dot(trend) / variance, 0.0);
  Slope::Map(slope_.data()) = size * slope_with(constants.doubtful_spread * unexplained);
}

template <class T>
void Plane::write(const Patch<T>& top, Index item) const {
  for_each_index(top_->shape, [&](const Extents& position) {
    double value = mean_;
    for (int a = 0; a < position.rank(); ++a)
      value += slope_[a] * (double(position[a]) + top_->displacement(a, position[a]) - centre_[a]);
    top.layer()[position.dot(top.stride) + item] = T(value);
  });
}

template std::vector<double> typical_values(const Job&, const Patch<float>&);
template std::vector<double> typical_values(const Job&, const Patch<double>&);
template Plane::Plane(const Ladder&, const Constants&, int, const Patch<float>&, Index);
template Plane::Plane(const Ladder&, const Constants&, int, const Patch<double>&, Index);
template void Plane::write(const Patch<float>&, Index) const;
template void Plane::write(const Patch<double>&, Index) const;

}  // namespace besovfit
