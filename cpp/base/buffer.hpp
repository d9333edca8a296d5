// Aligned working memory that grows on demand.
#pragma once

#include <cstdlib>
#include <memory>

#include "base/extents.hpp"

namespace besovfit {

// Zeroed memory with `buffer_slack` spare bytes on either side of the aligned part. The
// farthest reach is that of `Phases::scatter`: 16 leaves of 8 doubles, and a margin of a few more.
inline constexpr Index buffer_slack = 2048;
void* allocate_zeroed(Index bytes, void*& aligned);

// Kernels read and write whole vectors, so they may touch up to `buffer_slack` bytes outside.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) { reserve(size); }

  // The contents are zero if this grew the buffer, and unchanged otherwise.
  T* reserve(Index size) {
    if (size > capacity_ || !memory_) {  // it has no memory once it has been moved from
      memory_.reset();
      memory_.reset(allocate_zeroed(size * sizeof(T), aligned_));
      capacity_ = size;
    }
    return data();
  }
  T* data() const { return static_cast<T*>(aligned_); }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory_;
  void* aligned_ = nullptr;
  Index capacity_ = 0;
};

}  // namespace besovfit
