#include "base/buffer.hpp"

#include <cstdint>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace besovfit {

void* allocate_zeroed(Index bytes, void*& aligned) {
  // Large buffers ask for huge pages, as NumPy's arrays do: faulting in small pages costs several
  // times as much as filling them.
  constexpr Index cache_line = 64, huge_page = 2 << 20;
  bytes += 2 * buffer_slack;
  const Index alignment = bytes >= huge_page ? huge_page : cache_line;
  void* memory = std::calloc(bytes + alignment, 1);
  if (!memory) throw std::bad_alloc();
  char* const start =
      static_cast<char*>(memory) + -reinterpret_cast<std::uintptr_t>(memory) % alignment;
#if defined(MADV_HUGEPAGE)
  if (alignment == huge_page) madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
  aligned = start + buffer_slack;
  return memory;
}

}  // namespace besovfit
