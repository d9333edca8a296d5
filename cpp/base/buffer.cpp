#include "base/buffer.hpp"

#include <cstdint>
#include <new>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace besovfit {

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] Index bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr Index page = 4096, huge_page = 2 << 20;
  if (bytes < huge_page) return;
  const Index skip = -reinterpret_cast<std::uintptr_t>(memory) % page;
  madvise(static_cast<char*>(memory) + skip, bytes - skip, MADV_HUGEPAGE);
#endif
}

void* allocate_zeroed(Index bytes, void*& aligned) {
  constexpr Index cache_line = 64;
  void* memory = std::calloc(bytes + 2 * buffer_slack + cache_line, 1);
  if (!memory) throw std::bad_alloc();
  prefer_huge_pages(memory, bytes);
  const Index skip = -reinterpret_cast<std::uintptr_t>(memory) % cache_line;
  aligned = static_cast<char*>(memory) + skip + buffer_slack;
  return memory;
}

}  // namespace besovfit
