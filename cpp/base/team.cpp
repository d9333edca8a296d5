#include "base/team.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#if defined(_OPENMP)

#include <omp.h>

namespace besovfit {

#if defined(BESOVFIT_PAUSE_BEFORE_FORK)
// A forked child of libgomp waits for ever on pool threads that it does not have. Closing the
// pool first makes parent and child each start a new one.
[[maybe_unused]] static const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

const bool has_openmp = true;

int available_threads() { return omp_get_max_threads(); }

void run_team(int size, const std::function<void(int)>& work) {
#pragma omp parallel num_threads(size)
  work(omp_get_thread_num());
}

}  // namespace besovfit

#else

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>

namespace besovfit {
namespace {

// It is never destroyed: Windows cannot join threads while it unloads a library.
std::atomic<Eigen::ThreadPool*> shared_pool = nullptr;

#if !defined(_WIN32)
// A forked child has none of the pool's threads, so it starts a pool of its own.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { shared_pool = nullptr; });
#endif

int processors() {
  static const int count = std::max(int(std::thread::hardware_concurrency()), 1);
  return count;
}

Eigen::ThreadPool& pool() {
  if (Eigen::ThreadPool* found = shared_pool) return *found;
  auto made = std::make_unique<Eigen::ThreadPool>(std::max(processors() - 1, 1));
  Eigen::ThreadPool* rival = nullptr;
  return shared_pool.compare_exchange_strong(rival, made.get()) ? *made.release() : *rival;
}

}  // namespace

const bool has_openmp = false;

int available_threads() {
  const char* const stated = std::getenv("OMP_NUM_THREADS");
  const int count = stated ? std::atoi(stated) : 0;
  return count > 0 ? count : processors();
}

void run_team(int size, const std::function<void(int)>& work) {
  Eigen::ThreadPool& helpers = pool();
  Eigen::Barrier finished(size - 1);
  for (int member = 1; member < size; ++member)
    helpers.Schedule([&, member] {
      work(member);
      finished.Notify();
    });
  work(0);
  finished.Wait();
}

}  // namespace besovfit

#endif
