// Which coefficients of one level are kept.
#pragma once

#include "spline/activity.hpp"

namespace besovfit::spline {

struct Tolerance {
  double unit;  // the noise of a site whose weight is 1
  // In full activity, a coefficient is dropped if its B-spline has a root sum of squares over the
  // weighted sites below this many units; and anywhere, if it is itself below `rounding`.
  double share, rounding;
  Bars bars;
};

// Noise levels become weights: (unit / level)^2, for levels of at least `least`.
void to_weights(const Tensor& levels, double unit, double least, Workers& workers);

// Keys and values, in pieces that follow each other.
struct Kept {
  struct Piece {
    std::vector<std::int64_t> keys;
    std::vector<double> values;
  };
  std::vector<Piece> pieces;

  Index size() const;
  // Empties this.
  void hand_over(std::int64_t* keys, double* values, Workers& workers);
};

class Selection {
 public:
  // The sums of the rows of `masses` are the masses along each axis, unless there are `weighted`
  // ones. Without an `activity` everything is kept. What is kept goes to `kept` if it lies in
  // `owned`. All must outlive this.
  Selection(const Basis& basis, int level, const Bands& masses, const Tensor& weighted,
            const Activity* activity, const Tolerance& tolerance, const Box& owned, Kept& kept,
            Workers& workers);

  // For each run of the level's coefficients. Adds what it keeps to `total`, if there is one.
  void take(const Run& run, double* total) const;

 private:
  void shrink(const Run& run, Index start, Index count, double across, const double* patches,
              double* shrunk) const;

  const Bands& masses_;
  const Tensor& weighted_;
  const Activity* activity_;
  Box owned_;
  Extents counts_;
  std::int64_t first_key_;
  double per_norm_, per_rounding_;
  double least_ = 0;  // no smaller coefficient is kept
  Kept::Piece* pieces_;
};

}  // namespace besovfit::spline
