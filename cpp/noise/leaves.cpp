#include "noise/leaves.hpp"

#include "basis/leaf_transform.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;

Bands make_bands(int axes) {
  const Extents sides(axes, leaf_side(axes));
  Bands bands{};
  bands.axes = axes, bands.terms = int(sides.product()), bands.count = axes == 1 ? 7 : 16;
  bands.levels = axes == 1 ? 3 : 2, bands.factor = axes < 3 ? 4 : 2;
  std::array<float, most_bands> degrees{};
  for (int j = 1; j < bands.terms; ++j) {
    const Extents term = sides.unravel(j);
    int pairs = 0, odd = 0;  // degrees go in pairs along each axis
    for (int a = 0; a < axes; ++a)
      pairs = int(pairs * sides[a] / 2 + term[a] / 2), odd += term[a] % 2;
    const int band = bands.of_term[j] = axes == 1 ? j - 1 : axes == 2 ? pairs : 2 * pairs + odd / 2;
    ++bands.sizes[band];
    bands.inverse_norms[j] = 1;
    for (const Index degree : term) bands.parity[j] = int(2 * bands.parity[j] + degree % 2);
    for (const Index degree : term)
      degrees[band] += float(degree),
          bands.inverse_norms[j] *= float(leaf_inverse_norm(int(sides[0]), int(degree)));
  }
  for (int b = 1; b < bands.count; ++b) {
    const bool is_fine = 2 * degrees[b] > bands.sizes[b] * float(axes * (sides[0] - 1));
    (is_fine ? bands.in_measure : bands.in_probe)[b] = bands.sizes[b];
    (is_fine ? bands.measure_size : bands.probe_size) += bands.sizes[b];
  }
  for (int b = 1; b < bands.count; ++b)
    bands.in_probe[b] /= bands.probe_size, bands.in_measure[b] /= bands.measure_size;
  return bands;
}

// Loads a vector of leaves less their first samples, which it returns. Bends are taken before
// the rounding to single precision.
template <int Side, class T, std::size_t Items>
BESOVFIT_INLINE WideLanes<T> load_leaves(const std::array<LeafSource<T>, Items>& sources,
                                         Index first, const WideLanes<T>& scale, V* v) {
  const LeafGrid& grid = *sources[0].grid;
  const T* corners[width];
  for (std::size_t i = 0; i < width; ++i) {
    const auto& [sheet, own, _] = sources[i % Items];
    corners[i] =
        sheet + own->origins[std::min((first + Index(i)) / Index(Items), own->count() - 1)];
  }
  WideLanes<T> anchor{};
  for (std::size_t r = 0; r < grid.rows.size(); ++r) {
    WideLanes<T> wide[Side];
    for (Index i = 0; i < width; ++i)
      std::memcpy(reinterpret_cast<T*>(wide) + i * Side, corners[i] + grid.rows[r],
                  Side * sizeof(T));
    deinterleave<Side>(wide);
    if (r == 0) anchor = wide[0];
    for (int q = 0; q < Side; ++q) *v++ = converted<V>((wide[q] - anchor) * scale);
  }
  return anchor;
}

struct Bends {
  V size{}, square{}, cube{}, least_square = broadcast(INFINITY);
};

// The moments of second differences, in groups of 6 or 8.
template <int Side, int Terms>
BESOVFIT_INLINE Bends second_differences(const V* v) {
  constexpr int group = Side == 8 ? 8 : 16;
  constexpr float per_group = float(Side) / (group * (Side - 2)),
                  per_leaf = per_group * group / Terms;
  Bends all;
  for (int first = 0; first < Terms; first += group) {
    V squares{};
    BESOVFIT_UNROLL
    for (int j = 0; j < group; ++j) {
      if (j % Side == 0 || j % Side == Side - 1) continue;
      const V bend = 2 * v[first + j] - v[first + j - 1] - v[first + j + 1], square = bend * bend;
      all.size += larger(bend, -bend), squares += square, all.cube += square * bend;
    }
    all.square += squares, all.least_square = smaller(squares, all.least_square);
  }
  return {all.size * per_leaf, all.square * per_leaf, all.cube * per_leaf,
          all.least_square * per_group};
}

