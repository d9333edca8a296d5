#include "noise/layer.hpp"

#include "base/thread_memory.hpp"
#include "simd/fused.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;

struct Product {
  const float *weights, *bias, *vectors;
  Index step, pitch;
  const int *first_used, *last_used;  // the inputs that are not zero in every vector
  float least;
  float* results;
};

template <int Count, int Wide>
void multiply_strip(const Product& p, Index first) {
  V sums[Count][Wide];
  for (int k = 0; k < Count; ++k)
    for (int w = 0; w < Wide; ++w) sums[k][w] = load(p.bias + first + w * width);
  for (const int* input = p.first_used; input < p.last_used; ++input) {
    const float* const row = p.weights + *input * p.pitch + first;
    BESOVFIT_UNROLL
    for (int k = 0; k < Count; ++k) {
      const V value = broadcast(p.vectors[k * p.step + *input]);
      BESOVFIT_UNROLL
      for (int w = 0; w < Wide; ++w)
        sums[k][w] = multiply_add(value, load(row + w * width), sums[k][w]);
    }
  }
  for (int k = 0; k < Count; ++k)
    for (int w = 0; w < Wide; ++w)
      store(p.results + k * p.pitch + first + w * width, larger(broadcast(p.least), sums[k][w]));
}

// Twelve sums, their weights and an input fill AVX2's registers.
template <int Count>
void multiply_some(const Product& p) {
  constexpr int wide = Count > 2 ? 3 : 6;
  for (Index first = 0; first < p.pitch; first += wide * width) {
    dispatch<1, 2, 3, 4, 5, 6>(int(std::min<Index>(wide, (p.pitch - first) / width)), [&](auto n) {
      if constexpr (n() <= wide) multiply_strip<Count, n()>(p, first);
    });
  }
}

}  // namespace

// A short item has no coarse levels, and rectifiers close, so many inputs are zero.
void Layer::multiply(const float* vectors, Index step, Index count, float least,
                     float* results) const {
  auto& used = of_this_thread<std::vector<int>>([] {});
  used.resize(std::max<std::size_t>(used.size(), inputs_ + 1));
  for (Index first = 0; first < count;) {
    const int some = count - first >= 4 ? 4 : count - first >= 2 ? 2 : 1;
    const float* const own = vectors + first * step;
    int* last = used.data();
    for (Index i = 0; i < inputs_; i += width) {
      V sizes{};
      for (int k = 0; k < some; ++k) {
        const V value = load_between<V>(own + k * step + i, 0, inputs_ - i);
        sizes = larger(sizes, larger(value, -value));
      }
      const unsigned bits = exceeds(sizes, V{});
      for (int lane = 0; lane < width; ++lane) *last = int(i) + lane, last += bits >> lane & 1;
    }
    const Product product{
        weights_.data(), &weights_[inputs_ * pitch()], own, step, pitch(), used.data(), last,
        least,           results + first * pitch()};
    dispatch<1, 2, 4>(some, [&](auto n) { multiply_some<n()>(product); });
    first += some;
  }
}

}  // namespace besovfit
