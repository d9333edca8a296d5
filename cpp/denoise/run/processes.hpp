// The posterior of plan/smooth_model.hpp's processes, for a vector of signals at once.
//
// Each signal may have gaps of its own, and so needs its own factorisations. A library's would take
// them one at a time, for fifty times as long.
#pragma once

#include "denoise/plan/smooth_model.hpp"
#include "simd/lanes.hpp"

namespace besovfit {

class Processes {
 public:
  using V = Lanes<double>;
  static constexpr int terms = SmoothLevel::terms, line = SmoothLevel::line,
                       curved = SmoothLevel::curved, sizes = SmoothLevel::sizes,
                       lengths = SmoothLevel::lengths, most_modes = SmoothLevel::most_modes,
                       rough_processes = SmoothLevel::rough_processes;

  // For samples with these precisions, of which 1 stands for noise of variance 1.
  void observe(const SmoothLevel& plan, const V* precisions);
  V observed() const { return observed_; }
  // The largest variance of a fitted cubic at any sample, over that of a usual observed one.
  V leverage() const { return leverage_; }

  struct Posterior {
    V coefficients[curved];  // the straight line is left to least squares
    V chance;                // that the process is a smooth one
    V off_cubic;             // the mean square that a cubic leaves
  };
  // Beforehand smooth and rough are equally likely, and so are all the processes of either sort.
  // False, if every signal's chance is below `least_chance`.
  bool infer(const V* samples, double least_chance, Posterior& posterior);

 private:
  // The modes' products under the precisions are S, which reflections make tridiagonal. The
  // posterior mean solves (S + 1 / variance) x = b, which for each size then has factors L D L^T.
  struct Length {
    int modes;
    V seen[most_modes][curved];  // each mode in the terms that are orthonormal under the precisions
    V reflections[most_modes][most_modes], beside[most_modes];  // the latter: the diagonal
    V inverse_pivots[most_modes][sizes];
    V solved[most_modes][sizes];  // for the last samples: L^-1 b
  };
  void orthonormalise();
  void find_leverage();
  void factorise(int length);
  void orthonormal_parts(V* products, int count) const;
  void score(int length, const V* parts, V* scores);
  void add_mean(int length, const V* weights, V* coefficients) const;

  const SmoothLevel* plan_ = nullptr;
  const V* precisions_ = nullptr;
  V observed_, leverage_;
  V lower_[terms][terms], inverse_diagonal_[terms];  // Cholesky's factor of the basis's products
  Length lengths_[lengths];
  V prices_[lengths * sizes + rough_processes], rest_gains_[rough_processes];
};

}  // namespace besovfit
