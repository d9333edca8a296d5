#include "passes/channels.hpp"

#include <limits>
#include <span>

#include "base/errors.hpp"
#include "passes/pieces.hpp"

namespace besovfit {
namespace {

// In units of the noise: the farthest from zero that a rotated sample lies, well within float32.
constexpr double farthest_rotated = 1e25;
// Anscombe's shift, in counts, and its square root.
constexpr double shift = 3.0 / 8, root_of_shift = 0.6123724356957945;

// Pieces have about this many samples in all their channels, but are never too short to share the
// reading of the matrix.
Index piece_length(Index channels) { return std::clamp<Index>(8192 / channels, 128, usual_piece); }

// Some rows of the product, for a few vectors of samples. Every sample adds its terms in the same
// order, so its result does not depend on its place in a piece, as it does in a library's product.
constexpr int strip_vectors = 2;
template <int Rows, class T>
void multiply_strip(const T* matrix, Index channels, const T* in, T* out, Index pitch) {
  Lanes<T> sums[Rows][strip_vectors] = {};
  for (Index c = 0; c < channels; ++c)
    for (int r = 0; r < Rows; ++r)
      for (int v = 0; v < strip_vectors; ++v)
        sums[r][v] += matrix[r * channels + c] * load(in + c * pitch + v * lane_count<T>);
  for (int r = 0; r < Rows; ++r)
    for (int v = 0; v < strip_vectors; ++v) store(out + r * pitch + v * lane_count<T>, sums[r][v]);
}

template <class T>
T* multiplied(const std::vector<T>& matrix, Index channels, T* in, Piece<T>& piece) {
  constexpr int rows = 6;  // their twelve sums, two inputs and a factor fill AVX2's registers
  if (matrix.empty()) return in;
  T* const out = piece.rows(channels);
  const Index pitch = piece.pitch();
  for (Index x = 0; x < piece.size(); x += strip_vectors * lane_count<T>)
    for (Index row = 0; row < channels; row += rows)
      dispatch<1, 2, 3, 4, 5, rows>(int(std::min<Index>(rows, channels - row)), [&](auto count) {
        multiply_strip<count()>(&matrix[row * channels], channels, in + x, out + row * pitch + x,
                                pitch);
      });
  return out;
}

// Below no counts at all the root goes on as a line, so that nothing is lost there.
template <class T>
void take_root(T* row, Index size, T gain, T zero) {
  for (Index i = 0; i < size; ++i) {
    const T counts = (row[i] - zero) / gain;
    row[i] = 2 * std::sqrt(std::max(counts, T(0)) + T(shift)) +
             std::min(counts, T(0)) / T(root_of_shift);
  }
}

// The inverse that keeps the mean of low counts: Makitalo and Foi's closed form.
template <class T>
void undo_root(T* row, Index size, T gain, T zero) {
  constexpr T root = T(root_of_shift), none = 2 * root;  // the root of no counts
  for (Index i = 0; i < size; ++i) {
    const T u = 1 / std::max(row[i], none);
    const T counts =
        1 / (4 * u * u) - T(1) / 8 + u * (root / 2 + u * (T(-11) / 8 + u * 5 / 4 * root));
    row[i] = (counts + std::min(row[i] - none, T(0)) * root) * gain + zero;
  }
}

// The limits are narrowed so that no rotated sample overflows, however small the data's units are.
SampleLimits rotatable(const Magnitudes& channel) {
  SampleLimits limits = channel.range.limits(channel.noise);
  const double reach = channel.noise > 0 ? farthest_rotated * channel.noise : INFINITY;
  for (double* ends : {limits.usual, limits.tame})
    for (int end = 0; end < 2; ++end) ends[end] = std::clamp(ends[end], -reach, reach);
  return limits;
}

// What a thread holds of the member that it is working on, with an entry for each channel.
template <class T>
struct Member {
  Index index = -1;
  std::vector<double> gains, zeros;
  std::vector<T> matrix;
  std::vector<Magnitudes> magnitudes;
  std::vector<SampleLimits> limits;

