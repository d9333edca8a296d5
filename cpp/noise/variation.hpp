// A proposal for how the noise's level varies: with the signal first, and with the place for what
// is left. Whether that variation is the noise's or the signal's is judged later.
#pragma once

#include "noise/field.hpp"
#include "noise/floor.hpp"

namespace besovfit {

struct Proposal {
  VarianceLaw law;
  std::vector<float> field;   // as in Field
  double counted_mean = NAN;  // if the law is that of sparse counts, the mean distance from none

  // The law with a share of its variation. `step` is the lattice's, as a gain in the law's units.
  VarianceLaw law_with(double share, double step) const;
};

class Variation {
 public:
  // From the finest leaves, their floor with one level, and the weights of its quiet leaves.
  // Without the samples' lattice, no law is looked for.
  void fit(const Leaves& leaves, const Floor& floor, const Row& quiet, const Extents& cells,
           const Lattice* lattice);

  const VarianceLaw& law() const { return law_; }
  const std::vector<float>& field() const { return field_.levels; }
  bool is_constant() const { return law_.is_constant() && field().empty(); }
  void propose(const Leaves& leaves, Proposal& proposal) const;
  // The law's and the field's factor on the variance, for the leaves of any level.
  void factors(const Leaves& leaves, Row& by_law, Row& by_field) const;

  // For the law and for the field: the spread of its logarithm, and the slopes on that of what it
  // leaves in the probe and in the measure. Noise leaves none, and signal more in the probe. Then
  // the share of the leaves that look like noise, and the scatter that is left over that of noise.
  std::array<float, 8> describe(const Leaves& leaves);

 private:
  void weigh(const Leaves& leaves, const Floor& floor, const Row& quiet);
  void propose_counts(const Leaves& leaves, const Lattice& lattice);
  double take_out_law(const Leaves& leaves);

  VarianceLaw law_;
  bool is_counted_ = false;  // the law is that of sparse counts
  Field field_, field_alone_;
  FieldFitter fitter_;
  LeafLevels levels_, rest_;
  Row probe_, factors_[2], all_;
};

}  // namespace besovfit