// The sums over the leaves from which Leaves::weakest and Leaves::unpredicted come.
template <int Terms, class N>
class TermSums {
 public:
  BESOVFIT_INLINE void add(const V* v, const Bands& bands, V valid, V floor, V energy) {
    count_ += valid;
    if constexpr (Terms == 8) {
      const V weight = valid / energy;
      for (int j = 1, at = 0; j < Terms; ++j)
        for (int k = 1; k <= j; ++k) sums_[at++] += v[j] * weight * v[k];
    } else {
      // The bits of a float are its logarithm, near enough.
      for (int j = 1; j < Terms; ++j) {
        const V square = v[j] * bands.inverse_norms[j] * v[j] + floor;
        sums_[j] += valid * converted<V>((decltype(V{} < V{}))square - (127 << 23));
      }
    }
  }

  void finish(Leaves<N>& leaves) const {
    leaves.weakest = leaves.unpredicted = {}, leaves.by_parity = {};
    if constexpr (Terms == 8) {
      predict(leaves.unpredicted);
    } else if (const float count = lane_sum(count_); count > 0) {
      compare(leaves, count);
    }
  }

 private:
  // Cholesky's diagonal is what regression on the terms before leaves of each.
  void predict(std::array<N, most_bands>& unpredicted) const {
    constexpr float ridge = 1e-4f;  // far above the sums' rounding
    N factor[7][7], scaled[7][7];
    for (int j = 0, at = 0; j < 7; ++j) {
      N moment{};
      for (int k = 0; k <= j; ++k) {
        N rest = moment = item_sums<N>(sums_[at++]);
        for (int i = 0; i < k; ++i) rest -= factor[j][i] * scaled[k][i];
        factor[j][k] = rest;
        if (k < j) scaled[j][k] = rest * scaled[k][k];
      }
      const N left = larger(factor[j][j], N{}) + ridge * (moment + ridge);
      scaled[j][j] = 1 / left, unpredicted[j] = rough_log(left / (moment + ridge));
    }
  }

  void compare(Leaves<N>& leaves, float count) const {
    const Bands& bands = *leaves.bands;
    std::array<float, most_bands> means{};
    leaves.weakest.fill(INFINITY);
    for (int j = 1; j < Terms; ++j) {
      const int band = bands.of_term[j];
      const float typical = lane_sum(sums_[j]) * 0x1p-23f / count;
      means[band] += typical / bands.sizes[band];
      leaves.weakest[band] = std::min(leaves.weakest[band], typical);
      if (bands.axes == 2) leaves.by_parity[bands.parity[j]] += typical * bands.in_measure[band];
    }
    for (int k = 3; k >= 0; --k) leaves.by_parity[k] -= leaves.by_parity[0];
    for (int b = 0; b < bands.count; ++b) leaves.weakest[b] -= means[b];
  }

  V sums_[Terms == 8 ? 28 : Terms] = {}, count_{};
};

// Tally, with a count in each lane.
struct Counts {
  V complete{}, silent{}, clipped{}, repeats{}, stuck[2] = {}, touching[2] = {};
  V least_mean = broadcast(1.f), largest_mean{};

  template <class N>
  Tally of(int k) const {
    const auto sum = [=](V counts) { return of_item(item_sums<N>(counts), k); };
    return {sum(complete),
            sum(silent),
            sum(clipped),
            sum(repeats),
            {sum(stuck[0]), sum(stuck[1])},
            {sum(touching[0]), sum(touching[1])},
            -of_item(item_maxima<N>(-least_mean), k),
            of_item(item_maxima<N>(largest_mean), k)};
  }
};

