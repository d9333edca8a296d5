// From Python's objects to the core's. The Python package has already checked their values.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <bit>

#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Dense = py::array_t<T, py::array::c_style>;

inline Extents to_extents(const std::vector<Index>& values) {
  if (values.size() > Extents::capacity) throw py::value_error("too many axes");
  Extents result(int(values.size()));
  for (int a = 0; a < result.rank(); ++a) result[a] = values[a];
  return result;
}

// A box, as the first and one past the last index along each axis.
using Spans = std::vector<std::pair<Index, Index>>;

inline Box to_box(const Spans& spans) {
  Box box = Box::whole(to_extents(std::vector<Index>(spans.size())));
  for (int a = 0; a < box.rank(); ++a) box.set(a, {spans[a].first, spans[a].second});
  return box;
}

inline Spans to_spans(const Box& box) {
  Spans spans;
  for (int a = 0; a < box.rank(); ++a) spans.emplace_back(box.begin[a], box.end(a));
  return spans;
}

// Records have no type here, and can only be read with `View::at`.
inline Scalar to_scalar(const py::dtype& type) {
  using enum Scalar;
  constexpr Scalar unsigned_types[] = {u8, u16, u32, u64}, signed_types[] = {i8, i16, i32, i64};
  const int log_size = std::countr_zero(std::size_t(type.itemsize()));
  const char kind = type.kind();
  if (kind == 'u' || kind == 'b') return unsigned_types[log_size];
  if (kind == 'i') return signed_types[log_size];
  if (kind == 'f' && type.itemsize() == sizeof(float)) return f32;
  if (kind == 'V' || (kind == 'f' && type.itemsize() == sizeof(double))) return f64;
  throw py::type_error("unsupported array");
}

// The array must be of native byte order, and outlive the view.
inline View last_axes(const py::array& array, int count) {
  const int first = int(array.ndim()) - count;
  if (first < 0 || count > Extents::capacity) throw py::value_error("unsupported number of axes");
  View view{static_cast<char*>(const_cast<void*>(array.data())), to_scalar(array.dtype()),
            Extents(count), Extents(count)};
  for (int a = 0; a < count; ++a)
    view.shape[a] = array.shape(first + a), view.stride[a] = array.strides(first + a);
  return view;
}

inline View to_view(const py::array& array) { return last_axes(array, int(array.ndim())); }

// A `Window` on an array that Python owns.
struct ArrayWindow {
  py::array layers;
  std::vector<Index> origin;  // the position of their corner
};

inline Window to_window(const ArrayWindow& window) {
  return {to_view(window.layers), to_extents(window.origin)};
}

// Calls work(workers) without the GIL. Signals are handled meanwhile, and so is `report`.
template <class Work>
auto without_gil(int threads, Work&& work, const std::function<void()>& report = {}) {
  Workers workers(threads, [&] {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (report) report();
  });
  py::gil_scoped_release released;
  return work(workers);
}

void bind_fit(py::module_& module);
void bind_plan(py::module_& module);
void bind_denoise(py::module_& module);
void bind_passes(py::module_& module);
void bind_noise(py::module_& module);

}  // namespace besovfit
