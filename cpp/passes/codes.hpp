// Telling codes and counters from measurements, in a table's column of whole numbers.
//
// Noise leaves marks that codes lack: a measurement moves to nearby values, or scatters about a
// middle and thins out to either side.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace besovfit {

// "constant", "counter" or "codes", or nothing if it may be a measurement. NaN is a gap.
std::optional<std::string_view> kind_of_column(std::span<const double> values);

}  // namespace besovfit
