// What is done to every sample before and after the estimators, in one pass each.
//
// The arrays of one call broadcast to the result's shape, as NumPy's do. `marks` say where the gaps
// of another array are: they are that array itself, with NaN there, or else a mask of integers that
// is not zero there. Marks without data mark nothing.
#pragma once

#include <vector>

#include "base/finishing.hpp"
#include "base/parallel.hpp"
#include "base/view.hpp"

namespace besovfit {

struct Scan {
  double low = INFINITY, high = -INFINITY;  // of the samples that are not NaN
  bool gaps = false;                        // whether any is NaN

  void include(const Scan& other) {
    low = std::min(low, other.low), high = std::max(high, other.high), gaps |= other.gaps;
  }
};

// Of the samples that are not marked.
Scan scan(const View& values, const View& marks, Workers& workers);

// Fills a row of Index with the row-major places of the first samples that are not NaN. Returns how
// many it found.
Index first_observed(const View& values, const View& places, Workers& workers);

// Copies, with NaN for the marked samples, and with `zeros_too` for those that are zero.
void mark_gaps(const View& values, const View& marks, bool zeros_too, const View& result,
               Workers& workers);

// Slice i of the result along the last axis is slice sources[i] of the values, or NaN if that is
// -1.
void take_slices(const View& values, const View& sources, const View& result, Workers& workers);

// The law of noise/noise.hpp, without squares that might not fit; and zero where the signal is one
// of the two `flat` values.
void standard_deviations(const View& signal, const View& sigma, const View& gain,
                         const View& offset, const View& speckle, const std::vector<View>& flat,
                         const View& result, Workers& workers);

// Multiplies the values by one item's field. They lie from `origin` in an item of this shape.
void scale_by_field(const View& values, const View& field, const Extents& shape,
                    const Extents& origin, Workers& workers);

// The sum of the terms, each of which is the product of its arrays.
void sum_of_products(const std::vector<std::vector<View>>& terms, const Finishing& finishing,
                     const View& result, Workers& workers);

}  // namespace besovfit