template <int Side, class Transform, class N, class T>
void measure_all(Leaves<N>& leaves, const std::array<LeafSource<T>, items_in<N>>& sources,
                 float samples, const Emphasis& shares) {
  constexpr int terms = Transform::size, count = terms == 8 ? 7 : 16;
  constexpr float span = float(Scaling::span), tiny = 1e-24f;
  // Clipping takes noise away. Such leaves count only where there are hardly any others.
  constexpr float clipped_weight = 0.02f, fewest_clipped = terms == 8 ? 2 : 6;
  const Bands& bands = *leaves.bands;
  const V one = broadcast(1.f);
  WideLanes<T> scale, low, high;
  V step, leaf_count;
  for (int i = 0; i < width; ++i) {
    const auto& [_, grid, scaling] = sources[i % items_in<N>];
    scale[i] = T(scaling->scale()), low[i] = T(scaling->low), high[i] = T(scaling->high);
    step[i] = float(scaling->step * scale[i]), leaf_count[i] = float(grid->count());
  }
  Counts counts;
  TermSums<terms, N> sums;
  for (Index first = 0; first < leaves.weight.size(); first += width) {
    V v[terms];
    const WideLanes<T> anchor = load_leaves<Side>(sources, first, scale, v);
    const V ends[] = {converted<V>((low - anchor) * scale), converted<V>((high - anchor) * scale)};
    V same{}, at_end[2] = {};
    for (int j = 0; j < terms; ++j) {
      if (j > 0) same = v[j] == v[j - 1] ? same + 1 : same;
      for (int k = 0; k < 2; ++k) at_end[k] = v[j] == ends[k] ? at_end[k] + 1 : at_end[k];
    }
    const Bends bends = second_differences<Side, terms>(v);
    Transform::forward(v);

    // A leaf with a gap has a mean of NaN.
    const V mean = (v[0] / float(terms) - ends[0]) / span;
    const auto is_complete = (mean * 0 == 0) & (leaf_numbers<N>(first) < leaf_count);
    V energies[count] = {}, detail{};
    for (int j = 1; j < terms; ++j) {
      v[j] = is_complete ? v[j] : 0;
      energies[bands.of_term[j]] += v[j] * shares[j] * v[j];
    }
    for (int b = 1; b < count; ++b) detail += energies[b];
    // Rounding is that of the transform, and that of the samples' type.
    const V finest = energies[count - 1] + energies[count - 2];
    const V precision = converted<V>(anchor * scale * std::numeric_limits<T>::epsilon());
    const V rounding = 1e-13f * (energies[0] + detail) + precision * precision / 2 + tiny;
    const V complete = is_complete ? one : 0, valid = finest > rounding ? complete : 0;
    // Counts of zero are not clipped: their noise is no larger than the lattice's step.
    const auto is_clipped =
        (larger(at_end[0], at_end[1]) >= fewest_clipped) & (bends.square > 6.f * 2 * step * step);

    leaves.weight.set(first, is_clipped ? clipped_weight * valid : valid);
    leaves.mean.set(first, is_complete ? mean : 0), leaves.complete.set(first, complete);
    // The floor keeps a term that happens to vanish from deciding a mean of logarithms.
    const V floor = finest / 256 + tiny;
    for (int b = 0; b < count; ++b) {
      leaves.energy[b].set(first, (energies[b] + tiny) * samples);
      leaves.log_energy[b].set(first, rough_log((energies[b] + floor) * samples));
    }
    const auto if_valid = [&](V value) { return valid > 0 ? value : 0; };
    leaves.peakedness.set(first,
                          if_valid(rough_log(bends.square / (bends.size * bends.size + tiny) + 1)));
    leaves.skewness.set(first, if_valid(bends.cube / (bends.size * bends.square + tiny)));
    leaves.quietest.set(first, if_valid(rough_log((bends.least_square / 6 + floor) * samples)));
    sums.add(v, bands, valid, floor, detail + tiny);

    counts.complete += complete, counts.silent += complete - valid;
    counts.clipped += is_clipped ? valid : 0, counts.repeats += valid * same / float(terms - 1);
    for (int k = 0; k < 2; ++k) {
      counts.stuck[k] += at_end[k] == float(terms) ? complete : 0;
      counts.touching[k] += at_end[k] > 0 ? valid : 0;
    }
    counts.least_mean = smaller(is_complete ? mean : 1, counts.least_mean);
    counts.largest_mean = larger(is_complete ? mean : 0, counts.largest_mean);
  }
  for (int k = 0; k < items_in<N>; ++k) leaves.tallies[k] = counts.of<N>(k);
  sums.finish(leaves);
}

}  // namespace

