#include "base/view.hpp"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "simd/lanes.hpp"

namespace besovfit {
namespace {

template <class Run>
void with_type(Scalar type, Run&& run) {
  switch (type) {
    case Scalar::u8:
      return run(std::uint8_t{});
    case Scalar::u16:
      return run(std::uint16_t{});
    case Scalar::u32:
      return run(std::uint32_t{});
    case Scalar::u64:
      return run(std::uint64_t{});
    case Scalar::i8:
      return run(std::int8_t{});
    case Scalar::i16:
      return run(std::int16_t{});
    case Scalar::i32:
      return run(std::int32_t{});
    case Scalar::i64:
      return run(std::int64_t{});
    case Scalar::f32:
      return run(float{});
    case Scalar::f64:
      return run(double{});
  }
}

template <class To, class From>
BESOVFIT_INLINE To cast(From value) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    const From rounded = std::nearbyint(larger(value, From(Limits::min())));
    return rounded >= From(Limits::max()) ? Limits::max() : To(rounded);
  } else {
    return To(value);
  }
}

// A two-dimensional piece of the copy; steps are in bytes.
struct Sheet {
  Index rows, columns, from_row, from_column, to_row, to_column;
};

template <class From, class To>
BESOVFIT_INLINE void copy_row(const char* __restrict from, Index from_step, char* __restrict to,
                              Index to_step, Index count) {
  for (Index i = 0; i < count; ++i) {
    const To value = cast<To>(load_as<From>(from + i * from_step));
    std::memcpy(to + i * to_step, &value, sizeof value);
  }
}

template <class T>
BESOVFIT_INLINE void transpose_square(const char* from, Index from_step, char* to, Index to_step) {
  constexpr int n = lane_count<T>;
  Lanes<T> rows[n];
  BESOVFIT_UNROLL
  for (int i = 0; i < n; ++i) rows[i] = load_as<Lanes<T>>(from + i * from_step);
  interleave<n>(rows);
  BESOVFIT_UNROLL
  for (int i = 0; i < n; ++i) std::memcpy(to + i * to_step, &rows[i], sizeof rows[i]);
}

// One side runs along rows and the other along columns, in the same floating-point type.
template <class T>
bool transpose_sheet(const char* from, char* to, Sheet s) {
  constexpr Index n = lane_count<T>, unit = sizeof(T);
  if (s.from_column == unit)
    s = {s.columns, s.rows, s.from_column, s.from_row, s.to_column, s.to_row};
  if (s.from_row != unit || s.to_column != unit || s.rows < n || s.columns < n) return false;
  // The last square of a row or column overlaps the one before it.
  for (Index column = 0; column < s.columns; column += n) {
    const Index j = std::min(column, s.columns - n);
    for (Index row = 0; row < s.rows; row += n) {
      const Index i = std::min(row, s.rows - n);
      transpose_square<T>(from + i * unit + j * s.from_column, s.from_column,
                          to + i * s.to_row + j * unit, s.to_row);
    }
  }
  return true;
}

template <class From, class To>
void copy_sheet(const char* from, char* to, const Sheet& s) {
  constexpr Index in = sizeof(From), out = sizeof(To);
  if (s.from_column == in && s.to_column == out) {
    for (Index i = 0; i < s.rows; ++i)
      copy_row<From, To>(from + i * s.from_row, in, to + i * s.to_row, out, s.columns);
    return;
  }
  if constexpr (std::is_same_v<From, To>) {
    if (transpose_sheet<To>(from, to, s)) return;
  }
  // Against the grain, a few columns at a time keep their cache lines from row to row.
  const bool across =
      std::abs(s.from_row) < std::abs(s.from_column) || std::abs(s.to_row) < std::abs(s.to_column);
  const Index width = across && s.rows > 4 ? 16 : s.columns;
  for (Index j = 0; j < s.columns; j += width)
    for (Index i = 0; i < s.rows; ++i)
      copy_row<From, To>(from + i * s.from_row + j * s.from_column, s.from_column,
                         to + i * s.to_row + j * s.to_column, s.to_column,
                         std::min(width, s.columns - j));
}

}  // namespace

void convert(const View& from, const View& to) {
  // Columns run along the last long axis; rows along whichever other axis is densest.
  int column = from.rank() - 1, row = -1;
  while (column > 0 && from.shape[column] == 1) --column;
  const auto density = [&](int a) {
    return std::min(std::abs(from.stride[a]), std::abs(to.stride[a]));
  };
  for (int a = column - 1; a >= 0; --a)
    if (from.shape[a] > 1 && (row < 0 || density(a) < density(row))) row = a;

  Sheet sheet{1, from.shape[column], 0, from.stride[column], 0, to.stride[column]};
  Extents outer = from.shape.with(column, 1);
  if (row >= 0) {
    sheet.rows = std::exchange(outer[row], 1);
    sheet.from_row = from.stride[row], sheet.to_row = to.stride[row];
  }

  void (*copy)(const char*, char*, const Sheet&) = nullptr;
  with_type(from.type, [&]<class From>(From) {
    with_type(to.type, [&]<class To>(To) {
      if constexpr (std::is_floating_point_v<From> || std::is_floating_point_v<To>)
        copy = copy_sheet<From, To>;
    });
  });
  for_each_index(outer, [&](const Extents& i) {
    copy(from.data + i.dot(from.stride), to.data + i.dot(to.stride), sheet);
  });
}

}  // namespace besovfit
