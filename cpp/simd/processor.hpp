// What the processor can run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace besovfit {

#if defined(__x86_64__)
namespace detail {

// The processor is asked directly, as __builtin_cpu_supports needs a library that clang-cl does not
// link. Before Clang 19 it also knows only some of the features.
struct Features {
  std::uint32_t eax, ebx, ecx, edx;
};
inline Features features(std::uint32_t leaf) {
  Features found;
  __asm__("cpuid"
          : "=a"(found.eax), "=b"(found.ebx), "=c"(found.ecx), "=d"(found.edx)
          : "a"(leaf), "c"(0));
  return found;
}

// The registers that the operating system saves (XCR0). Without OSXSAVE, asking is a fault.
inline std::uint32_t saved_registers() {
  std::uint32_t low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

template <class... Bits>
bool has(std::uint32_t word, Bits... bits) {
  return ((word >> bits & 1) && ...);
}

// The levels are those of the x86-64 psABI, and the bits those of CPUID in Intel's manual.
inline bool has_level_3() {
  if (features(0).eax < 7) return false;
  // SSE3, SSSE3, FMA, CMPXCHG16B, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX and F16C.
  return has(features(1).ecx, 0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29) &&
         has(features(7).ebx, 3, 5, 8) &&        // BMI1, AVX2 and BMI2
         has(features(0x80000001).ecx, 0, 5) &&  // LAHF and LZCNT
         has(saved_registers(), 1, 2);           // XMM and YMM
}
inline bool has_level_4() {
  return has_level_3() && has(features(7).ebx, 16, 17, 28, 30, 31) &&  // F, DQ, CD, BW and VL
         has(saved_registers(), 5, 6, 7);                              // the masks and ZMM
}

}  // namespace detail
#endif

// The instruction sets of CMakeLists.txt that this processor has, widest first.
inline std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
#if defined(__x86_64__)
  if (detail::has_level_4()) names.push_back("avx512");
  if (detail::has_level_3()) names.push_back("avx2");
#endif
  names.push_back("baseline");
  return names;
}

}  // namespace besovfit
