// A sum of B-splines of all levels as a function: its values and derivatives anywhere in its box.
#pragma once

#include "spline/blocks.hpp"

namespace besovfit::spline {

class SplineFunction {
 public:
  // The basis must outlive this.
  SplineFunction(const Basis& basis, const Coefficients& kept, Workers& workers);

  // An `Evaluator`.
  void evaluate(const Point* points, Index count, const Extents& derivative, double* values) const;

 private:
  // One axis of a level. On an even one, the B-splines of a cell are tabulated as polynomials.
  class Line {
   public:
    explicit Line(const Knots& knots);
    const Knots& knots() const { return knots_; }
    template <int Order>
    void at(Index cell, double x, int derivative, double* values) const;

   private:
    struct Cell {
      double middle, per_width;
      double terms[max_order][max_order];  // [power of (x - middle) / width][B-spline]
    };
    Knots knots_;
    Range regular_{0, 0};  // these cells are like the one before them, and are left out
    std::vector<Cell> cells_;
  };

  template <int Order, int Rank>
  void evaluate_as(const Point* points, Index count, const Extents& derivative,
                   double* values) const;

  const Basis& basis_;
  Blocks blocks_;
  std::vector<Line> lines_;  // by level, from that of the dense array, and by axis
};

}  // namespace besovfit::spline
