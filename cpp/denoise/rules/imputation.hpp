// The first stage of a weighted job: least squares on what each leaf observed.
//
// A leaf's difference from its parent is fitted to the observed samples, with a penalty that
// grows with the degree. Where they say little, the fit falls back on the parent. The later stages
// read it in place of the missing samples, and so meet no edge at a gap.
#pragma once

#include "denoise/rules/leaf_pass.hpp"

namespace besovfit {

LeafKernel imputation_kernel(const Extents& leaf);

}  // namespace besovfit
