// The fit as an `Estimate` holds it: coefficients of a `Basis`, whose ends are clamped.
#pragma once

#include "scattered/layer.hpp"
#include "spline/basis.hpp"

namespace besovfit::scattered {

class Terms {
 public:
  explicit Terms(const Placement& placement);

  void add_constant(double value);
  void add(const Layer& layer);
  // A bump is one B-spline of a level, which has this value at a place.
  void add_bump(int level, const Place& place, double value);
  Box cells_under_bump(int level, const Place& place) const;

  std::vector<std::int64_t> keys;  // in no order, and perhaps repeated
  std::vector<double> coefficients;
  int depth = 0;  // the finest level that has any

 private:
  void add(int level, const Extents& spline, double coefficient);
  void clamp(Piece& piece, int level) const;
  // The B-spline that is largest at a place, and its value there.
  std::pair<Extents, double> largest_at(int level, const Place& place) const;

  Placement placement_;
  spline::Basis basis_;
};

}  // namespace besovfit::scattered
