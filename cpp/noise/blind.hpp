// The blind estimate of the noise in each item of a batch.
//
// An excerpt is cut into leaves on a few levels (leaves.hpp). A law and a field are proposed for
// how their noise varies (variation.hpp). The floor that they share is measured with and without
// those (floor.hpp), and so is that between tones (lines.hpp). A network weighs all that
// (judge.hpp). Where gaps leave too few leaves, runs between them serve (runs.hpp).
#pragma once

#include <cmath>

#include "base/parallel.hpp"
#include "noise/judge.hpp"
#include "noise/noise.hpp"
#include "noise/selection.hpp"

namespace besovfit {

// Fewer samples cannot tell noise from a feature.
inline constexpr Index fewest_for_a_level = 10;

// The fields are those of `Noise`.
struct BlindNoise {
  double sigma = 0, gain = 0, offset = 0, speckle = 0, tails = 0, rounding = 0;
  double flat[2] = {NAN, NAN};  // the least and the largest value, if whole areas are stuck at it
  Magnitudes magnitudes;
  double observed = 0;     // the share of the blocks' samples that are not NaN
  bool is_sparse = false;  // they show too little of the item, which may have more elsewhere
};

// Numbers over an item's axes, in row-major order.
struct Table {
  Extents shape;
  std::vector<double> values;
};

// What only some items have.
struct Structure {
  Index item;
  Table correlation, field;  // either may be empty
};

struct Inquiry {
  Extents shape;  // of an item
  // Each begins with an axis of items: the whole, or else the selections. See Excerpt.
  View whole;
  std::vector<View> gathered;
  Found found;  // of a single sparse item, whose range its result must already hold

  // For the item's leaves, and for runs. Without them, only the range and `observed` are found.
  const Judge *judge = nullptr, *judge_of_runs = nullptr;
  View colour_odds;  // a double for each item: see `judged`
  bool is_mixture = false;
  View brightness{}, chroma{};  // likewise: see Role

  Role role_of(Index item) const {
    return {is_mixture, float(brightness.entry<double>(item)), float(chroma.entry<double>(item))};
  }
};

// Fills a row of BlindNoise.
std::vector<Structure> estimate_noise(const Inquiry& inquiry, const View& results,
                                      Workers& workers);

}  // namespace besovfit