const Bands& Bands::of(int axes) {
  static const Bands all[] = {make_bands(1), make_bands(2), make_bands(3)};
  return all[axes - 1];
}

void LeafGrid::lay(const Extents& shape, const Extents& stride, const Extents& cells,
                   const Bands& bands) {
  laid_for[0] = shape, laid_for[1] = cells;
  origins.assign(1, 0), cell_of.assign(1, 0), rows.clear();
  constexpr Index fewest[] = {16, 4, 3};  // along an axis, which makes 16 or more in all
  const int rank = shape.rank();
  Extents sides(rank, 1);
  for (int a = 0; a < rank; ++a) {
    const Index n = shape[a], side = sides[a] = a < rank - bands.axes ? 1 : leaf_side(bands.axes);
    const Index count =
        n < side ? 0 : std::max(ceil_div(n, side), std::min(fewest[bands.axes - 1], n - side + 1));
    // An outer sum, built in place from its end.
    const Index outers = Index(origins.size());
    origins.resize(outers * count), cell_of.resize(origins.size());
    for (Index outer = outers - 1; outer >= 0; --outer) {
      for (Index i = count - 1; i >= 0; --i) {
        const Index start = count + side > n ? i : i * (n - side) / std::max<Index>(count - 1, 1);
        const Index cell = cells[a] > 1 ? (2 * start + side) * cells[a] / (2 * n) : 0;
        origins[outer * count + i] = origins[outer] + start * stride[a];
        cell_of[outer * count + i] = int(cell_of[outer] * cells[a] + cell);
      }
    }
  }
  for_each_row(sides, [&](const Extents& position) { rows.push_back(position.dot(stride)); });
}

template <class N>
template <class T>
void Leaves<N>::measure(const std::array<LeafSource<T>, items_in<N>>& sources, float samples,
                        const Emphasis* emphasis) {
  Index count = 0;
  for (int k = 0; k < items_in<N>; ++k)
    count = std::max(count, (grids[k] = sources[k].grid)->count());
  tallies = {};
  if (count == 0) return weight.resize(0), mean.resize(0);
  for (Row* row : {&weight, &complete, &mean, &peakedness, &skewness, &quietest})
    row->resize(count);
  for (int b = 0; b < bands->count; ++b) energy[b].resize(count), log_energy[b].resize(count);
  // Of each term's square in its band's mean square.
  Emphasis shares;
  std::array<float, most_bands> totals{};
  for (int j = 1; j < bands->terms; ++j)
    totals[bands->of_term[j]] += shares[j] = emphasis ? (*emphasis)[j] : 1;
  for (int j = 1; j < bands->terms; ++j)
    shares[j] *= bands->inverse_norms[j] / totals[bands->of_term[j]];
  if (bands->axes == 1) return measure_all<8, LeafTransform<8>>(*this, sources, samples, shares);
  if constexpr (items_in<N> == 1) {
    if (bands->axes == 2)
      return measure_all<8, LeafTransform<8, 8>>(*this, sources, samples, shares);
    measure_all<4, LeafTransform<4, 4, 4>>(*this, sources, samples, shares);
  }
}

template void Leaves<float>::measure(const std::array<LeafSource<float>, 1>&, float,
                                     const Emphasis*);
template void Leaves<float>::measure(const std::array<LeafSource<double>, 1>&, float,
                                     const Emphasis*);
template void Leaves<V>::measure(const std::array<LeafSource<float>, width>&, float,
                                 const Emphasis*);
template void Leaves<V>::measure(const std::array<LeafSource<double>, width>&, float,
                                 const Emphasis*);

}  // namespace besovfit
