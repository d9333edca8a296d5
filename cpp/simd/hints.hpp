// Hints to the compiler and the processor. They are the same for every instruction set.
#pragma once

#define BESOVFIT_INLINE inline __attribute__((always_inline))
#define BESOVFIT_INLINE_LAMBDA __attribute__((always_inline))
#define BESOVFIT_UNROLL _Pragma("GCC unroll 64")
#define BESOVFIT_NO_UNROLL _Pragma("GCC unroll 1")

namespace besovfit {

// Fetches memory that is about to be read into the first-level cache.
BESOVFIT_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }

// These fetch memory that is needed a plane later, and only as far as the second-level cache.
BESOVFIT_INLINE void prefetch_to_read(const void* address) { __builtin_prefetch(address, 0, 2); }
BESOVFIT_INLINE void prefetch_to_write(const void* address) { __builtin_prefetch(address, 1, 2); }

}  // namespace besovfit
