#include "base/thread_memory.hpp"

#include <exception>
#include <vector>

namespace besovfit {
namespace {

thread_local std::vector<std::shared_ptr<void>> kept;

}  // namespace

void prepare_thread() {
  // The runtime's record of exceptions is thread-local too, and is needed to throw std::bad_alloc.
  [[maybe_unused]] const volatile std::size_t touched = kept.size() + std::uncaught_exceptions();
}

void detail::keep_until_thread_ends(std::shared_ptr<void> object) {
  kept.push_back(std::move(object));
}

}  // namespace besovfit
