#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

#include "base/team.hpp"
#include "base/thread_memory.hpp"

namespace besovfit {
namespace {

// Often enough for Ctrl-C to feel immediate, and too seldom for taking the GIL to cost anything.
constexpr std::chrono::milliseconds poll_interval(50);
// A thread claims a quarter of its share of the tasks that are left, up to this many at once.
constexpr Index longest_run = 256;

}  // namespace

Workers::Workers(int threads, std::function<void()> poll)
    : threads_(threads), poll_(std::move(poll)) {
  prepare_thread();
  if (poll_) last_poll_ = std::chrono::steady_clock::now();
}

void Workers::poll_if_due(int thread) {
  if (thread != 0 || !poll_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < poll_interval) return;
  last_poll_ = now;
  poll_();
}

void Workers::for_each(Index count, const std::function<void(Index, int)>& task) {
  const int team = int(std::min<Index>(threads_, count));
  std::atomic<Index> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  // Runs of neighbouring tasks keep threads off each other's pages, and shorten towards the end.
  const auto work = [&](int thread) {
    try {
      for (;;) {
        const Index run = std::clamp<Index>((count - next) / (4 * team), 1, longest_run);
        const Index first = next.fetch_add(run);
        if (first >= count) return;
        for (Index i = first; i < std::min(first + run, count); ++i) {
          if (failed.test()) return;
          task(i, thread);
          poll_if_due(thread);
        }
      }
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  if (team > 1) run_team(team, std::cref(work));
  if (team == 1) work(0);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace besovfit
