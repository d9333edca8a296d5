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
// Below this share, its rounding would be over a thousand times that of a double.
constexpr double second_round_below = 1e-6;
// A power is also left out if it would magnify the inputs this much in the output's value. Only a
// far extrapolation does, and leaves could not take the result apart in single precision.
constexpr double most_magnification = 100,
                 least_share = 1 / (most_magnification * most_magnification);

template <class ValueOf>
BESOVFIT_INLINE V in_lanes(ValueOf value_of) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) BESOVFIT_INLINE_LAMBDA {
    return V{value_of(Lane)...};
  }(std::make_integer_sequence<int, lanes>());
}

// The powers of position over the window of each output, made orthogonal one by one. Positions
// count from an origin, in spans of the window. A shorter window has cells that count for nothing.
// `Count` is the longest window if that is known at compile time, and otherwise 0.
template <int Terms, int Count>
class PowerBasis {
 public:
  using Powers = std::array<V, Terms>;

  // With `centres`, the cells count by a parabola round those inputs, and otherwise alike.
  PowerBasis(const Cells& cells, const TapRow* rows, V origin, const V* centres) {
    const V counts = in_lanes([&](int lane) { return double(rows[lane].count); }),
            starts = in_lanes([&](int lane) { return double(rows[lane].start); });
    longest_ = int(lane_max(counts));
    scale_ = 1 / in_lanes([&](int lane) {
               return cells.centre(rows[lane].start + rows[lane].count - 1) -
                      cells.centre(rows[lane].start);
             });
    const V centre = centres ? *centres - starts : V{};
    // The farthest cell still counts.
    const V narrowing = centres ? 1 / (larger(centre, counts - 1 - centre) + 0.75) : V{};
    for (int k = 0; k < count(); ++k) {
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
    if (cells.has_moments())
      for (int j = 2; j < Terms; ++j)
        moments[j] =
            (factor *= scale_) * in_lanes([&](int lane) { return cells.moment(cell_of(lane), j); });
    const V centres = in_lanes([&](int lane) { return cells.centre(cell_of(lane)); });
    shift_moments<Terms>(moments.data(), (centres - origin) * scale_);
    return moments;
  }

  // Gram and Schmidt's steps. As they change the columns, they change what is `wanted` of the
  // powers, and their `values` at the output. A power that is left out counts for nothing.
  void orthogonalise(Powers& wanted, Powers values) {
    const auto take_off = [&](int lower, int j) BESOVFIT_INLINE_LAMBDA {
      const V share = dot(columns_[j], columns_[lower]) * inverse_norms_[lower];
      for (int k = 0; k < count(); ++k) columns_[j][k] -= share * columns_[lower][k];
      wanted[j] -= share * wanted[lower], values[j] -= share * values[lower];
    };
    Powers before;
    for (int j = 0; j < Terms; ++j) before[j] = dot(columns_[j], columns_[j]);
    for (int j = 0; j < Terms; ++j) {
      V left = dot(columns_[j], columns_[j]);
      // One round leaves an error in proportion to what it removed.
      if (any_of(left < second_round_below * before[j])) [[unlikely]] {
        for (int lower = 0; lower < j; ++lower) take_off(lower, j);
        left = dot(columns_[j], columns_[j]);
      }
      const V least = larger(least_novelty * before[j], values[j] * values[j] * least_share);
      inverse_norms_[j] = left > least ? 1 / left : V{};
      for (int higher = j + 1; higher < Terms; ++higher) take_off(j, higher);
    }
  }
  // Of an orthogonal power, or zero if it is left out.
  V norm(int j) const { return inverse_norms_[j] > 0 ? 1 / square_root(inverse_norms_[j]) : 0; }

  // The weights that give these values for the orthogonal powers. With `keeps_constants`, their
  // sum is mended to 1, since its error would multiply the data's offset.
  void write(const Powers& values, bool keeps_constants, const TapRow* rows, double* weights,
             Index pitch) const {
    V taps[Taps::capacity], rest = broadcast(1.0), scaled[Terms];
    for (int j = 0; j < Terms; ++j) scaled[j] = values[j] * inverse_norms_[j];
    for (int k = 0; k < count(); ++k) {
      V sum{};
      for (int j = 0; j < Terms; ++j) sum += scaled[j] * columns_[j][k];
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
    for (int k = 0; k < count(); k += 2) {
      even += a[k] * b[k];
      if (k + 1 < count()) odd += a[k + 1] * b[k + 1];
    }
    return even + odd;
  }

  int count() const { return Count ? Count : longest_; }

  int longest_;
  V scale_, inverse_norms_[Terms], emphasis_[Count ? Count : Taps::capacity],
      columns_[Terms][Count ? Count : Taps::capacity];
};

// Calls weigh(terms, count, outputs, rows, weights) for each vector of a batch, with constants for
// the first two. The usual windows of the usual orders, which have `Spare` more cells than terms,
// get loops of their own.
template <int Spare, class Weigh>
Stencil by_vectors(const Stencil& even, int terms, Weigh weigh) {
  return even.reweighed([=](const Stencil::Batch& batch) {
    dispatch<2, 3, 4, 5, 6, 7, 8, 9>(terms, [&](auto constant) {
      constexpr int usual = constant() >= 4 && constant() <= 6 ? constant() + Spare : 0;
      for (int first = 0; first < Stencil::batch; first += lanes) {
        const TapRow* const rows = &batch.rows[first];
        const bool is_usual =
            std::all_of(rows, rows + lanes, [](auto& row) { return row.count == usual; });
        const auto run = [&](auto count) {
          weigh(constant, count, &batch.outputs[first], rows, batch.weights + first * batch.pitch,
                batch.pitch);
        };
        is_usual ? run(std::integral_constant<int, usual>())
                 : run(std::integral_constant<int, 0>());
      }
    });
  });
}

}  // namespace

Stencil local_fits(const Stencil& even, SharedCells from, SharedCells to, const LocalFit& fit) {
  const int terms = int(std::min<Index>(fit.order, from->size())), nu = fit.derivative;
  if (terms == 1 || nu >= terms) return even;  // a mean and zero are the same on any axis
  const double ratio = double(from->size()) / double(to->size());
  return by_vectors<3>(
      even, terms,
      [=](auto terms, auto count, const Index* outputs, const TapRow* rows, double* weights,
          Index pitch) {
        const V origin = in_lanes([&](int lane) { return to->centre(outputs[lane]); });
        const V centres =
            (in_lanes([&](int lane) { return double(outputs[lane]); }) + 0.5) * ratio - 0.5;
        PowerBasis<terms(), count()> basis(*from, rows, origin, fit.tapers ? &centres : nullptr);
        const auto powers = basis.means_over(*to, [&](int lane) { return outputs[lane]; }, origin);
        std::array<V, terms()> wanted{};
        for (int j = nu; j < terms(); ++j) {
          wanted[j] = fit.scale * powers[j - nu];
          for (int k = 0; k < nu; ++k) wanted[j] *= double(j - k) * basis.scale();
        }
        basis.orthogonalise(wanted, powers);
        basis.write(wanted, nu == 0, rows, weights, pitch);
      });
}

Stencil divided_differences(const Stencil& even, SharedCells cells) {
  Stencil::Spare spare;
  const TapRow first = even.row(0, spare);
  if (first.count == 1) return even;
  const double size = std::sqrt(first.squared_norm());
  return by_vectors<0>(even, first.count,
                       [=](auto terms, auto count, const Index* outputs, const TapRow* rows,
                           double* weights, Index pitch) {
                         const V origin =
                             in_lanes([&](int lane) { return cells->centre(outputs[lane]); });
                         PowerBasis<terms(), count()> basis(*cells, rows, origin, nullptr);
                         std::array<V, terms()> wanted{};
                         basis.orthogonalise(wanted, {});
                         wanted.back() = size * basis.norm(terms() - 1);
                         basis.write(wanted, false, rows, weights, pitch);
                       });
}

}  // namespace besovfit
