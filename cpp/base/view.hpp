// The core's boundary: a strided array of any real type that somebody else owns.
#pragma once

#include <cstdint>
#include <type_traits>

#include "base/extents.hpp"

namespace besovfit {

enum class Scalar { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

template <class T>
inline constexpr Scalar scalar_of = sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;

struct View {
  char* data = nullptr;
  Scalar type = Scalar::f64;
  Extents shape, stride;  // strides are in bytes and may be zero or negative

  // A float or double array whose strides are given in elements.
  template <class T>
  static View of(const T* data, const Extents& shape, Extents stride) {
    static_assert(std::is_floating_point_v<T>);
    for (int a = 0; a < stride.rank(); ++a) stride[a] *= sizeof(T);
    return {reinterpret_cast<char*>(const_cast<T*>(data)), scalar_of<T>, shape, stride};
  }
  template <class T>
  static View of(const T* data, const Extents& shape) {
    return of(data, shape, shape.strides());
  }

  int rank() const { return shape.rank(); }
  // One element of an aligned array of T.
  template <class T>
  T& at(const Extents& position) const {
    return *reinterpret_cast<T*>(data + position.dot(stride));
  }
  // The same in an array of one axis.
  template <class T>
  T& entry(Index i) const {
    return at<T>(Extents(1, i));
  }
  View window(const Box& box) const {
    return {data + box.begin.dot(stride), type, box.size, stride};
  }
  // The slice at `index` along `axis`, without that axis.
  View slice(int axis, Index index) const {
    return {data + index * stride[axis], type, shape.erased(axis), stride.erased(axis)};
  }
  // The same array with a new axis of length one.
  View expanded(int axis) const {
    return {data, type, shape.inserted(axis, 1), stride.inserted(axis, 0)};
  }
};

// Part of a larger array, addressed by that array's indices. The view's first axis is layers.
struct Window {
  View view;
  Extents origin;

  Index layers() const { return view.shape[0]; }
  Box box() const { return {origin, view.shape.erased(0)}; }
  View operator[](const Box& box) const {
    View part = view;
    for (int a = 0; a < box.rank(); ++a) {
      part.data += (box.begin[a] - origin[a]) * view.stride[a + 1];
      part.shape[a + 1] = box.size[a];
    }
    return part;
  }
  Window layer(Index index) const { return {view.slice(0, index).expanded(0), origin}; }
};

// Copies between arrays of one shape, at least one of them floating point. Integers are
// rounded to nearest and saturated. It is a kernel, in simd/convert.cpp.
void convert(const View& from, const View& to);

}  // namespace besovfit
