#include "denoise/plan/uneven.hpp"

#include <cmath>
#include <numeric>

namespace besovfit {
namespace {

// A power that the lower ones explain but for this share of its squares is lost in their rounding.
constexpr double least_novelty = 1e-22;

// The powers of position over a window of cells, made orthonormal one by one.
class PowerBasis {
 public:
  using Column = std::array<double, Taps::capacity>;

  // Positions count from `origin`, in spans of the window.
  PowerBasis(const Cells& cells, const Taps& taps, double origin, int terms, const Column& emphasis)
      : count_(taps.count),
        scale_(1 / (cells.centre(taps.start + count_ - 1) - cells.centre(taps.start))) {
    for (int k = 0; k < count_; ++k) {
      const Powers powers = cells.powers(taps.start + k, origin, scale_, terms);
      for (int j = 0; j < terms; ++j) columns_[j][k] = emphasis[k] * powers[j];
    }
  }

  double scale() const { return scale_; }
  const Column& column(int j) const { return columns_[j]; }

  // Gram and Schmidt's step for power j. It changes `values`, which a linear functional gives for
  // the powers, as it changes the columns. False if the cells cannot tell that power from the rest.
  bool orthonormalise(int j, Powers& values) {
    Column& column = columns_[j];
    const double before = dot(column, column);
    double left = before;
    // One round leaves an error of the size of what it removed, so much removal takes another.
    for (double last = INFINITY; j > 0 && left < 1e-6 * last && left > least_novelty * before;) {
      for (int lower = 0; lower < j; ++lower) {
        const double share = dot(column, columns_[lower]);
        for (int k = 0; k < count_; ++k) column[k] -= share * columns_[lower][k];
        values[j] -= share * values[lower];
      }
      last = left, left = dot(column, column);
    }
    if (!(left > least_novelty * before)) return false;
    const double to_unit = 1 / std::sqrt(left);
    for (int k = 0; k < count_; ++k) column[k] *= to_unit;
    values[j] *= to_unit;
    return true;
  }

 private:
  double dot(const Column& a, const Column& b) const {
    return std::inner_product(a.begin(), a.begin() + count_, b.begin(), 0.0);
  }

  int count_;
  double scale_;
  std::array<Column, most_powers> columns_;
};

// A parabola round input x, which is still above zero at the farthest cell.
PowerBasis::Column taper(const Taps& taps, double x) {
  const double radius = std::max(x - double(taps.start), double(taps.start + taps.count - 1) - x);
  PowerBasis::Column emphasis;
  for (int k = 0; k < taps.count; ++k) {
    const double distance = (double(taps.start + k) - x) / (radius + 0.75);
    emphasis[k] = 1 - distance * distance;
  }
  return emphasis;
}

constexpr PowerBasis::Column alike = [] {
  PowerBasis::Column ones;
  ones.fill(1);
  return ones;
}();

}  // namespace

Stencil local_fits(const Stencil& even, SharedCells from, SharedCells to, const LocalFit& fit) {
  return even.reweighed([=](Index i, Taps& taps) {
    const int terms = std::min(fit.order, taps.count), nu = fit.derivative;
    if (taps.count == 1 || nu >= terms) return;  // which is the same on any axis
    const double x = (double(i) + 0.5) * double(from->size()) / double(to->size()) - 0.5;
    const PowerBasis::Column emphasis = fit.tapers ? taper(taps, x) : alike;
    PowerBasis window(*from, taps, to->centre(i), terms, emphasis);

    const Powers powers = to->powers(i, to->centre(i), window.scale(), terms - nu);
    Powers wanted{};
    for (int j = nu; j < terms; ++j) {
      wanted[j] = fit.scale * powers[j - nu];
      for (int k = 0; k < nu; ++k) wanted[j] *= (j - k) * window.scale();
    }
    std::fill_n(taps.weights.begin(), taps.count, 0.0);
    for (int j = 0; j < terms && window.orthonormalise(j, wanted); ++j)
      for (int k = 0; k < taps.count; ++k)
        taps.weights[k] += wanted[j] * window.column(j)[k] * emphasis[k];
    if (nu == 0) keep_constants(taps);
  });
}

Stencil divided_differences(const Stencil& even, SharedCells cells) {
  return even.reweighed([=](Index i, Taps& taps) {
    if (taps.count == 1) return;
    const double size = std::sqrt(TapRow(taps).squared_norm());
    PowerBasis window(*cells, taps, cells->centre(i), taps.count, alike);
    Powers unused{};
    int terms = 0;
    while (terms < taps.count && window.orthonormalise(terms, unused)) ++terms;
    for (int k = 0; k < taps.count; ++k) taps.weights[k] = size * window.column(terms - 1)[k];
  });
}

}  // namespace besovfit
