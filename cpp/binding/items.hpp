// Arrays that begin with the axes of a batch's items, and the noise of those items.
#pragma once

#include <atomic>

#include "binding/arguments.hpp"
#include "noise/noise.hpp"

namespace besovfit {

using MaybeArray = std::optional<py::array>;
using Doubles = py::array_t<double, py::array::forcecast>;

// Python's `Noise`, for as long as a call lasts. A field has all the axes of the items, or none.
struct NoiseArrays {
  Doubles sigma, gain, offset, speckle, tails, rounding;
  MaybeArray flat, correlation, field, profile;
};

// The core takes one axis of items at a time. These are the rows along the longest.
class ItemRows {
 public:
  // The items are those of an array with one record for each.
  explicit ItemRows(const py::array& array) : ItemRows(array, int(array.ndim())) {}
  // Or of its first `axes` axes.
  ItemRows(const py::array& array, int axes) : shape_(array.shape(), array.shape() + axes) {
    along_ = int(std::max_element(shape_.begin(), shape_.end()) - shape_.begin());
    for (int a = 0; a < axes; ++a) (a == along_ ? length_ : count_) *= shape_[a];
  }
  Index count() const { return count_; }

  // One row of an array with `inner_axes` axes to an item. If it has no others, all share it.
  View view(const MaybeArray& array, Index row, int inner_axes) const {
    if (!array) return {};
    const int lead = int(array->ndim()) - inner_axes;
    if (lead != 0 &&
        (lead != int(shape_.size()) || !std::equal(shape_.begin(), shape_.end(), array->shape())))
      throw py::value_error("an array does not have the items' shape");
    View view = last_axes(*array, inner_axes).expanded(0);
    view.shape[0] = length_;
    for (int a = lead - 1; a >= 0; --a) {
      if (a == along_) {
        view.stride[0] = array->strides(a);
      } else {
        view.data += row % shape_[a] * array->strides(a), row /= shape_[a];
      }
    }
    return view;
  }

  // With `channels`, each item has that many more axes of items within it.
  Noise noise(const NoiseArrays& arrays, Index row, int sample_axes, int channels = 0) const {
    return {.sigma = view(arrays.sigma, row, channels),
            .gain = view(arrays.gain, row, channels),
            .offset = view(arrays.offset, row, channels),
            .speckle = view(arrays.speckle, row, channels),
            .tails = view(arrays.tails, row, channels),
            .rounding = view(arrays.rounding, row, channels),
            .flat = view(arrays.flat, row, channels + 1),
            .correlation = view(arrays.correlation, row, channels + sample_axes),
            .field = view(arrays.field, row, channels + sample_axes),
            .profile = view(arrays.profile, row, channels + sample_axes)};
  }

  // A copy of one row of an array of records, whose type noise.cpp describes to NumPy.
  template <class Record>
  std::vector<Record> records(const py::array& array, Index row) const {
    if (array.itemsize() != sizeof(Record)) throw py::type_error("records of another type");
    const View all = view(array, row, 0);
    std::vector<Record> copy;
    for (Index i = 0; i < length_; ++i) copy.push_back(all.entry<Record>(i));
    return copy;
  }

 private:
  std::vector<Index> shape_;
  int along_;
  Index length_ = 1, count_ = 1;
};

// Calls work(workers, finished) without the GIL. It counts up to `total` at most, and `progress`
// is None or a function that is told of each further amount.
template <class Work>
void with_progress(int threads, const py::object& progress, Index total, Work&& work) {
  std::atomic<Index> finished = 0;
  Index told = 0;
  const auto tell = [&](Index now) {
    if (!progress.is_none()) progress(now - std::exchange(told, now));
  };
  Workers workers = python_workers(threads, [&] { tell(finished); });
  without_gil([&] { work(workers, finished); });
  tell(total);
}

}  // namespace besovfit
