// How the leaves' noise varies under each item's proposal, and how well that describes them.
#pragma once

#include "noise/floor.hpp"
#include "noise/proposal.hpp"

namespace besovfit {

template <class N>
class Variation {
 public:
  using Row = RowOf<N>;
  using Proposals = std::array<Proposal, items_in<N>>;

  // From the finest leaves, their floor with one level, and the weights of its quiet leaves. An
  // item whose samples have no lattice given gets no law.
  void fit(const Leaves<N>& leaves, const Floor<N>& floor, const Row& quiet, const Extents& cells,
           const std::array<const Lattice*, items_in<N>>& lattices);

  const Proposals& proposals() const { return proposals_; }
  bool is_constant() const { return std::ranges::all_of(proposals_, &Proposal::is_constant); }
  // The law's and the field's factor on the variance, for the leaves of any level.
  void factors(const Leaves<N>& leaves, Row& by_law, Row& by_field) const;

  // For the law and for the field: the spread of its logarithm, and the slopes on that of what it
  // leaves in the probe and in the measure. Noise leaves none, and signal more in the probe. Then
  // the share of the leaves that look like noise, and the scatter that is left over that of noise.
  std::array<N, 8> describe(const Leaves<N>& leaves);

 private:
  void weigh(const Leaves<N>& leaves, const Floor<N>& floor, const Row& quiet);
  void doubt_lone_leaves(const Leaves<N>& leaves);

  Proposals proposals_;
  Proposer proposer_;
  Testimony testimony_;
  Row level_, weight_;  // as in LeafLevels
  Row probe_, beside_, factors_[2], all_;
};

}  // namespace besovfit
