#include "denoise/plan/stencil.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace besovfit {
namespace {

// Weights of their own are worked out once for an axis of up to this many outputs, since many
// rows or items may use them. A longer axis has few of those, and the table would dwarf them.
constexpr Index longest_table = 1 << 18;
constexpr Index table_page = 1 << 10;  // outputs that are worked out together, when first needed

}  // namespace

struct Stencil::Uneven {
  struct Page {
    std::once_flag made;
    std::atomic<bool> is_ready = false;  // which is quicker to ask
    int pitch = 0;
    std::vector<double> weights;
  };
  Reweigh reweigh;
  std::vector<Page> pages;
};

Stencil::Stencil(Index outputs, Index border, int up, int down,
                 const std::function<Taps(Index)>& taps)
    : outputs_(outputs), regular_{border, outputs - border}, up_(up), down_(down) {
  if (outputs < 2 * border + up) regular_ = {outputs, outputs};
  for (Index i = 0; i < std::min(outputs, regular_.low + up); ++i) rows_.push_back(taps(i));
  for (Index i = regular_.high; i < outputs; ++i) rows_.push_back(taps(i));
  whole_ = reach({0, outputs});
}

Stencil Stencil::reweighed(Reweigh reweigh) const {
  Stencil result = *this;
  const Index pages = outputs_ <= longest_table ? ceil_div(outputs_, table_page) : 0;
  result.uneven_ =
      std::make_shared<Uneven>(Uneven{std::move(reweigh), std::vector<Uneven::Page>(pages)});
  return result;
}

void Stencil::work_out(Index first, double* weights, Index pitch) const {
  Batch wanted{.outputs = {}, .rows = {}, .weights = weights, .pitch = pitch};
  for (int k = 0; k < batch; ++k)
    wanted.rows[k] = even_row(wanted.outputs[k] = std::min(first + k, outputs_ - 1));
  uneven_->reweigh(wanted);
}

TapRow Stencil::uneven_row(Index i, Spare& spare) const {
  TapRow row = even_row(i);
  if (uneven_->pages.empty()) {
    const Index first = i - i % batch;
    if (std::exchange(spare.first, first) != first) work_out(first, spare.weights, Taps::capacity);
    row.weights = spare.weights + (i - first) * Taps::capacity;
    return row;
  }
  Uneven::Page& page = uneven_->pages[i / table_page];
  const Index first = i - i % table_page, last = std::min(first + table_page, outputs_);
  const auto make = [&] {
    for (Index k = first; k < last; ++k) page.pitch = std::max(page.pitch, even_row(k).count);
    page.weights.resize(round_up(last - first, batch) * page.pitch);
    for (Index k = first; k < last; k += batch)
      work_out(k, &page.weights[(k - first) * page.pitch], page.pitch);
    page.is_ready = true;
  };
  if (!page.is_ready) std::call_once(page.made, make);
  row.weights = &page.weights[(i - first) * page.pitch];
  return row;
}

double Stencil::magnification(Index i, Spare& spare) const {
  const double even = even_row(i).squared_norm();
  return even > 0 ? row(i, spare).squared_norm() / even : 1;
}

Range Stencil::reach(Range outputs) const {
  if (is_identity()) return outputs;
  if (outputs.low == 0 && outputs.high == outputs_ && whole_.high > 0) return whole_;
  Range inputs{PTRDIFF_MAX, 0};
  for (Index i = outputs.low; i < outputs.high; ++i) {
    const TapRow row = even_row(i);
    inputs = {std::min(inputs.low, row.start), std::max(inputs.high, row.start + row.count)};
    if (i >= regular_.low) i = std::max(i, std::min(outputs.high, regular_.high) - 2);
  }
  return inputs;
}

Box reach(const Separable& stencils, Box box) {
  for (int a = 0; a < int(stencils.size()); ++a) box.set(a, stencils[a].reach(box[a]));
  return box;
}

}  // namespace besovfit
