// The layers of the engine's patches, by name.
#pragma once

namespace besovfit {

// The samples of a level. Only a weighted job has more than the first: see weights.hpp.
namespace sample_layer {
inline constexpr int value = 0;
inline constexpr int precision = 1;
constexpr int offset(int axis) { return 2 + axis; }
constexpr int count(int axes) { return offset(axes); }
}  // namespace sample_layer

// What `Weights::prepare` makes of them.
namespace prepared_layer {
inline constexpr int value = 0;     // at the cell's centre
inline constexpr int trust = 1;     // the share of its difference from the prediction that is used
inline constexpr int variance = 2;  // of that share
inline constexpr int count = 3;
}  // namespace prepared_layer

// A leaf whose law gives the variance v has v * factor + added.
namespace local_layer {
inline constexpr int factor = 0;  // for the field and the tails
inline constexpr int added = 1;   // for rounding
inline constexpr int count = 2;
}  // namespace local_layer

// The result of a level. It has a derivative if one is wanted, and on level 0 then nothing else.
namespace result_layer {
inline constexpr int estimate = 0;
inline constexpr int derivative = 1;
inline constexpr int count = 2;
}  // namespace result_layer

}  // namespace besovfit
