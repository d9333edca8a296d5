#include "scattered/extremes.hpp"

#include <cmath>

namespace besovfit::scattered {
namespace {

constexpr Index stretch = 512, stretches_of_a_task = 64;

void add(Extremes& found, double value, Index count) {
  if (std::isnan(value)) return void(++found.gaps);
  const auto place = std::ranges::lower_bound(found.values, value);
  if (place != found.values.end() && *place == value) return;
  found.values.insert(place, value);
  if (std::ssize(found.values) > 2 * count) found.values.erase(found.values.begin() + count);
}

}  // namespace

Extremes extremes(const View& column, Index count, Workers& workers) {
  const Tiling tasks(Box::whole(column.shape), Extents(1, stretch * stretches_of_a_task));
  std::vector<Extremes> parts(workers.threads());
  workers.for_each(tasks.count(), [&](Index task, int thread) {
    Extremes& found = parts[thread];
    const Tiling stretches(tasks[task], Extents(1, stretch));
    for (Index s = 0; s < stretches.count(); ++s) {
      double values[stretch];
      const Box box = stretches[s];
      convert(column.window(box), View::of(values, box.size));
      const bool is_full = std::ssize(found.values) == 2 * count;
      const double low = is_full ? found.values[count - 1] : INFINITY,
                   high = is_full ? found.values[count] : -INFINITY;
      for (Index i = 0; i < box.size[0]; ++i)
        if (!(values[i] >= low && values[i] <= high)) add(found, values[i], count);
    }
  });
  Extremes all;
  for (const Extremes& part : parts) {
    all.gaps += part.gaps;
    for (const double value : part.values) add(all, value, count);
  }
  return all;
}

}  // namespace besovfit::scattered
