// The one parallel loop.
#pragma once

#include <chrono>
#include <functional>

#include "base/extents.hpp"

namespace besovfit {

class Workers {
 public:
  // `poll` runs on the calling thread some twenty times a second, and may throw to cancel.
  Workers() = default;
  explicit Workers(int threads, std::function<void()> poll = {});

  int threads() const { return threads_; }

  // Calls task(i, thread) for 0 <= i < count, in no set order, with thread < threads().
  // The first exception stops the loop and is thrown again here.
  void for_each(Index count, const std::function<void(Index, int)>& task);

  // For long tasks and serial loops: polls if it is time to and `thread` is the calling one.
  void poll_if_due(int thread = 0);

 private:
  int threads_ = 1;
  std::function<void()> poll_;
  std::chrono::steady_clock::time_point last_poll_;
};

}  // namespace besovfit
