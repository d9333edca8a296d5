// How the noise's variance follows the signal.
#pragma once

#include "noise/rows.hpp"

namespace besovfit {

// What each leaf says of the noise in it, up to one factor.
struct LeafLevels {
  Row level;           // a logarithm
  Row weight;          // from 0 to 1: how much the leaf looks like noise alone
  float variance = 1;  // of `level`, if it is
};

// variance = base + linear * u + square * u^2, where u = max(direction * (signal - offset), 0).
struct VarianceLaw {
  double base = 1, linear = 0, square = 0, offset = 0, direction = 1;

  bool is_constant() const { return linear == 0 && square == 0; }
  template <class V>
  V at(V signal) const {
    const V u = larger(float(direction) * (signal - float(offset)), V{});
    return float(base) + u * (float(linear) + u * float(square));
  }
  // A mixture with the constant 1.
  VarianceLaw weakened(double share) const {
    return {1 - share + share * base, share * linear, share * square, offset, direction};
  }
  VarianceLaw scaled(double factor) const {
    return {factor * base, factor * linear, factor * square, offset, direction};
  }
};

// It fades to the constant 1 as the evidence for it does, and its geometric mean over the leaves is
// about 1. `ends` are the least and the largest mean of all leaves, with or without weight.
VarianceLaw fit_law(const LeafLevels& levels, const Row& means, const std::array<float, 2>& ends);

}  // namespace besovfit
