#include "noise/sheet.hpp"

#include <cmath>

namespace besovfit {
namespace {

// Calls visit(values, next) with vectors of samples and of their neighbours in the row, which are
// NaN past its end.
template <class T, class Visit>
BESOVFIT_INLINE void for_each_vector(const Sheet<T>& sheet, Visit&& visit) {
  sheet.for_each_row([&](const T* row, Index length) BESOVFIT_INLINE_LAMBDA {
    Index x = 0;
    for (; x + lane_count<T> < length; x += lane_count<T>) visit(load(row + x), load(row + x + 1));
    const Lanes<T> left = T(length - x) - lane_numbers<T>();
    visit(left > 0 ? load(row + x) : T(NAN), left > 1 ? load(row + x + 1) : T(NAN));
  });
}

}  // namespace

template <class T>
void Sheet<T>::load(const Excerpt& excerpt) {
  samples_.reshape(Box::whole(excerpt.blocks_shape()));
  excerpt.copy(0, samples_.view().slice(0, 0));
}

template <class T>
void Sheet<T>::load_observed(const Sheet& other, Index count) {
  samples_.reshape(Box::whole(Extents(2, 1).with(1, count)));
  T* next = samples_.layer();
  other.for_each_row([&](const T* row, Index length) {
    next = std::copy_if(row, row + length, next, [](T value) { return value == value; });
  });
}

template <class T>
void Sheet<T>::keep_between(T low, T high) {
  for (Index i = 0; i < samples_.layer_stride; i += lane_count<T>) {
    const Lanes<T> value = besovfit::load(samples_.layer() + i);
    store(samples_.layer() + i, ((value < low) | (value > high)) ? T(NAN) : value);
  }
}

template <class T>
void Sheet<T>::transpose(const Extents& order) {
  const View before = samples_.view().slice(0, 0);
  View turned = before;
  for (int a = 0; a < order.rank(); ++a)
    turned.shape[a] = before.shape[int(order[a])], turned.stride[a] = before.stride[int(order[a])];
  spare_.reshape(Box::whole(turned.shape));
  convert(turned, spare_.view().slice(0, 0));
  std::swap(samples_, spare_);
}

template <class T>
void Sheet<T>::coarsen(const Sheet& finer, int axes, Index factor) {
  const Patch<T>& from = finer.samples_;
  const int rank = from.box.rank();
  Extents cell(rank, 1), shape = from.box.size, stride = from.stride;
  for (int a = rank - axes; a < rank; ++a)
    cell[a] = factor, shape[a] /= factor, stride[a] *= factor;
  samples_.reshape(Box::whole(shape));
  if (shape.product() == 0) return;
  const T share = 1 / T(cell.product());
  std::array<Index, 4> rows;  // of a cell, which has 4 by 4 samples or 2 by 2 by 2 at most
  int row_count = 0;
  besovfit::for_each_row(cell, [&](const Extents& at) { rows[row_count++] = at.dot(from.stride); });
  dispatch<2, 4>(int(factor), [&](auto n) {
    for_each_run(shape, stride, samples_.stride, [&](Index in, Index out) {
      for (Index x = 0; x < shape.back(); x += lane_count<T>) {
        Lanes<T> sums[n()] = {};
        for (int r = 0; r < row_count; ++r)
          for (int q = 0; q < n; ++q)
            sums[q] +=
                share * besovfit::load(from.layer() + in + rows[r] + x * n + q * lane_count<T>);
        deinterleave<n()>(sums);
        for (int q = 1; q < n; ++q) sums[0] += sums[q];
        store(samples_.layer() + out + x, sums[0]);
      }
    });
  });
}

template <class T>
T Sheet<T>::pick(Index k, Index picks) const {
  // Golden-ratio steps along the rows keep the picks out of step with them.
  const Index length = shape().back(), rows = shape().product() / length;
  const double along =
      rows > 1 ? std::fmod(double(k) * 0.6180339887498949, 1.0) : double(k) / picks;
  const Index flat = k * rows / picks * length + Index(along * double(length));
  return samples_.layer()[shape().unravel(flat).dot(samples_.stride)];
}

template <class T>
std::pair<T, T> Sheet<T>::extremes(T above, T below, double* observed) const {
  Lanes<T> lows = broadcast(T(INFINITY)), highs = -lows, counts{};
  const Lanes<T> one = broadcast(T(1));
  for_each_vector(*this, [&](Lanes<T> value, Lanes<T>) BESOVFIT_INLINE_LAMBDA {
    lows = smaller(value > above ? value : T(INFINITY), lows);
    highs = larger(value < below ? value : T(-INFINITY), highs);
    counts += value == value ? one : 0;
  });
  if (observed) *observed = lane_sum(counts);
  return {-lane_max(-lows), lane_max(highs)};
}

template <class T>
double Sheet<T>::roughness(int axis) const {
  constexpr Index most = 2048;  // differences, which tell two axes apart to a few percent
  const Extents pairs = shape().with(axis, shape()[axis] - 1);
  const Index step = pairs.product() / most | 1;
  double sum = 0, count = 0;
  for (Index i = 0; i < pairs.product(); i += step) {
    const T* const at = samples_.layer() + pairs.unravel(i).dot(samples_.stride);
    if (const double root = std::sqrt(std::abs(double(at[samples_.stride[axis]]) - double(*at)));
        std::isfinite(root))
      sum += root, ++count;
  }
  return count > 0 ? sum / count : INFINITY;
}

template <class T>
Lattice Sheet<T>::lattice(T low, T high) const {
  using V = Lanes<T>;
  V least = broadcast(T(INFINITY)), same{}, changes{};
  const V one = broadcast(T(1));
  for_each_vector(*this, [&](V value, V next) BESOVFIT_INLINE_LAMBDA {
    const V change = larger(next - value, value - next);
    same += change == 0 ? one : 0, changes += change > 0 ? one : 0;
    least = smaller(change > 0 ? change : T(INFINITY), least);
  });
  Lattice found;
  const double repeated = lane_sum(same);
  found.changes = lane_sum(changes);
  if (repeated == 0 || found.changes == 0) return found;
  found.repeats = repeated / (repeated + found.changes), found.step = -lane_max(-least);

  // Adding and taking away this number rounds to an integer.
  constexpr T integral = T(1) / std::numeric_limits<T>::epsilon();
  const T step = T(found.step), per_step = 1 / step, tolerance = T(0.1);
  V single{}, whole{}, all{}, near[2][2] = {};
  for_each_vector(*this, [&](V value, V next) BESOVFIT_INLINE_LAMBDA {
    const V steps = larger(next - value, value - next) * per_step;
    const V rest = steps - (steps + integral - integral);
    const auto is_whole = (steps > 0) & (rest * rest < tolerance * tolerance);
    whole = is_whole ? whole + 1 : whole,
    single = (is_whole & (steps < T(1.5))) ? single + 1 : single;
    all = value == value ? all + 1 : all;
    const V distances[] = {value - low, high - value};
    for (int end = 0; end < 2; ++end)
      for (int k = 0; k < 2; ++k)
        near[end][k] = distances[end] < (T(k) + T(0.5)) * step ? near[end][k] + 1 : near[end][k];
  });
  found.single_steps = lane_sum(single) / found.changes;
  found.whole_steps = lane_sum(whole) / found.changes;
  const auto counts = [&](int end) {
    return std::pair{lane_sum(near[end][0]), lane_sum(near[end][1])};
  };
  found.is_from_low = counts(0) >= counts(1);
  const auto [none, up_to_one] = counts(!found.is_from_low);
  found.from_extreme[0] = none, found.from_extreme[1] = up_to_one - none;
  found.from_extreme[2] = lane_sum(all) - up_to_one;
  return found;
}

template class Sheet<float>;
template class Sheet<double>;

}  // namespace besovfit
