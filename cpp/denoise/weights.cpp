#include "denoise/weights.hpp"

#include <Eigen/Cholesky>

#include "base/errors.hpp"

namespace besovfit {
namespace {

// A sample without noise has this precision, which single precision can still square.
constexpr double most_precision = 1e10;
// A sample is trusted less once its variance is this many times its surroundings'.
constexpr double tolerated_variance = 3;
// An imputed sample has about this share of its neighbours' variance.
constexpr double imputed_variance = 0.35;
// No sample is moved by more than this many of its standard deviations.
constexpr double farthest_move = 6;

template <class T>
void require_finite(const Patch<T>& patch, const Box& box, bool allow_nan) {
  using V = Lanes<T>;
  if (box.size.product() == 0) return;
  const T* const corner = patch.layer() + patch.offset(box.begin);
  const Index length = box.size.back();
  V largest{};
  for_each_run(box.size, patch.stride, patch.stride, [&](Index row, Index) {
    V own{};
    for (Index x = 0; x < length; x += lane_count<T>) {
      const V value = load(corner + row + x);
      const V zero = lane_numbers<T>() < T(length - x) ? value * 0 : 0;  // or NaN
      own = (zero != 0) & (allow_nan ? value == value : zero != 0) ? broadcast(T(1)) : own;
    }
    largest = larger(largest, own);
  });
  if (lane_sum(largest) != 0) throw NotFinite();
}

// Loads a box with the layers of a coarse level. Level 0 has no offsets, and with `offsets`
// gets zeros for them.
template <class T>
void load_weighted(const Job& job, int level, const Window& samples, const Box& box, bool offsets,
                   bool check, Patch<T>& patch, Patch<T>& sigma) {
  if (level > 0) return patch.load(samples, box);
  patch.reshape(box, offsets ? sample_layers(job, 1) : 2);
  convert(samples[box], patch.window().layer(0)[box]);
  if (check) require_finite(patch, box, true);
  if (job.sigma_map.view.data) sigma.load(job.sigma_map, box);
  const T scale = T(1 / job.laws[0].unit);
  for (Index i = 0; i < patch.layer_stride; i += lane_count<T>) {
    Lanes<T> value = load(patch.layer(0) + i), precision = broadcast(T(1));
    if (job.sigma_map.view.data) {
      const Lanes<T> relative = load(sigma.layer() + i) * scale;
      precision = smaller(1 / (relative * relative), broadcast(T(most_precision)));
    }
    store(patch.layer(0) + i, value == value ? value : 0);
    store(patch.layer(1) + i, value == value ? precision : 0);
  }
  std::fill(patch.layer(2), patch.layer(patch.layers), T(0));
}

}  // namespace

template <class T>
void Coarsener<T>::run(const Job& job, int level, const Window& samples, const Box& box,
                       Patch<T>& coarse, bool check) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  const Box region = check ? rung.covered_by(box) : reach(rung.means, box);
  if (!job.weighted) {
    if (!fine_.borrow(samples, region, 4 * lane_count<T>)) fine_.load(samples, region);
    apply(rung.means, ascending_axes(axes), fine_, box, coarse, spare_);
    if (!check) return;
    // A mean shows what is not finite in its cell, which leaves the samples outside the cells.
    require_finite(coarse, box, false);
    const Box cells = reach(rung.means, box);
    for (int a = 0; a < axes; ++a) {
      require_finite(fine_, region.with(a, {region.begin[a], cells.begin[a]}), false);
      require_finite(fine_, region.with(a, {cells.end(a), region.end(a)}), false);
    }
    return;
  }

  load_weighted(job, level, samples, region, true, check, fine_, sigma_);
  // The offset of a sample's centre from its cell's, in cells.
  const auto within = [&](int a, Index i) {
    return (T((i - rung.skips[a]) & (rung.factors[a] - 1)) + T(0.5)) / T(rung.factors[a]) - T(0.5);
  };
  T along[lane_count<T> + 4];
  for (int x = 0; x < lane_count<T> + 4; ++x) along[x] = within(axes - 1, region.begin.back() + x);
  for_each_row(region, [&](const Extents& position) {
    const Index row = fine_.offset(position);
    for (int k = 0; k < 2 + axes; k += k == 0 ? 2 : 1) {
      const int a = k - 2;
      const T shrink = k ? 1 / T(rung.factors[a]) : 1, start = k ? within(a, position[a]) : 0;
      T* const values = fine_.layer(k) + row;
      for (Index x = 0; x < region.size.back(); x += lane_count<T>) {
        const V centre = a == axes - 1 ? load(along + x % 4) : broadcast(start);
        store(values + x, (load(values + x) * shrink + centre) * load(fine_.layer(1) + row + x));
      }
    }
  });
  apply(rung.means, ascending_axes(axes), fine_, box, coarse, spare_);
  for (Index i = 0; i < coarse.layer_stride; i += lane_count<T>) {
    const V precision = load(coarse.layer(1) + i);
    for (int k = 0; k < 2 + axes; k += k == 0 ? 2 : 1)
      store(coarse.layer(k) + i, precision > 0 ? load(coarse.layer(k) + i) / precision : 0);
  }
}

