// From Python's objects to the core's. The Python package has already checked their values.
//
// With the casters below, a function of the core that takes views, extents, boxes and workers is
// bound as it stands.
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

using WithoutGil = py::call_guard<py::gil_scoped_release>;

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

// Workers that let Python handle its signals, and then call `report`.
inline Workers python_workers(int threads, std::function<void()> report = {}) {
  return Workers(threads, [report = std::move(report)] {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (report) report();
  });
}

template <class Work>
auto without_gil(Work&& work) {
  const py::gil_scoped_release released;
  return work();
}

void bind_fit(py::module_& module);
void bind_spline(py::module_& module);
void bind_plan(py::module_& module);
void bind_denoise(py::module_& module);
void bind_noise(py::module_& module);
void bind_sharing(py::module_& module);
void bind_scattered(py::module_& module);

}  // namespace besovfit

namespace pybind11::detail {

// From an array, or from None for a view without data.
template <>
struct type_caster<besovfit::View> {
  PYBIND11_TYPE_CASTER(besovfit::View, const_name("numpy.ndarray"));
  bool load(handle source, bool) {
    if (!isinstance<array>(source)) return source.is_none();
    const auto given = reinterpret_borrow<array>(source);
    value = besovfit::last_axes(given, int(given.ndim()));
    return true;
  }
};

// From a number of threads.
template <>
struct type_caster<besovfit::Workers> {
  PYBIND11_TYPE_CASTER(besovfit::Workers, const_name("int"));
  bool load(handle source, bool) {
    value = besovfit::python_workers(source.cast<int>());
    return true;
  }
};

template <>
struct type_caster<besovfit::Extents> {
  using Indices = std::vector<besovfit::Index>;
  PYBIND11_TYPE_CASTER(besovfit::Extents, const_name("list[int]"));
  bool load(handle source, bool) {
    const auto indices = source.cast<Indices>();
    if (indices.size() > besovfit::Extents::capacity) return false;
    value = besovfit::Extents(int(indices.size()));
    std::copy(indices.begin(), indices.end(), &value[0]);
    return true;
  }
  static handle cast(const besovfit::Extents& extents, return_value_policy, handle) {
    return pybind11::cast(Indices(extents.begin(), extents.end())).release();
  }
};

// The first and one past the last index along each axis.
template <>
struct type_caster<besovfit::Box> {
  using Spans = std::vector<std::pair<besovfit::Index, besovfit::Index>>;
  PYBIND11_TYPE_CASTER(besovfit::Box, const_name("list[tuple[int, int]]"));
  bool load(handle source, bool) {
    const auto spans = source.cast<Spans>();
    if (spans.size() > besovfit::Extents::capacity) return false;
    value = besovfit::Box::whole(besovfit::Extents(int(spans.size())));
    for (int a = 0; a < value.rank(); ++a) value.set(a, {spans[a].first, spans[a].second});
    return true;
  }
  static handle cast(const besovfit::Box& box, return_value_policy, handle) {
    Spans spans;
    for (int a = 0; a < box.rank(); ++a) spans.emplace_back(box.begin[a], box.end(a));
    return pybind11::cast(spans).release();
  }
};

}  // namespace pybind11::detail
