// A sum with about twice the digits of a double, which long double lacks on Windows and macOS.
#pragma once

#include <cmath>

namespace besovfit {

class CompensatedSum {
 public:
  // Knuth's two-sum: whatever the sizes, `lost_` gains exactly what the addition rounds away.
  void operator+=(double term) {
    const double next = sum_ + term, added = next - sum_;
    lost_ += (sum_ - (next - added)) + (term - added);
    sum_ = next;
  }
  double value() const { return std::isfinite(sum_) ? sum_ + lost_ : sum_; }

 private:
  double sum_ = 0, lost_ = 0;
};

}  // namespace besovfit
