// What is done to a result last, as it is written.
#pragma once

#include <cmath>

namespace besovfit {

struct Finishing {
  bool fill = false;  // gaps get the estimate's values, and do not stay NaN
  double scale = 1;
  double low = -INFINITY, high = INFINITY;  // limits for the scaled values

  bool changes_values() const { return scale != 1 || low > -INFINITY || high < INFINITY; }

  // NaN stays NaN.
  template <class T>
  void apply(T* values, std::ptrdiff_t count) const {
    // A derivative's scale may be beyond single precision where its result is not.
    const bool fits = std::isnormal(T(scale));
    for (std::ptrdiff_t i = 0; !fits && i < count; ++i) values[i] = T(values[i] * scale);
    const T factor = fits ? T(scale) : 1, least = T(low), most = T(high);
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const T scaled = values[i] * factor, raised = least > scaled ? least : scaled;
      values[i] = most < raised ? most : raised;
    }
  }
};

}  // namespace besovfit
