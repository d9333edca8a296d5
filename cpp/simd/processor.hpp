// What the processor can run.
#pragma once

#include <string>
#include <vector>

namespace besovfit {

// The instruction sets of CMakeLists.txt that this processor has, widest first.
inline std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
#if defined(__x86_64__)
#if !defined(__clang__) || __clang_major__ >= 19
  const bool has_v3 = __builtin_cpu_supports("x86-64-v3");
  const bool has_v4 = __builtin_cpu_supports("x86-64-v4");
#else
  // Older Clang cannot ask for a level, nor for LZCNT, MOVBE or F16C, which came before BMI2.
  const bool has_v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_v4 = has_v3 && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
#endif
  if (has_v4) names.push_back("avx512");
  if (has_v3) names.push_back("avx2");
#endif
  names.push_back("baseline");
  return names;
}

}  // namespace besovfit
