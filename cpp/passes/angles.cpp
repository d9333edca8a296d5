#include "passes/angles.hpp"

#include <cmath>
#include <numbers>

#include "passes/pieces.hpp"

namespace besovfit {
namespace {

constexpr double radians_per_turn = 2 * std::numbers::pi;

double nearest_lift(double angle, double near, double turn) {
  const double turns = std::nearbyint((near - angle) / turn);
  return std::isfinite(turns) ? angle + turn * turns : angle;
}

}  // namespace

void unit_vectors(const View& angles, const View& zero, double turn, const View& cosines,
                  const View& sines, Workers& workers) {
  for_each_piece<double>(cosines, workers, [&](Piece<double>& piece, int) {
    double *const x = piece.load(angles), *const y = piece.load(zero);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      const double turns = (x[i] - y[i]) / turn;
      const float radians = float((turns - std::nearbyint(turns)) * radians_per_turn);
      x[i] = std::cos(radians), y[i] = std::sin(radians);
    }
    piece.store(x, cosines), piece.store(y, sines);
  });
}

void local_directions(const View& cosines, const View& sines, const View& mean_cosines,
                      const View& mean_sines, double own_share, double turn, const View& result,
                      Workers& workers) {
  for_each_piece<float>(result, workers, [&](Piece<float>& piece, int) {
    const float *const own_x = piece.load(cosines), *const own_y = piece.load(sines);
    float *const x = piece.load(mean_cosines), *const y = piece.load(mean_sines);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      if (!std::isnan(own_x[i])) x[i] += own_share * own_x[i], y[i] += own_share * own_y[i];
      x[i] = std::isnan(x[i]) ? 0 : std::atan2(y[i], x[i]) * (turn / radians_per_turn);
    }
    piece.store(x, result);
  });
}

void unwrap(const View& angles, double turn, const View& result, Workers& workers) {
  const int axis = result.rank() - 1;
  const Index length = result.shape[axis];
  const Extents row_major = memory_order(View::of<double>(nullptr, result.shape));
  const Tiling lines(Box::whole(result.shape), Extents(result.rank(), 1).with(axis, length));
  std::vector<Piece<double>> memories(workers.threads());
  workers.for_each(lines.count(), [&](Index line, int thread) {
    Piece<double>& piece = memories[thread];
    double before = NAN;
    for (Index first = 0; first < length; first += usual_piece) {
      piece.move_to(lines[line].with(axis, {first, std::min(first + usual_piece, length)}),
                    row_major);
      double* const row = piece.load(angles);
      for (Index i = 0, size = piece.size(); i < size; ++i)
        if (!std::isnan(row[i])) before = row[i] = nearest_lift(row[i], before, turn);
      piece.store(row, result);
    }
  });
}

void lift(const View& angles, const View& near, double turn, const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double* const goal = piece.load(near);
    double* const row = piece.load(angles);
    for (Index i = 0, size = piece.size(); i < size; ++i)
      row[i] = nearest_lift(row[i], goal[i], turn);
    piece.store(row, result);
  });
}

void choose_by_side(const View& angles, const View& centre, const View& inside, const View& outside,
                    double turn, const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double *const angle = piece.load(angles), *const middle = piece.load(centre);
    const double* const other = piece.load(outside);
    double* const row = piece.load(inside);
    for (Index i = 0, size = piece.size(); i < size; ++i)
      if (std::abs(nearest_lift(angle[i], middle[i], turn) - middle[i]) > turn / 4)
        row[i] = other[i];
    piece.store(row, result);
  });
}

void lower(const View& angles, const View& lifts, const View& smoothed, double start, double turn,
           const View& result, Workers& workers) {
  for_each_piece<double>(result, workers, [&](Piece<double>& piece, int) {
    const double *const angle = piece.load(angles), *const lifted = piece.load(lifts);
    double* const row = piece.load(smoothed);
    for (Index i = 0, size = piece.size(); i < size; ++i) {
      const double moved = std::isnan(angle[i]) ? row[i] : angle[i] + (row[i] - lifted[i]);
      row[i] = moved == angle[i] ? moved : nearest_lift(moved, start + turn / 2, turn);
    }
    piece.store(row, result);
  });
}

}  // namespace besovfit
