// The weights of denoise/plan/uneven.hpp, with an output in each lane.
#include "denoise/plan/uneven.hpp"

#include <cmath>

#include "simd/lanes.hpp"

namespace besovfit {
namespace {

using V = Lanes<double>;
constexpr int lanes = lane_count<double>;
static_assert(Stencil::batch % lanes == 0);

// A power that the lower ones explain but for this share of its squares is lost in their rounding.
constexpr double least_novelty = 1e-22;
// A power is also left out if it would magnify the inputs this much in the output's value. Only a
// far extrapolation does, and leaves could not take the result apart in single precision.
constexpr double most_magnification = 100,
                 least_share = 1 / (most_magnification * most_magnification);

template <class ValueOf>
BESOVFIT_INLINE V in_lanes(ValueOf value_of) {
  V values;
  for (int lane = 0; lane < lanes; ++lane) values[lane] = value_of(lane);
  return values;
}

// The powers of position over the window of each output, made orthonormal one by one. Positions
// count from an origin, in spans of the window. A shorter window has cells that count for nothing.
template <int Terms>
class PowerBasis {
 public:
  using Powers = std::array<V, Terms>;

  // With `centres`, the cells count by a parabola round those inputs, and otherwise alike.
  PowerBasis(const Cells& cells, const TapRow* rows, V origin, const V* centres) {
    const V counts = in_lanes([&](int lane) { return double(rows[lane].count); }),
            starts = in_lanes([&](int lane) { return double(rows[lane].start); });
    count_ = int(lane_max(counts));
    scale_ = 1 / in_lanes([&](int lane) {
               return cells.centre(rows[lane].start + rows[lane].count - 1) -
                      cells.centre(rows[lane].start);
             });
    const V centre = centres ? *centres - starts : V{};
    // The farthest cell still counts.
    const V narrowing = centres ? 1 / (larger(centre, counts - 1 - centre) + 0.75) : V{};
    for (int k = 0; k < count_; ++k) {
      const V distance = (double(k) - centre) * narrowing;
      emphasis_[k] = double(k) < counts ? 1 - distance * distance : V{};
      const Powers powers = means_over(
          cells, [&](int lane) { return rows[lane].start + std::min(k, rows[lane].count - 1); },
          origin);
      for (int j = 0; j < Terms; ++j) columns_[j][k] = emphasis_[k] * powers[j];
    }
  }

  V scale() const { return scale_; }
  template <class CellOf>
  BESOVFIT_INLINE Powers means_over(const Cells& cells, CellOf cell_of, V origin) const {
    Powers moments{broadcast(1.0)};
    V factor = scale_;
    for (int j = 2; j < Terms && cells.has_moments(); ++j)
      moments[j] =
          (factor *= scale_) * in_lanes([&](int lane) { return cells.moment(cell_of(lane), j); });
    const V centres = in_lanes([&](int lane) { return cells.centre(cell_of(lane)); });
    shift_moments(moments.data(), Terms, (centres - origin) * scale_);
    return moments;
  }

  // Gram and Schmidt's steps. As they change the columns, they change what is `wanted` of the
  // powers, and their `values` at the output. A power that is left out becomes zero.
  void orthonormalise(Powers& wanted, Powers values) {
    for (int j = 0; j < Terms; ++j) {
      V* const column = columns_[j];
      const V before = dot(column, column);
      // One round leaves an error of the size of what it removed.
      for (int round = 0; round < 2; ++round) {
        for (int lower = 0; lower < j; ++lower) {
          const V share = dot(column, columns_[lower]);
          for (int k = 0; k < count_; ++k) column[k] -= share * columns_[lower][k];
          wanted[j] -= share * wanted[lower], values[j] -= share * values[lower];
        }
      }
      const V left = dot(column, column);
      const V size = in_lanes([&](int lane) { return std::sqrt(left[lane]); });
      const V least = larger(least_novelty * before, values[j] * values[j] * least_share);
      const V to_unit = left > least ? 1 / size : V{};
      for (int k = 0; k < count_; ++k) column[k] *= to_unit;
      wanted[j] *= to_unit, values[j] *= to_unit;
    }
  }

