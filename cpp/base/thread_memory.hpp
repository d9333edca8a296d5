// Working memory that a thread keeps from call to call.
//
// The first use of a thread_local object asks the C library for memory, which ends the process if
// there is none. So there is only one, which `prepare_thread` touches while memory is known to be
// there, and the rest hang from it and may throw std::bad_alloc.
#pragma once

#include <memory>

namespace besovfit {

// Every thread calls it before it works. After the first time it costs nothing.
void prepare_thread();

namespace detail {
void keep_until_thread_ends(std::shared_ptr<void> object);
}

// This thread's T for the place that the tag stands for, such as an empty lambda.
template <class T, class Tag>
T& of_this_thread(Tag) {
  thread_local T* pointer = nullptr;  // which needs no destructor
  if (!pointer) {
    const auto made = std::make_shared<T>();
    detail::keep_until_thread_ends(made);
    pointer = made.get();
  }
  return *pointer;
}

}  // namespace besovfit
