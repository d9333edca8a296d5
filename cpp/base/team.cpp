#include "base/team.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <latch>
#include <thread>
#include <vector>

#include "base/thread_memory.hpp"

namespace besovfit {
namespace {

// Both libraries end the process if they cannot start a thread, as near a cap on memory or on
// processes. So that many are tried first, beside some memory for what a new thread needs.
bool can_start(int count) {
  constexpr std::size_t room_for_each = 1 << 20;
  std::latch all_started(1);
  std::vector<std::thread> threads;
  bool can = true;
  try {
    const std::unique_ptr<volatile char[]> room(new char[count * room_for_each]);
    room[0] = 0;
    threads.reserve(count);
    while (int(threads.size()) < count) threads.emplace_back([&] { all_started.wait(); });
  } catch (const std::exception&) {
    can = false;
  }
  all_started.count_down();
  for (std::thread& thread : threads) thread.join();
  return can;
}

}  // namespace
}  // namespace besovfit

#if defined(_OPENMP)

#include <omp.h>

namespace besovfit {

// OpenMP keeps the threads of each caller's last team.
static thread_local int last_team = 1;

#if defined(BESOVFIT_PAUSE_BEFORE_FORK)
// A forked child of libgomp waits for ever on pool threads that it does not have. Closing the
// pool first makes parent and child each start a new one.
[[maybe_unused]] static const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft), last_team = 1; }, nullptr, nullptr);
#endif

const bool has_openmp = true;

int available_threads() { return omp_get_max_threads(); }

void run_team(int size, const std::function<void(int)>& work) {
  if (size > last_team) {
    if (!can_start(size - last_team)) return work(0);
#pragma omp parallel num_threads(size)
    prepare_thread();
  }
  last_team = size;
#pragma omp parallel num_threads(size)
  work(omp_get_thread_num());
}

}  // namespace besovfit

#else

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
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

// Null if it cannot be started.
Eigen::ThreadPool* pool() {
  if (Eigen::ThreadPool* found = shared_pool) return found;
  const int size = std::max(processors() - 1, 1);
  if (!can_start(size)) return nullptr;
  auto made = std::make_unique<Eigen::ThreadPool>(size);
  // Each thread waits for the others, so all of them take one of these tasks.
  const auto prepared = std::make_shared<std::latch>(size);
  for (int k = 0; k < size; ++k)
    made->Schedule([prepared] { prepare_thread(), prepared->arrive_and_wait(); });
  prepared->wait();
  Eigen::ThreadPool* rival = nullptr;
  return shared_pool.compare_exchange_strong(rival, made.get()) ? made.release() : rival;
}

}  // namespace

const bool has_openmp = false;

int available_threads() {
  const char* const stated = std::getenv("OMP_NUM_THREADS");
  const int count = stated ? std::atoi(stated) : 0;
  return count > 0 ? count : processors();
}

void run_team(int size, const std::function<void(int)>& work) {
  Eigen::ThreadPool* const helpers = pool();
  if (!helpers) return work(0);
  Eigen::Barrier finished(size - 1);
  for (int member = 1; member < size; ++member) {
    try {
      helpers->Schedule([&, member] {
        work(member);
        finished.Notify();
      });
    } catch (const std::bad_alloc&) {  // the others take its share
      finished.Notify();
    }
  }
  work(0);
  finished.Wait();
}

}  // namespace besovfit

#endif
