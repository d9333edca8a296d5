#include "sharing/stack.hpp"

#include <thread>

#include "sharing/factors.hpp"

namespace besovfit {
namespace {

// The patches that are under way hold at most a third of the block's samples, or this many.
constexpr Index samples_under_way = 1 << 23;

// The patches that meet a box, in the order in which they are blended: by the parities of their
// places, so that patches which follow each other do not overlap.
class Blending {
 public:
  Blending(const StackPlan& plan, const Box& box) : plan_(plan), places_(box) {
    for (int a = 0; a < box.rank(); ++a) {
      const std::vector<Index>& starts = plan.starts[a];
      const auto begun = [&](Index i) {
        return std::ranges::upper_bound(starts, i) - starts.begin();
      };
      const Index first = a < 2 ? begun(box.begin[a]) - 1 : begun(box.begin[a] - plan.patch[a]);
      places_.set(a, {first, begun(box.end(a) - 1)});
    }
    for (Index i = 0; i < places_.size.product(); ++i) order_.push_back(i);
    std::ranges::stable_sort(order_, {}, [&](Index i) { return parities(place(i)); });
  }

  const std::vector<Index>& order() const { return order_; }

  Box patch(Index i) const {
    Box box{place(i), plan_.patch};
    for (int a = 0; a < box.rank(); ++a) box.begin[a] = plan_.starts[a][box.begin[a]];
    return box;
  }
  // Without the channels and items that the next patch has too.
  Box owned(Index i) const {
    Box box = patch(i);
    for (int a = 0; a < 2; ++a)
      if (const size_t next = place(i)[a] + 1; next < plan_.starts[a].size())
        box.set(a, {box.begin[a], plan_.starts[a][next]});
    return box;
  }

  // The patches that overlap this one and go before it.
  std::vector<Index> earlier(Index i) const {
    const Extents own = place(i);
    std::vector<Index> found;
    for_each_index(Extents(own.rank(), 3).with(0, 1).with(1, 1), [&](const Extents& step) {
      Extents other = own;
      for (int a = 2; a < own.rank(); ++a) other[a] += step[a] - 1;
      if (!places_.contains(other) || parities(other) >= parities(own)) return;
      for (int a = 0; a < own.rank(); ++a) other[a] -= places_.begin[a];
      found.push_back(other.dot(places_.size.strides()));
    });
    return found;
  }

  // At each position of a patch, its window over the sum of that and those of the earlier ones.
  FloatColumn shares(Index i, const std::vector<Index>& earlier) const {
    const FloatColumn own = window(i, i);
    FloatColumn sum = own;
    for (const Index other : earlier) sum += window(other, i);
    return own / sum;
  }

 private:
  Extents place(Index i) const {
    Extents place = places_.size.unravel(i);
    for (int a = 0; a < place.rank(); ++a) place[a] += places_.begin[a];
    return place;
  }
  static Index parities(const Extents& place) {
    Index bits = 0;
    for (int a = 2; a < place.rank(); ++a) bits = 2 * bits + place[a] % 2;
    return bits;
  }
  // That of one patch over the positions of another. It rises evenly from each border, so that
  // across an overlap the one estimate fades into the other.
  FloatColumn window(Index of, Index over) const {
    const Box box = patch(of), onto = patch(over);
    FloatColumn product = FloatColumn::Ones(1);
    for (int a = 2; a < box.rank(); ++a) {
      const float size = float(box.size[a]), first = float(onto.begin[a] - box.begin[a]) + 0.5f;
      const auto inside = FloatColumn::LinSpaced(box.size[a], first, first + size - 1);
      const Eigen::VectorXf ramp = inside.min(size - inside).max(0.0f);
      product = Floats(ramp * product.matrix().transpose()).reshaped();
    }
    return product;
  }

  const StackPlan& plan_;
  Box places_;
  std::vector<Index> order_;
};

template <class T>
void run(const StackPlan& plan, const StackBlock& block, const std::vector<View>& results,
         const Box& box, Workers& workers, std::atomic<Index>& finished) {
  const Stack stack(plan, block);
  const Blending blending(plan, box);
  const Index count = Index(blending.order().size()), parts = Index(results.size());
  const Index room = std::max(samples_under_way, block.samples[0].shape.product() / 3);
  const Index team = std::clamp<Index>(room / plan.patch.product() / parts, 1, workers.threads());
  std::vector<std::atomic<bool>> is_stored(count);
  std::atomic<Index> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&](int thread) {
    StackPatch patch(stack);
    for (Index turn; !failed && (turn = next++) < count;) {
      const Index i = blending.order()[turn];
      patch.load<T>(blending.patch(i).begin);
      const Factors factors = low_rank(stack, patch);
      patch.keep_remainder(factors);
      // Those that it waits for were taken before it, so some thread is at work on them.
      const std::vector<Index> earlier = blending.earlier(i);
      for (const Index other : earlier)
        while (!is_stored[other] && !failed) std::this_thread::yield();
      if (failed) return;
      patch.store<T>(factors, blending.shares(i, earlier), results, box, blending.owned(i));
      is_stored[i] = true;
      finished += parts * box.size.product() / count;
      workers.poll_if_due(thread);
    }
  };
  workers.for_each(std::min(team, count), [&](Index, int thread) {
    try {
      work(thread);
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

}  // namespace

void denoise_stack(const StackPlan& plan, const StackBlock& block, const std::vector<View>& results,
                   const Box& box, Workers& workers, std::atomic<Index>& finished) {
  (results[0].type == Scalar::f32 ? run<float> : run<double>)(plan, block, results, box, workers,
                                                              finished);
}

}  // namespace besovfit
