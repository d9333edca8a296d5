// Gaussian processes for a whole signal, on a level with a few dozen samples.
//
// Under each of them the signal is any straight line plus a random function. Those of the smooth
// processes have a Gaussian covariance, of a few lengths and many sizes. Rough processes stand for
// all that is better left to the leaves. python/besovfit/reference/_smoother.py states it plainly.
#pragma once

#include <span>
#include <vector>

#include "denoise/plan/cells.hpp"

namespace besovfit {

// Matrices are plain arrays, column by column, because the kernels have an Eigen of their own.
struct SmoothModel {
  // A function is a sum of terms: the powers up to the fourth, and then cosines. A periodic one has
  // a constant, zero in place of the slope, and then cosines and sines in turn.
  static constexpr int terms = 20, line = 2, cubic = 4, curved = terms - line;
  // Of each length of the smooth processes, and each kind of the rough ones.
  static constexpr int sizes = 12;
  static constexpr int lengths = 4, most_modes = 16, rough_processes = 2 * sizes;
  template <int Rows, int Columns>
  using Table = std::array<double, Rows * Columns>;

  // `values` are those of `SmoothLevel`. A sample of precision 1 has noise of variance 1.
  SmoothModel(std::span<const double> values, std::span<const double> precisions, bool is_periodic);

  // (term, sample): the terms made orthonormal, for samples times the roots of their precisions.
  std::vector<double> basis;
  Table<line, terms> to_line;  // with the other terms' coefficients, from the first two of `basis`

  // Twice the log of a likelihood over that of pure noise is what some squares earn, less a price.
  struct Length {
    Table<most_modes, curved> to_modes;  // which are independent at every size
    Table<sizes, most_modes> gains;      // on a mode, and also what its square earns
    Table<sizes, 1> prices;
    Table<curved, most_modes> to_terms;
  };
  std::array<Length, lengths> smooth;
  // For the squares in the curved part of `basis`, and the sum of squares that it leaves.
  Table<rough_processes, curved + 1> rough_gains;
  Table<rough_processes, 1> rough_prices;

  double observed;  // samples
  // The largest variance of a fitted cubic at any sample, over that of a usual observed one.
  double leverage;
};

// What a plan holds for the level that is smoothed.
struct SmoothLevel {
  // The level has at least so many samples in each turn, a few for each term, unless the signal is
  // shorter. The next coarser would have fewer. A periodic signal comes with about two turns.
  static constexpr int least_samples = 32, most_samples = 2 * 4 * least_samples;
  // The period is in steps of level 0, and 0 if there is none.
  SmoothLevel(int level, const Cells& cells, int derivative, double period, double cells_in_a_turn);

  int level;
  bool is_periodic;
  // (sample, term): the mean of each term over each cell, and of its derivative per step of level
  // 0.
  std::vector<double> values, derivatives;
  // How much each sample counts. Of a periodic signal only the middle turn does: the rest repeat
  // it.
  std::vector<double> shares;
  SmoothModel unweighted;
};

}  // namespace besovfit
