// The noise of a row of items, as `Noise` in python/besovfit/_noise/model.py defines it.
#pragma once

#include "base/sample_range.hpp"
#include "base/view.hpp"

namespace besovfit {

// Each view begins with an axis of items. A sample whose mean is x has the variance
// field^2 * ((sigma * profile)^2 + gain * u + (speckle * u)^2), where u is x - offset while that
// has the gain's sign (no gain counts as positive), and otherwise zero. There is no profile beside
// a gain or speckle.
struct Noise {
  View sigma, gain, offset;  // a double for each item
  View speckle;              // likewise
  View tails;                // likewise: the excess kurtosis
  View rounding;             // likewise: the step to which a slow signal was rounded
  View flat;                 // two for each: samples with these values have no noise. Or no data
  View correlation;          // at each lag from 0; no data if all noise is white
  View field;                // at the centres of equal cells that tile the item; no data if it is 1
  View profile;              // over the samples; no data if it is 1

  // If each view has an axis of a batch's members before that of its items: the noise of one.
  Noise of_member(Index member) const {
    Noise own = *this;
    for (View* view : {&own.sigma, &own.gain, &own.offset, &own.speckle, &own.tails, &own.rounding,
                       &own.flat, &own.correlation, &own.field, &own.profile})
      if (view->data) *view = view->slice(0, member);
    return own;
  }
  double flat_value(Index item, int end) const {
    return flat.data ? flat.slice(0, item).entry<double>(end) : NAN;
  }
};

// How large the samples of one item and their noise are, as far as an excerpt shows.
struct Magnitudes {
  double noise = 0;       // the standard deviation at a typical sample
  double signal = 0;      // if there is a gain, the signal that has this noise
  double negligible = 0;  // if `noise` is zero, a standard deviation that the data would not show
  SampleRange range;
};

}  // namespace besovfit
