// The noise's variance, and its dependence on the signal, from the energies of sampled leaves.
#pragma once

#include <vector>

#include "base/extents.hpp"

namespace besovfit {

// Mean squares of bands of each leaf's coefficients. Under noise alone they are independent and
// have one expectation; signal shows in the probe first. Choosing leaves by the probe therefore
// avoids signal without biasing the measure.
struct LeafEnergies {
  std::vector<float> mean, probe, measure;
  std::vector<float> top;    // the finest part of the measure
  std::vector<float> valid;  // 1 or 0; all five are padded to whole vectors with invalid leaves
  float freedom = 0;         // coefficients in the measure

  void resize(Index leaves);
};

struct QuietLevel {
  double measure = 0, probe = 0, top = 0, mean = 0;  // averages over the quiet leaves
  double leaves = 0;                                 // their effective number
};

QuietLevel quiet_level(const LeafEnergies& energies);

// Whether the probe is typically above the measure, and as steady from leaf to leaf as noise. This
// serves where the probe has two coefficients, too few to survive being selected on.
bool probe_is_steadily_loud(const LeafEnergies& energies, double leaves);

// variance = base + max(gain * (mean - offset), 0)
struct VarianceLaw {
  double base = 0, gain = 0, offset = 0;
  double probe_ratio = 1;  // of the quiet leaves' probe to their measure
};

// The gain is zero unless the leaves clearly call for one.
VarianceLaw fit_law(const LeafEnergies& energies, const QuietLevel& level);

}  // namespace besovfit