  // The weights that give these values for the orthonormal powers. With `keeps_constants`, their
  // sum is mended to 1, since its error would multiply the data's offset.
  void write(const Powers& values, bool keeps_constants, const TapRow* rows, double* weights,
             Index pitch) const {
    V taps[Taps::capacity], rest = broadcast(1.0);
    for (int k = 0; k < count_; ++k) {
      V sum{};
      for (int j = 0; j < Terms; ++j) sum += values[j] * columns_[j][k];
      rest -= taps[k] = sum * emphasis_[k];
    }
    if (keeps_constants) taps[0] += rest;
    for (int lane = 0; lane < lanes; ++lane)
      for (int k = 0; k < rows[lane].count; ++k) weights[lane * pitch + k] = taps[k][lane];
  }

 private:
  // In two chains, which a processor adds side by side.
  BESOVFIT_INLINE V dot(const V* a, const V* b) const {
    V even{}, odd{};
    for (int k = 0; k < count_; k += 2) {
      even += a[k] * b[k];
      if (k + 1 < count_) odd += a[k + 1] * b[k + 1];
    }
    return even + odd;
  }

  int count_;
  V scale_, emphasis_[Taps::capacity], columns_[Terms][Taps::capacity];
};

// Calls weigh(terms, outputs, rows, weights) for each vector of a batch, with a constant for terms.
template <class Weigh>
Stencil by_vectors(const Stencil& even, int terms, Weigh weigh) {
  return even.reweighed([=](const Stencil::Batch& batch) {
    dispatch<2, 3, 4, 5, 6, 7, 8, 9>(terms, [&](auto constant) {
      for (int first = 0; first < Stencil::batch; first += lanes)
        weigh(constant, &batch.outputs[first], &batch.rows[first],
              batch.weights + first * batch.pitch, batch.pitch);
    });
  });
}

}  // namespace

Stencil local_fits(const Stencil& even, SharedCells from, SharedCells to, const LocalFit& fit) {
  const int terms = int(std::min<Index>(fit.order, from->size())), nu = fit.derivative;
  if (terms == 1 || nu >= terms) return even;  // a mean and zero are the same on any axis
  const double ratio = double(from->size()) / double(to->size());
  return by_vectors(
      even, terms,
      [=](auto terms, const Index* outputs, const TapRow* rows, double* weights, Index pitch) {
        const V origin = in_lanes([&](int lane) { return to->centre(outputs[lane]); });
        const V centres =
            (in_lanes([&](int lane) { return double(outputs[lane]); }) + 0.5) * ratio - 0.5;
        PowerBasis<terms()> basis(*from, rows, origin, fit.tapers ? &centres : nullptr);
        const auto powers = basis.means_over(*to, [&](int lane) { return outputs[lane]; }, origin);
        std::array<V, terms()> wanted{};
        for (int j = nu; j < terms(); ++j) {
          wanted[j] = fit.scale * powers[j - nu];
          for (int k = 0; k < nu; ++k) wanted[j] *= double(j - k) * basis.scale();
        }
        basis.orthonormalise(wanted, powers);
        basis.write(wanted, nu == 0, rows, weights, pitch);
      });
}

Stencil divided_differences(const Stencil& even, SharedCells cells) {
  Stencil::Spare spare;
  const TapRow first = even.row(0, spare);
  if (first.count == 1) return even;
  const double size = std::sqrt(first.squared_norm());
  return by_vectors(
      even, first.count,
      [=](auto terms, const Index* outputs, const TapRow* rows, double* weights, Index pitch) {
        const V origin = in_lanes([&](int lane) { return cells->centre(outputs[lane]); });
        PowerBasis<terms()> basis(*cells, rows, origin, nullptr);
        std::array<V, terms()> wanted{};
        basis.orthonormalise(wanted, {});
        wanted.back() = broadcast(size);
        basis.write(wanted, false, rows, weights, pitch);
      });
}

}  // namespace besovfit
