#include "base/parallel.hpp"

#include <atomic>
#include <exception>

#if defined(_OPENMP)
#include <omp.h>
#endif
#if defined(BESOVFIT_PAUSE_BEFORE_FORK)
#include <pthread.h>
#endif

namespace besovfit {
namespace {

// Often enough for Ctrl-C to feel immediate, and too seldom for taking the GIL to cost anything.
constexpr std::chrono::milliseconds poll_interval(50);
// A thread claims a quarter of its share of the tasks that are left, up to this many at once.
constexpr Index longest_run = 256;

}  // namespace

#if defined(BESOVFIT_PAUSE_BEFORE_FORK)
// A forked child of libgomp waits for ever on pool threads that it does not have. Closing the
// pool first makes parent and child each start a new one.
[[maybe_unused]] static const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

int available_threads() {
#if defined(_OPENMP)
  return omp_get_max_threads();
#else
  return 1;
#endif
}

Workers::Workers(int threads, std::function<void()> poll)
    : threads_(threads), poll_(std::move(poll)) {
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
#if defined(_OPENMP)
  if (team > 1) {
#pragma omp parallel num_threads(team)
    work(omp_get_thread_num());
  }
#endif
  if (next < count && !failure) work(0);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace besovfit
