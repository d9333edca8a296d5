// A proposal for how one item's noise varies: with the signal first, and with the place for what
// is left. Whether that variation is the noise's or the signal's is judged later.
#pragma once

#include "noise/field.hpp"
#include "noise/leaves.hpp"

namespace besovfit {

struct Proposal {
  VarianceLaw law;
  std::vector<float> field;   // as in Field
  double counted_mean = NAN;  // if the law is that of sparse counts, the mean distance from none

  bool is_constant() const { return law.is_constant() && field.empty(); }
  // The law with a share of its variation. `step` is the lattice's, as a gain in the law's units.
  VarianceLaw law_with(double share, double step) const;
};

// What the finest leaves of one item say.
struct Testimony {
  LeafLevels levels;
  Row means;
  double mean;  // over the complete ones
  const Tally* tally;
  const LeafGrid* grid;
  const Lattice* lattice;  // without it, no law is looked for
};

class Proposer {
 public:
  // `cells` are those of the field, and `axes` those of a leaf.
  void propose(const Testimony& testimony, const Extents& cells, int axes, Proposal& proposal);

 private:
  double take_out_law(const Testimony& testimony, const VarianceLaw& law);
  void add_field(const Testimony& testimony, const Extents& cells, int axes, Proposal& proposal);

  Field field_, field_alone_;
  FieldFitter fitter_;
  LeafLevels rest_;
};

}  // namespace besovfit