  void become(Index member, const ChannelMap& map, const View& records) {
    if (std::exchange(index, member) == member) return;
    const Index channels = map.gains.shape[1];
    gains.clear(), zeros.clear(), magnitudes.clear(), limits.clear();
    for (Extents at = Extents(2).with(0, member); at[1] < channels; ++at[1]) {
      gains.push_back(map.gains.at<double>(at)), zeros.push_back(map.zeros.at<double>(at));
      if (records.data)
        limits.push_back(rotatable(magnitudes.emplace_back(records.at<Magnitudes>(at))));
    }
    if (!map.matrices.data) return;
    matrix.resize(channels * channels);
    convert(of(map.matrices), View::of(matrix.data(), Extents(2, channels)));
  }
  View of(const View& array) const { return array.slice(0, index); }
};

// Calls visit(piece, member) over the samples of each member of `guide`.
template <class T, class Visit>
void for_each_member(const ChannelMap& map, const View& magnitudes, const View& guide,
                     Workers& workers, Visit&& visit) {
  std::vector<Member<T>> members(workers.threads());
  for_each_piece_of<T>(guide.slice(1, 0), workers, piece_length(guide.shape[1]),
                       [&](Piece<T>& piece, Index member, int thread) {
                         members[thread].become(member, map, magnitudes);
                         visit(piece, members[thread]);
                       });
}

// A row that is 1 where a position is taken apart, and 0 elsewhere. Infinity counts as unusual.
template <class T>
T* taken_apart(const T* samples, const std::vector<SampleLimits>& limits, Piece<T>& piece) {
  constexpr double largest = std::numeric_limits<T>::max();
  T* const apart = piece.rows(1);
  std::fill_n(apart, piece.size(), T(0));
  for (std::size_t c = 0; c < limits.size(); ++c) {
    const T low = T(std::max(limits[c].usual[0], -largest));
    const T high = T(std::min(limits[c].usual[1], largest));
    const T* const row = samples + c * piece.pitch();
    for (Index i = 0; i < piece.size(); i += lane_count<T>) {
      const Lanes<T> value = load(row + i), first = load(samples + i);
      const auto differs = (value != value) ^ (first != first);
      store(apart + i, (value < low) | (value > high) | differs ? 1 : load(apart + i));
    }
  }
  return apart;
}

template <class T>
void set_wild_aside(T* row, Index size, const SampleLimits& limits) {
  for (Index i = 0; i < size; ++i) {
    if (std::isinf(row[i])) throw NotFinite();
    if (row[i] < limits.tame[0] || row[i] > limits.tame[1]) row[i] = NAN;
  }
}

template <class T>
bool rotate(const ChannelMap& map, const View& samples, const View& magnitudes,
            const View& components, Workers& workers, std::atomic<Index>& finished) {
  const Index channels = samples.shape[1];
  std::atomic<bool> any_apart = false;
  const auto visit = [&](Piece<T>& piece, const Member<T>& member) {
    const auto& [_, gains, zeros, matrix, own_magnitudes, limits] = member;
    T* const values = piece.load(member.of(samples));
    const T* const apart = taken_apart(values, limits, piece);
    const bool has_apart = std::find(apart, apart + piece.size(), T(1)) != apart + piece.size();
    if (has_apart) any_apart = true;
    for (Index c = 0; c < channels; ++c) {
      T* const row = values + c * piece.pitch();
      if (has_apart) set_wild_aside(row, piece.size(), limits[c]);
      if (gains[c] != 0) take_root(row, piece.size(), T(gains[c]), T(zeros[c]));
    }
    piece.store(multiplied(matrix, channels, values, piece), member.of(components));
    finished += channels * piece.size();
  };
  for_each_member<T>(map, magnitudes, samples, workers, visit);
  return any_apart;
}

// What the engine does for a lone item: samples at a flat value stay, and under a profile each
// stays within reach of its own noise. One that went beyond that reach may be a removed outlier.
template <class T>
void hold(T* row, const T* given, const T* profile, Index size, const Noise& noise, Index channel,
          const Magnitudes& magnitudes, const Denoised& denoised) {
  const T lowest = T(noise.flat_value(channel, 0)), highest = T(noise.flat_value(channel, 1));
  const T reach =
      T(denoised.farthest_move * (profile ? noise.sigma.entry<double>(channel) : magnitudes.noise));
  const bool removes = denoised.removes_outliers;
  const auto hold_within = [&](auto move_at) {
    for (Index i = 0; i < size; ++i) {
      const T move = move_at(i), value = row[i];
      const bool is_flat = (given[i] == lowest) | (given[i] == highest);
      const bool is_removed = removes & (move > 0) & (std::abs(value - given[i]) > move);
      const T near = profile ? smaller(given[i] + move, larger(given[i] - move, value)) : value;
      row[i] = is_removed ? value : is_flat ? given[i] : near;
    }
  };
  profile ? hold_within([&](Index i) { return reach * profile[i]; })
          : hold_within([&](Index) { return reach; });
}

// Likewise with speckle, no estimate passes both its sample and the quiet end of the usual ones.
template <class T>
void stop_at_quiet_end(T* row, const T* given, Index size, bool falls, const SampleRange& range) {
  for (Index i = 0; i < size; ++i)
    row[i] = falls ? smaller(larger(given[i], T(range.high)), row[i])
                   : larger(smaller(given[i], T(range.low)), row[i]);
}

template <class T>
void rotate_back(const ChannelMap& map, const Denoised& denoised, const Noise& noise,
                 const View& magnitudes, const Finishing& finishing, const View& result,
                 Workers& workers, std::atomic<Index>& finished) {
  const Index channels = result.shape[1];
  const auto visit = [&](Piece<T>& piece, const Member<T>& member) {
    const auto& [index, gains, zeros, matrix, own, limits] = member;
    const Index size = piece.size();
    const Noise stated = noise.of_member(index);
    T* const values =
        multiplied(matrix, channels, piece.load(member.of(denoised.components)), piece);
    const T* const samples = piece.load(member.of(denoised.samples));
    const T* const profile = stated.profile.data ? piece.load(stated.profile) : nullptr;
    const T* const alone = denoised.alone.data ? piece.load(member.of(denoised.alone)) : nullptr;
    const T* const apart = alone ? taken_apart(samples, limits, piece) : nullptr;
    for (Index c = 0, at = 0; c < channels; ++c, at += piece.pitch()) {
      T* const row = values + at;
      const T* const given = samples + at;
      if (gains[c] != 0) undo_root(row, size, T(gains[c]), T(zeros[c]));
      if (!denoised.is_derivative)
        hold(row, given, profile ? profile + at : nullptr, size, stated, c, own[c], denoised);
      if (!denoised.is_derivative && stated.speckle.entry<double>(c) != 0)
        stop_at_quiet_end(row, given, size, gains[c] < 0, own[c].range);
      for (Index i = 0; alone && i < size; ++i) row[i] = apart[i] ? alone[at + i] : row[i];
      if (!finishing.fill)
        for (Index i = 0; i < size; ++i) row[i] = given[i] == given[i] ? row[i] : given[i];
      if (finishing.changes_values()) finishing.apply(row, size);
    }
    piece.store(values, member.of(result));
    finished += channels * size;
  };
  for_each_member<T>(map, magnitudes, result, workers, visit);
}

}  // namespace

bool to_components(const ChannelMap& map, const View& samples, const View& magnitudes,
                   const View& components, Workers& workers, std::atomic<Index>& finished) {
  const auto run = components.type == Scalar::f32 ? rotate<float> : rotate<double>;
  return run(map, samples, magnitudes, components, workers, finished);
}

void from_components(const ChannelMap& map, const Denoised& denoised, const Noise& noise,
                     const View& magnitudes, const Finishing& finishing, const View& result,
                     Workers& workers, std::atomic<Index>& finished) {
  const auto run =
      denoised.components.type == Scalar::f32 ? rotate_back<float> : rotate_back<double>;
  run(map, denoised, noise, magnitudes, finishing, result, workers, finished);
}

// Variances are added in units of each channel's typical noise, where their squares fit whatever
// the data's units are.
void component_deviations(const ChannelMap& map, const Noise& noise, const View& magnitudes,
                          const View& deviations, Workers& workers) {
  constexpr double largest_relative = 1e100;  // the sum of its squares fits
  const Index channels = deviations.shape[1];
  const auto visit = [&](Piece<double>& piece, const Member<double>& member) {
    std::vector<double> squares = member.matrix;
    for (Index i = 0; i < channels * channels; i += channels)
      for (Index c = 0; c < channels; ++c)
        squares[i + c] = std::pow(squares[i + c] * member.magnitudes[c].noise, 2);
    double* const relative = piece.load(member.of(noise.profile));
    for (Index c = 0; c < channels; ++c) {
      const double sigma = member.of(noise.sigma).entry<double>(c),
                   unit = member.magnitudes[c].noise;
      for (double& value : std::span(relative + c * piece.pitch(), piece.size())) {
        value = value == value ? std::min(value * sigma / unit, largest_relative) : 0;
        value *= value;
      }
    }
    double* const variances = multiplied(squares, channels, relative, piece);
    for (double& value : std::span(variances, channels * piece.pitch())) value = std::sqrt(value);
    piece.store(variances, member.of(deviations));
  };
  for_each_member<double>(map, magnitudes, deviations, workers, visit);
}

}  // namespace besovfit
