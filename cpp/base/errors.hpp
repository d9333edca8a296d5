// What the core may find wrong with data that passed the Python package's checks.
#pragma once

#include <stdexcept>

namespace besovfit {

// A denoising job that is not weighted throws it for gaps and wild samples too, and is then run
// again with weights.
struct NotFinite : std::runtime_error {
  NotFinite() : std::runtime_error("the data are not all finite") {}
};

}  // namespace besovfit
