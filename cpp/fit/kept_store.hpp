// Where several threads put the coefficients that they keep, in no set order.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/buffer.hpp"
#include "base/parallel.hpp"

namespace besovfit {

class KeptStore {
 public:
  // Its keys are in order, and no other run's lie between them.
  struct Run {
    std::int64_t* keys;
    double* values;
    Index size;
  };

  explicit KeptStore(int threads) : shelves_(threads) {}

  // An empty run with room for `most` coefficients, to be filled and closed before the next.
  Run open_run(Index most, int thread) {
    std::vector<Page>& pages = shelves_[thread].pages;
    if (pages.empty() || pages.back().used + most > pages.back().capacity) {
      const Index doubled = pages.empty() ? first_page : 2 * pages.back().capacity;
      const Index capacity = std::max(2 * most, std::min(doubled, largest_page));
      pages.push_back({Buffer<std::int64_t>(capacity), Buffer<double>(capacity), 0, capacity});
    }
    const Page& page = pages.back();
    return {page.keys.data() + page.used, page.values.data() + page.used, 0};
  }
  void close_run(const Run& run, int thread) {
    shelves_[thread].pages.back().used += run.size;
    if (run.size > 0) shelves_[thread].runs.push_back(run);
  }

  Index count() const {
    Index count = 0;
    for (const Shelf& shelf : shelves_)
      for (const Page& page : shelf.pages) count += page.used;
    return count;
  }

  // Writes all coefficients, by increasing key.
  void collect(std::int64_t* keys, double* values, Workers& workers) const {
    std::vector<std::pair<std::int64_t, const Run*>> runs;
    for (const Shelf& shelf : shelves_)
      for (const Run& run : shelf.runs) runs.emplace_back(run.keys[0], &run);
    std::sort(runs.begin(), runs.end());
    // From here on the first of each pair is where its run goes.
    Index next = 0;
    for (auto& run : runs) run.first = std::exchange(next, next + run.second->size);
    const Index count = Index(runs.size()), tasks = ceil_div(next, copied_per_task);
    workers.for_each(tasks, [&](Index task, int) {
      for (Index r = task * count / tasks; r < (task + 1) * count / tasks; ++r) {
        const auto& [place, run] = runs[r];
        std::copy_n(run->keys, run->size, keys + place);
        std::copy_n(run->values, run->size, values + place);
      }
    });
  }

 private:
  // In coefficients. Pages double, so that a sparse estimate takes little and a dense one few
  // pages.
  static constexpr Index first_page = 512, largest_page = 1 << 21;
  static constexpr Index copied_per_task = 1 << 16;

  struct Page {
    Buffer<std::int64_t> keys;
    Buffer<double> values;
    Index used = 0, capacity = 0;
  };
  // What one thread has kept, on cache lines that no other writes to.
  struct alignas(64) Shelf {
    std::vector<Page> pages;
    std::vector<Run> runs;
  };

  std::vector<Shelf> shelves_;
};

}  // namespace besovfit
