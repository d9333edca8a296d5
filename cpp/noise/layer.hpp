// A matrix that several short vectors are multiplied by, with its outputs in the lanes.
//
// Every output adds its terms in one order, so a product does not depend on the other vectors, as
// it does in a library's.
#pragma once

#include <vector>

#include "base/extents.hpp"

namespace besovfit {

class Layer {
 public:
  Layer() = default;
  // weight(input, output), where the input after the last stands for the bias.
  template <class Weight>
  Layer(Index inputs, Index outputs, Weight weight)
      : inputs_(inputs), outputs_(outputs), weights_((inputs + 1) * pitch()) {
    for (Index i = 0; i <= inputs; ++i)
      for (Index o = 0; o < outputs; ++o) weights_[i * pitch() + o] = weight(i, o);
  }

  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }
  // The outputs with zeros after them, as far as a whole vector of any instruction set.
  Index pitch() const { return round_up(outputs_, 16); }

  // Of `count` vectors that lie `step` apart. The results lie `pitch()` apart, and are at least
  // `least`, so 0 makes a rectifier.
  void multiply(const float* vectors, Index step, Index count, float least, float* results) const;

 private:
  Index inputs_ = 0, outputs_ = 0;
  std::vector<float> weights_;
};

}  // namespace besovfit