template <class T>
const Patch<T>& Weights<T>::prepare(const Job& job, int level, const Box& box,
                                    const Window& samples, const Window& coarse_samples,
                                    const Patch<T>& parent) {
  using V = Lanes<T>;
  const Rung& rung = job.plan.ladder()[level];
  const int axes = job.plan.axes();
  load_weighted(job, level, samples, box, false, false, fine_, sigma_);
  const Index size = fine_.layer_stride;
  for (int a = 0; level > 0 && a < axes; ++a) {
    if (rung.shape[a] == 1) continue;
    apply(rung.gradient[a], prediction_axes(axes), parent, box, gradient_, spare_, 1);
    for (Index i = 0; i < size; i += lane_count<T>)
      store(fine_.layer(0) + i,
            load(fine_.layer(0) + i) - load(fine_.layer(2 + a) + i) * load(gradient_.layer() + i));
  }
  // With gaps alone, every observed sample of level 0 is fully trusted.
  const bool uneven = level > 0 || job.sigma_map.view.data;
  if (uneven) {
    gradient_.load(coarse_samples.layer(1), reach(rung.nearest, box));
    apply(rung.nearest, prediction_axes(axes), gradient_, box, around_, spare_);
  }
  prepared_.reshape(box, 3);
  for (Index i = 0; i < size; i += lane_count<T>) {
    const V one = broadcast(T(1)), precision = load(fine_.layer(1) + i);
    const V around = uneven ? load(around_.layer() + i) : one;
    const V trust =
        precision > 0 ? smaller(T(tolerated_variance) * precision / smaller(around, one), one) : 0;
    store(prepared_.layer(0) + i, load(fine_.layer(0) + i));
    store(prepared_.layer(1) + i, trust);
    const V own = precision > 0 ? trust * trust / precision : 0;
    const V imputed = around > 0 ? (1 - trust) * T(imputed_variance) / larger(around, one) : 0;
    store(prepared_.layer(2) + i, own + imputed);
  }
  return prepared_;
}

template <class T>
void Weights<T>::restore(const Job& job, const Box& box, const Window& samples,
                         const Patch<T>& result, bool is_estimate) {
  using V = Lanes<T>;
  const bool bounded = is_estimate && job.sigma_map.view.data && job.laws[0].gain == 0;
  around_.load(samples, box);
  if (bounded) sigma_.load(job.sigma_map, box);
  for_each_row(box, [&](const Extents& position) {
    const Index row = around_.offset(position), length = box.size.back();
    T* const out = result.layer() + result.offset(position);
    for (Index x = 0; x < length; x += lane_count<T>) {
      const V data = load(around_.layer() + row + x), before = load(out + x);
      V value = before;
      if (bounded) {
        const V move = load(sigma_.layer() + row + x) * T(farthest_move);
        value = larger(data - move, smaller(data + move, value));
      }
      if (is_estimate && job.noiseless) value = data == data ? data : value;
      for (int which = 0; which < 2; ++which)
        value = data == T(job.flat(0, 0, which)) ? data : value;
      if (!job.finishing.fill) value = data == data ? value : data;
      store(out + x, lane_numbers<T>() < T(length - x) ? value : before);
    }
  });
}

template <class T>
double fit_plane(const Patch<T>& samples, Patch<T>& plane) {
  using Vector = Eigen::Matrix<double, max_axes + 1, 1>;
  const int axes = samples.box.rank();
  // Each point is its position, and then its value.
  const auto for_each_point = [&](auto&& visit) {
    for_each_index(samples.box.size, [&](const Extents& position) {
      const Index at = samples.offset(position);
      Vector point = Vector::Zero();
      for (int a = 0; a < axes; ++a) point[a] = double(position[a]) + samples.layer(2 + a)[at];
      point[max_axes] = samples.layer(0)[at];
      visit(point, double(samples.layer(1)[at]));
    });
  };
  double total = 0;
  Vector mean = Vector::Zero();
  for_each_point(
      [&](const Vector& point, double weight) { total += weight, mean += weight * point; });
  mean /= total;
  Eigen::Matrix<double, max_axes, max_axes + 1> moments;
  moments.setZero();
  for_each_point([&](const Vector& point, double weight) {
    moments += weight / total * (point - mean).head<max_axes>() * (point - mean).transpose();
  });
  // No slope along a direction in which the points do not spread.
  Eigen::Matrix<double, max_axes, max_axes> spread = moments.leftCols<max_axes>();
  spread.diagonal().array() += 1e-6;
  const auto solver = spread.llt();
  Eigen::Matrix<double, max_axes, 1> slope = solver.solve(moments.col(max_axes));
  for (int round = 0; round < 2; ++round)
    slope = solver.solve(moments.col(max_axes) + 1e-6 * slope);

  plane.reshape(samples.box);
  for_each_index(samples.box.size, [&](const Extents& position) {
    double value = mean[max_axes];
    for (int a = 0; a < axes; ++a) value += slope[a] * (double(position[a]) - mean[a]);
    plane.layer()[plane.offset(position)] = T(value);
  });
  return mean[max_axes];
}

template class Coarsener<float>;
template class Coarsener<double>;
template class Weights<float>;
template class Weights<double>;
template double fit_plane(const Patch<float>&, Patch<float>&);
template double fit_plane(const Patch<double>&, Patch<double>&);

}  // namespace besovfit
