#include "denoise/plan/stencil.hpp"

#include <cstdint>

namespace besovfit {

Stencil::Stencil(Index outputs, Index border, int up, int down,
                 const std::function<Taps(Index)>& taps)
    : outputs_(outputs), regular_{border, outputs - border}, up_(up), down_(down) {
  if (outputs < 2 * border + up) regular_ = {outputs, outputs};
  for (Index i = 0; i < std::min(outputs, regular_.low + up); ++i) rows_.push_back(taps(i));
  for (Index i = regular_.high; i < outputs; ++i) rows_.push_back(taps(i));
  whole_ = reach({0, outputs});
}

Range Stencil::reach(Range outputs) const {
  if (is_identity()) return outputs;
  if (outputs.low == 0 && outputs.high == outputs_ && whole_.high > 0) return whole_;
  Range inputs{PTRDIFF_MAX, 0};
  for (Index i = outputs.low; i < outputs.high; ++i) {
    const auto [taps, start] = row(i);
    inputs = {std::min(inputs.low, start), std::max(inputs.high, start + taps.count)};
    if (i >= regular_.low) i = std::max(i, std::min(outputs.high, regular_.high) - 2);
  }
  return inputs;
}

Box reach(const Separable& stencils, Box box) {
  for (int a = 0; a < int(stencils.size()); ++a) box.set(a, stencils[a].reach(box[a]));
  return box;
}

}  // namespace besovfit
