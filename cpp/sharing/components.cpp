#include "sharing/components.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

namespace besovfit {
namespace {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;

// Five steps find a singular value that is a tenth above the noise's. The subspace then grows until
// it has so many dimensions for each component that it holds.
constexpr Index block = 8, fewest_steps = 5, room_for_each = 3;
// Further components are left to the remainder.
constexpr Index most_components = 64;
constexpr double uneven_reach = 1.5;
// Of the energy. What strong components leave of it is not known better than this.
constexpr double rounding = 1e-6;

// Triangular chirps, of which the first are slow. No set of maps is orthogonal to them all.
Floats starting_maps(Index rows) {
  Floats maps(rows, block);
  for (Index c = 0; c < block; ++c) {
    const FloatColumn turns = FloatColumn::LinSpaced(rows, 0, 1).square() * std::exp2(c - 1.0f);
    maps.col(c) = (turns - turns.floor() - 0.5f).abs() - 0.25f;
  }
  return maps;
}

// Makes the columns from `first` orthonormal to all before, or zero. Once is not enough where they
// nearly lie among those.
void orthonormalise(Eigen::Ref<MatrixXd> basis, Index first) {
  auto fresh = basis.rightCols(basis.cols() - first);
  for (int round = 0; round < 2; ++round) {
    fresh -= basis.leftCols(first) * (basis.leftCols(first).transpose() * fresh);
    for (Index c = 0; c < fresh.cols(); ++c) {
      for (Index before = 0; before < c; ++before)
        fresh.col(c) -= fresh.col(before).dot(fresh.col(c)) * fresh.col(before);
      const double norm = fresh.col(c).norm();
      fresh.col(c) *= norm > (round ? 0.5 : 0) ? 1 / norm : 0;
    }
  }
}

struct Rank {
  Index count;
  double level;
};

// A squared singular value counts if it passes the largest of a noise whose level is that of all
// the smaller ones. `squares` descend, and `energy` is the sum of all that the matrix has.
Rank rank_of(const VectorXd& squares, double energy, const Bulk& bulk) {
  const auto level_without = [&](Index count) {
    const double entries = std::max(bulk.rows - count, 0.0) * std::max(bulk.columns - count, 0.0);
    const double rest = (1 + rounding) * energy - squares.head(count).sum();
    return std::clamp(entries ? std::sqrt(std::max(rest, 0.0) / entries) : 0, bulk.least_level,
                      bulk.most_level);
  };
  const double edge =
      std::sqrt(bulk.rows * bulk.columns_as_one) + std::sqrt(bulk.columns * bulk.rows_as_one);
  const Index most = std::min(squares.size(), most_components);
  Index count = 0;
  for (; count < most; ++count) {
    // The last of all has nothing after it, and is held against the noise that was stated.
    const bool is_last = count + 1 >= std::min(bulk.rows, bulk.columns);
    const double level = is_last ? 1 : level_without(count + 1);
    if (std::sqrt(squares[count]) <=
        edge * level * (level > bulk.most_even_level ? uneven_reach : 1))
      break;
  }
  return {count, count < std::min(bulk.rows, bulk.columns) ? level_without(count) : 1};
}

// In noise of level 1, a signal of strength x shows as the singular value s with
// s^2 = (x^2 + rows) (x^2 + columns) / x^2, and its map has noise of 1 + columns / x^2.
float excess_of(double square, const Bulk& bulk) {
  const double rows = bulk.rows * bulk.columns_as_one, columns = bulk.columns * bulk.rows_as_one;
  const double half = (square - rows - columns) / 2, least = std::sqrt(rows * columns);
  const double signal =
      std::max(half + std::sqrt(std::max(half * half - least * least, 0.0)), least);
  return float(1 + columns / signal);
}

}  // namespace

Components leading_components(const Floats& matrix, const Bulk& bulk) {
  const Index rows = matrix.rows(), columns = matrix.cols();
  const Index most = std::min({columns, rows + block, room_for_each * most_components});
  const bool is_narrow = columns <= block * (fewest_steps + 1);  // the subspace would be most of it
  double energy = 0;
  for (Index c = 0; c < columns; ++c) energy += matrix.col(c).squaredNorm();

  // The squares of single precision would not hold weak components beside strong ones.
  MatrixXd basis, images;
  Floats latest;
  Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
  Rank rank;
  for (Index size = 0, wanted = block * fewest_steps; size < std::min(wanted, most);) {
    wanted = std::min(wanted, most);
    if (is_narrow) {
      images = matrix.cast<double>(), size = columns;
    } else {
      basis.conservativeResize(columns, wanted), images.conservativeResize(rows, wanted);
      if (size == 0) latest = starting_maps(rows);
    }
    for (Index width; size < wanted; size += width) {
      width = std::min(block, wanted - size);
      basis.middleCols(size, width) = (matrix.transpose() * latest.leftCols(width)).cast<double>();
      orthonormalise(basis.leftCols(size + width), size);
      latest.noalias() = matrix * Floats(basis.middleCols(size, width).cast<float>());
      images.middleCols(size, width) = latest.cast<double>();
    }
    MatrixXd moments = MatrixXd::Zero(size, size);
    moments.selfadjointView<Eigen::Lower>().rankUpdate(images.transpose());
    solver.compute(moments);
    rank = rank_of(solver.eigenvalues().reverse().cwiseMax(0), energy, bulk);
    if (room_for_each * rank.count > size) wanted = 2 * size;
  }

  const MatrixXd mixtures = solver.eigenvectors().rightCols(rank.count).rowwise().reverse();
  Components found{.courses = (is_narrow ? mixtures : basis * mixtures).cast<float>(),
                   .maps = (images * mixtures).cast<float>(),
                   .excess = FloatColumn(rank.count),
                   .level = rank.level};
  for (Index k = 0; k < rank.count; ++k)
    found.excess[k] = excess_of(solver.eigenvalues().reverse()[k] / rank.level / rank.level, bulk);
  return found;
}

}  // namespace besovfit
