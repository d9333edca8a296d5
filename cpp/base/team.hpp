// Where threads come from: OpenMP, or in a build without it Eigen's pool. Nothing else knows which.
#pragma once

#include <functional>

namespace besovfit {

extern const bool has_openmp;

// The threads to use by default. That follows OMP_NUM_THREADS, and with OpenMP threadpoolctl too.
int available_threads();

// Calls work(0) on this thread and work(1) to work(size - 1) on others, and waits for them. None
// may throw, or wait for another: they may run in turn, and OpenMP may leave the last ones out. If
// the system has no room for more threads, there is only work(0).
void run_team(int size, const std::function<void(int)>& work);

}  // namespace besovfit
