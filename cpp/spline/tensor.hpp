// Dense arrays over a box of indices, and the product of one with a matrix along each axis.
#pragma once

#include "base/buffer.hpp"
#include "base/parallel.hpp"
#include "spline/band.hpp"

namespace besovfit::spline {

// Row-major doubles, in memory of its own or of somebody else.
struct Tensor {
  Box box;
  double* data = nullptr;
  Buffer<double> memory;

  Tensor() = default;
  explicit Tensor(const Box& box) : box(box), memory(box.size.product()) { data = memory.data(); }
  Tensor(const Box& box, double* data) : box(box), data(data) {}

  double* at(const Extents& index) const {
    Index offset = 0;
    for (int a = 0; a < box.rank(); ++a) offset = offset * box.size[a] + index[a] - box.begin[a];
    return data + offset;
  }
};

// The part in a box, which is a copy unless it is all.
Tensor cropped(Tensor tensor, const Box& box);

// Part of a row along the last axis. The runs of one task come one after another, and those of all
// tasks together are in row-major order.
struct Run {
  Extents first;
  Index length;
  double* values;
  Index task;
};
using Visit = std::function<void(const Run&)>;

// How a box is shared out among tasks.
Tiling tasks_over(const Box& box);
void for_each_run(const Tensor& tensor, Workers& workers, const Visit& visit);

// One for each axis.
using Bands = std::vector<Band>;
Box box_of_rows(const Bands& bands);

// Visits the product, which is never stored whole. The tensor holds every column.
void multiply(const Bands& bands, const Tensor& tensor, Workers& workers, const Visit& visit);
Tensor multiplied(const Bands& bands, const Tensor& tensor, Workers& workers);
void subtract_product(const Bands& bands, const Tensor& tensor, const Tensor& from,
                      Workers& workers);

}  // namespace besovfit::spline
