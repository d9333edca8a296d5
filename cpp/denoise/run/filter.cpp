#include "denoise/run/filter.hpp"

#include "simd/fused.hpp"

namespace besovfit {
namespace {

// Calls run(n), where n is a compile-time constant for the usual counts of taps.
template <class Run>
BESOVFIT_INLINE void with_count(int count, Run&& run) {
  if (count > 6) return run(count);
  dispatch<1, 2, 3, 4, 5, 6>(count, run);
}

// Every path adds an output's terms in the same order, so that results do not depend on tiles.
template <class T>
void across_rows(const Stencil& stencil, int axis, const Patch<T>& from, Patch<T>& to) {
  const Box& box = to.box;
  const Index step = from.stride[axis];
  const int up = stencil.up(), down = stencil.down();
  // Trailing axes that both patches hold whole form one long run.
  Extents size = box.size.with(axis, 1).inserted(0, to.layers);
  Index length = box.size.back();
  for (int a = box.rank() - 2; a > axis && from.stride[a] == to.stride[a]; --a)
    length += (std::exchange(size[a + 1], 1) - 1) * to.stride[a];
  const Extents in_stride = from.stride.inserted(0, from.layer_stride);
  const Extents out_stride = to.stride.inserted(0, to.layer_stride);
  const T* const corner = from.layer() + from.offset(box.begin.with(axis, from.box.begin[axis]));

  // Outputs `first`, `first + up` and so on before `last` share their taps.
  Stencil::Spare spare;
  const auto run = [&](Index first, Index last) {
    const TapRow taps = stencil.row(first, spare);
    const T* const in = corner + (taps.start - from.box.begin[axis]) * step;
    T* const out = to.layer() + (first - box.begin[axis]) * to.stride[axis];
    const Index repeats = (last - first + up - 1) >> log2_of(up);
    with_count(taps.count, [&](auto count) {
      Lanes<T> weights[std::is_integral_v<decltype(count)> ? Taps::capacity : 6];
      for (int k = 0; k < count; ++k) weights[k] = broadcast(T(taps.weights[k]));
      const Index end = length, tap = step, in_step = down * step, out_step = up * to.stride[axis];
      for_each_run(size, in_stride, out_stride,
                   [&](Index in_offset, Index out_offset) BESOVFIT_INLINE_LAMBDA {
                     for (Index i = 0; i < repeats;
                          ++i, in_offset += in_step, out_offset += out_step) {
                       for (Index x = 0; x < end; x += lane_count<T>) {
                         Lanes<T> sum{};
                         for (int k = 0; k < count; ++k)
                           sum += weights[k] * load(in + in_offset + k * tap + x);
                         store(out + out_offset + x, sum);
                       }
                     }
                   });
    });
  };
  const Index first = std::clamp(stencil.regular().low, box.begin[axis], box.end(axis));
  const Index last = std::clamp(stencil.regular().high, first, box.end(axis));
  for (Index i = box.begin[axis]; i < first; ++i) run(i, i + 1);
  for (Index i = first; i < std::min(first + up, last); ++i) run(i, last);
  for (Index i = last; i < box.end(axis); ++i) run(i, i + 1);
}

template <class T, int Up, int Down>
void along_rows(const Stencil& stencil, const Patch<T>& from, Patch<T>& to) {
  using V = Lanes<T>;
  const int axis = to.box.rank() - 1;
  const Range range = to.box[axis];
  const Index first = std::clamp(stencil.regular().low, range.low, range.high);
  const Index last = std::clamp(stencil.regular().high, first, range.high);
  const Index origin = from.box.begin[axis];
  T weights[Up][Taps::capacity];
  Index starts[Up];
  int tap_count = 1;
  Stencil::Spare spare;
  for (int phase = 0; first < last && phase < Up; ++phase) {
    const TapRow taps = stencil.row(std::min(first + phase, last - 1), spare);
    tap_count = taps.count, starts[phase] = taps.start - origin;
    std::copy_n(taps.weights, tap_count, weights[phase]);
  }

  const T* const corner = from.layer() + from.offset(to.box.begin.with(axis, origin));
  const Extents size = to.box.size.inserted(0, to.layers),
                in_stride = from.stride.inserted(0, from.layer_stride),
                out_stride = to.stride.inserted(0, to.layer_stride);
  const auto each_row = [&](auto&& visit) {
    for_each_run(size, in_stride, out_stride,
                 [&](Index in, Index out) { visit(corner + in, to.layer() + out); });
  };
  // Whole vectors spill past a row's end, over what is written later.
  const auto interior = [&](auto count) {
    if (first == last) return;
    each_row([&](const T* in, T* __restrict out) {
      out += first - range.low;
      for (Index x = 0, end = last - first; x * Up < end; x += lane_count<T>) {
        V sums[Up] = {};
        if constexpr (Down > 1) {
          V parts[Down];
          for (int k = 0; k < Down; ++k)
            parts[k] = load(in + starts[0] + x * Down + k * lane_count<T>);
          deinterleave<Down>(parts);
          for (int k = 0; k < Down; ++k) sums[0] += weights[0][k] * parts[k];
        } else {
          BESOVFIT_UNROLL
          for (int phase = 0; phase < Up; ++phase)
            for (int k = 0; k < count; ++k)
              sums[phase] += weights[phase][k] * load(in + starts[phase] + x + k);
          interleave<Up>(sums);
        }
        for (int k = 0; k < Up; ++k) store(out + x * Up + k * lane_count<T>, sums[k]);
      }
    });
  };
  if constexpr (Down > 1)
    interior(Down);
  else
    with_count(tap_count, interior);
  // Elsewhere each output has taps of its own, which are looked up once for all the rows.
  const bool is_one_row = size.product() == size.back();
  for (Index i = range.low; i < range.high; ++i) {
    if (i == first && (i = last) == range.high) break;
    const TapRow taps = stencil.row(i, spare);
    const auto output = [&](const T* in, T* out) BESOVFIT_INLINE_LAMBDA {
      T sum = 0;
      for (int k = 0; k < taps.count; ++k)
        sum = multiply_add(T(taps.weights[k]), in[taps.start - origin + k], sum);
      out[i - range.low] = sum;
    };
    is_one_row ? output(corner, to.layer()) : each_row(output);
  }
}

}  // namespace

template <class T>
void apply(const Stencil& stencil, int axis, const Patch<T>& from, const Box& box, Patch<T>& to,
           Index layers) {
  to.reshape(box, layers ? layers : from.layers);
  if (stencil.is_identity()) {
    View source = from.window()[box];
    source.shape[0] = to.layers;
    return convert(source, to.view());
  }
  if (axis + 1 < box.rank()) return across_rows(stencil, axis, from, to);
  if (stencil.down() > 1)
    return dispatch<2, 4>(stencil.down(),
                          [&](auto n) { along_rows<T, 1, n()>(stencil, from, to); });
  dispatch<1, 2, 4>(stencil.up(), [&](auto n) { along_rows<T, n(), 1>(stencil, from, to); });
}

template <class T>
void apply(const Separable& stencils, const Extents& axes, const Patch<T>& from, const Box& box,
           Patch<T>& to, Patch<T>& spare, Index layers) {
  int left = 0;
  Box region = box;
  for (const Index a : axes) {
    left += !stencils[a].is_identity();
    region.set(int(a), stencils[a].reach(box[int(a)]));
  }
  if (left == 0) return apply(Stencil(), 0, from, box, to, layers);
  const Patch<T>* source = &from;
  for (const Index a : axes) {
    if (stencils[a].is_identity()) continue;
    Patch<T>& target = --left % 2 ? spare : to;
    region.set(int(a), box[int(a)]);
    apply(stencils[a], int(a), *source, region, target, layers);
    source = &target;
  }
}

template void apply(const Stencil&, int, const Patch<float>&, const Box&, Patch<float>&, Index);
template void apply(const Stencil&, int, const Patch<double>&, const Box&, Patch<double>&, Index);
template void apply(const Separable&, const Extents&, const Patch<float>&, const Box&,
                    Patch<float>&, Patch<float>&, Index);
template void apply(const Separable&, const Extents&, const Patch<double>&, const Box&,
                    Patch<double>&, Patch<double>&, Index);

}  // namespace besovfit
