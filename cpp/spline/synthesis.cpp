#include "spline/synthesis.hpp"

namespace besovfit::spline {
namespace {

// Evaluating at a point takes about as long as making this many dense coefficients,
constexpr Index coefficients_per_point = 8;
// and a row of a matrix as long as this many points.
constexpr Index points_per_row = 4;

Side side_of(const Basis& basis, int level, int a, const Box& box) {
  const Knots knots = basis.knots(level, a);
  return {box[a], false, knots.axis().is_even() ? Index(1) << knots.shift() : 0};
}

}  // namespace

Box all_splines(const Basis& basis, int level) {
  Box box = Box::whole(basis.splines(level));
  for (int a = 0; a < basis.rank(); ++a)
    if (basis.axis(a).is_periodic) box.size[a] += basis.axis(a).order;
  return box;
}

Tensor refined(const Basis& basis, const Tensor& coarse, int level, const Box& box,
               Workers& workers) {
  Bands bands;
  for (int a = 0; a < basis.rank(); ++a)
    bands.push_back(two_scale(basis.knots(level - 1, a), basis.knots(level, a),
                              side_of(basis, level, a, box),
                              side_of(basis, level - 1, a, coarse.box)));
  return multiplied(bands, coarse, workers);
}

Tensor synthesised(const Basis& basis, const Coefficients& kept, int level, Workers& workers) {
  const Box box = all_splines(basis, level);
  Tensor total =
      level ? refined(basis, synthesised(basis, kept, level - 1, workers), level, box, workers)
            : Tensor(box);
  const Extents counts = basis.splines(level);
  if (counts == box.size) {
    const Coefficients own = basis.on_level(kept, level);
    const std::int64_t first_key = basis.first_key(level);
    for (Index i = 0; i < own.size; ++i) total.data[own.keys[i] - first_key] += own.values[i];
    return total;
  }
  basis.for_each(kept, level, [&](const Extents& index, double value) {
    for_each_copy(basis, counts, box, index,
                  [&](const Extents& copy) { *total.at(copy) += value; });
  });
  return total;
}

bool synthesise_grid(const Basis& basis, const Coefficients& kept,
                     const std::vector<Positions>& sites, const View& values, Workers& workers) {
  const Index points = values.shape.product();
  int level = basis.finest_level(kept);
  Index rows = 0;
  for (int a = 0; a < basis.rank(); ++a) {
    const bool is_even = sites[a].is_even() && basis.axis(a).is_even();
    rows += is_even ? 0 : sites[a].count;
    // From these levels the rows repeat in ones or twos, which vectors take.
    if (is_even && a == basis.rank() - 1) level = std::max(level, basis.depth() - 1);
  }
  const Box box = all_splines(basis, level);
  if (rows > points / points_per_row || box.size.product() / coefficients_per_point > points)
    return false;
  Bands bands;
  for (int a = 0; a < basis.rank(); ++a)
    bands.push_back(collocation(basis.knots(level, a), sites[a],
                                {{0, sites[a].count}, false, sites[a].is_even()},
                                side_of(basis, level, a, box)));
  multiply(bands, synthesised(basis, kept, level, workers), workers, [&](const Run& run) {
    const Extents shape = Extents(basis.rank(), 1).with(basis.rank() - 1, run.length);
    convert(View::of(run.values, shape), values.window({run.first, shape}));
  });
  return true;
}

}  // namespace besovfit::spline
