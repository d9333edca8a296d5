// Which coefficients of one level are kept.
#pragma once

#include "spline/basis.hpp"
#include "spline/tensor.hpp"

namespace besovfit::spline {

// A coefficient is dropped if its size, times the root of its B-spline's mass, is below `norm`; or
// if its size is below `rounding`. The mass is the B-spline's sum over the sites, each with its
// weight if there are any.
struct Tolerance {
  double norm, rounding;
};

// Noise levels become weights: (unit / level)^2, for levels of at least `least`, and 1 for NaN.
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
  // ones. What is kept goes to `kept` if it lies in `owned`. All must outlive this.
  Selection(const Basis& basis, int level, const Bands& masses, const Tensor& weighted,
            const Tolerance& tolerance, const Box& owned, Kept& kept, Workers& workers);

  // No smaller coefficient is kept.
  double least() const { return least_; }
  // For each run of the level's coefficients. Adds what it keeps to `total`, if there is one.
  void take(const Run& run, double* total) const;

 private:
  const Bands& masses_;
  const Tensor& weighted_;
  Tolerance tolerance_;
  Box owned_;
  Extents counts_;
  std::int64_t first_key_;
  double least_;
  Kept::Piece* pieces_;
};

}  // namespace besovfit::spline
