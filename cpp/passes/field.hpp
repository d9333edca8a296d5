// A noise's field: a variance given at knots, as its mean over spans of samples.
//
// The knots lie at the centres of equal cells that tile the array. The variance is multilinear
// between them, and constant beyond the outer ones.
#pragma once

#include <span>

#include "simd/patch.hpp"

namespace besovfit {

// Along an axis of `length` samples, of which sample i reaches from i to i + 1, span j has its
// centre at first + j * step. A width of zero stands for the value at the centre.
struct Spans {
  Index length;
  double first = 0.5, step = 1, width = 0;
};

// The variances at the knots of some fields, each over the square of its item's `scale`. The
// patch has a last axis of items, if there are several.
template <class T>
void load_knots(std::span<const View> fields, std::span<const double> scales, Patch<T>& knots);

// The root mean square of one item's field, or 1 if that is zero.
double typical_factor(const View& field);

// Fills `box` of the spans, which are given for each leading axis. A constant stays exact, and no
// value depends on the box.
template <class T>
void average_knots(const Patch<T>& knots, std::span<const Spans> spans, const Box& box,
                   Patch<T>& means, Patch<T>& spare);

}  // namespace besovfit
