// Gaussian processes for a whole signal, on a level with a few dozen samples.
//
// Under each of them the signal is any straight line plus a random function. Those of the smooth
// processes have a Gaussian covariance, of a few lengths and many sizes. Rough processes stand for
// all that is better left to the leaves. python/besovfit/reference/_smoother.py states it plainly.
#pragma once

#include <vector>

#include "denoise/plan/cells.hpp"

namespace besovfit {

// What a plan holds for the level that is smoothed. Tables are plain and row-major, because the
// kernels have an Eigen of their own.
struct SmoothLevel {
  // A function is a sum of terms: the powers up to the fourth, and then cosines. A periodic one has
  // a constant, zero in place of the slope, and then cosines and sines in turn.
  static constexpr int terms = 20, line = 2, cubic = 4, curved = terms - line;
  // Of each length of the smooth processes, and each kind of the rough ones.
  static constexpr int sizes = 12;
  static constexpr int lengths = 4, most_modes = 16, rough_processes = 2 * sizes;
  // The level has at least so many samples in each turn, a few for each term, unless the signal is
  // shorter. The next coarser would have fewer. A periodic signal comes with about two turns.
  static constexpr int least_samples = 32, most_samples = 2 * 4 * least_samples;

  // The period is in steps of level 0, and 0 if there is none.
  SmoothLevel(int level, const Cells& cells, int derivative, double period, double cells_in_a_turn);

  int level;
  bool is_periodic;
  // (sample, term): the mean of each term over each cell, and of its derivative per step of level
  // 0. `basis` has the same terms, made orthonormal in their order.
  std::vector<double> values, derivatives, basis;
  // How much each sample counts. Of a periodic signal only the middle turn does: the rest repeat
  // it.
  std::vector<double> shares;

  // A smooth process is a sum of modes times unit normal numbers.
  struct Length {
    int modes;
    // Each mode in the curved terms, and in those of `basis`. There mode j has none of the last j.
    double in_terms[most_modes][curved], in_basis[most_modes][curved];
  };
  std::array<Length, lengths> smooth;
  // The size of a smooth process: its curved modes' variances over the noise's, in quadrature.
  std::array<double, sizes> variances;

  // Twice the log of a likelihood over that of pure noise is what some squares earn, less a price.
  // The squares are those of the orthonormal curved terms, and the sum of what these leave.
  using PerRough = std::array<double, rough_processes>;
  std::array<PerRough, curved> rough_gains;
  std::vector<PerRough> rest_gains, rough_prices;  // by the number of observed samples
};

}  // namespace besovfit
