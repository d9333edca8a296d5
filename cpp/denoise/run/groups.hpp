// Which items of a batch go through the engine side by side, in the vector lanes.
//
// An item gets the very result that it has alone, whatever its neighbours in the lanes are. It only
// has to be of their kind.
#pragma once

#include <span>

#include "denoise/run/job.hpp"

namespace besovfit {

struct ItemKind {
  bool is_empty;      // of observed samples
  bool is_weighted;   // it has gaps, wild samples or a profile
  bool is_noiseless;  // which only a weighted job must know
  bool is_coloured;
  bool is_uneven;  // its variance is not one number. That would only slow the others down

  auto operator<=>(const ItemKind&) const = default;
};

bool is_white(const Noise& noise, Index item);
bool has_field(const Noise& noise, Index item);
// Some successive items of an array of a batch, with a last axis for them if there are several.
Window item_window(const View& view, Range items);

// The kind of each of some items. `spare` is working memory.
template <class T>
std::vector<ItemKind> kinds_of(const Plan& plan, const Batch& batch, Range items, Patch<T>& spare);

// A job on some items of one kind. Under coloured noise they fill whole vectors, or there is one.
void set_up(Job& job, const Batch& batch, std::span<const Index> items);

}  // namespace besovfit
