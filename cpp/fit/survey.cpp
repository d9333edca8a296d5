#include "fit/survey.hpp"

#include <bit>
#include <cmath>

namespace besovfit {
namespace {

// A bin is the exponent and two leading bits of z^2, counted from 1. The next 12 bits of the
// mantissa are summed as whole numbers, which is exact in any order.
constexpr int bin_shift = 50, fraction_bits = 12;
constexpr std::uint64_t one = std::uint64_t{1} << fraction_bits;
constexpr std::uint64_t first_bin = std::bit_cast<std::uint64_t>(1.0) >> bin_shift;
// Larger squares, infinity too, share the last bin: about 800 bins then hold everything.
constexpr double largest_square = 0x1p200;

double bin_edge(Index bin) { return std::bit_cast<double>((first_bin + bin) << bin_shift); }

}  // namespace

Surveyor::Surveyor(const Differences& differences, double unit, std::vector<double> floors,
                   int threads)
    : unit_(unit),
      floors_(std::move(floors)),
      tallies_(threads, std::vector<std::vector<Tally>>(floors_.size())) {
  for (int k = 0; k < int(floors_.size()); ++k) totals_.emplace_back(differences.tile_count(k));
}

BESOVFIT_INLINE void Surveyor::add(std::vector<Tally>& tallies, double square) {
  const auto bits = std::bit_cast<std::uint64_t>(std::min(square, largest_square));
  const std::size_t bin = (bits >> bin_shift) - first_bin;
  if (bin >= tallies.size()) tallies.resize(bin + 16);  // four octaves to spare
  ++tallies[bin].count;
  tallies[bin].moment += bits >> (bin_shift - fraction_bits) & (one - 1);
}

template <class T>
void Surveyor::take_block(int level, Index tile, const Patch<T>& block, int thread) {
  std::vector<Tally>& tallies = tallies_[thread][level];
  const Index length = block.box.size.back();
  const T scale = T(1 / unit_), floor = T(std::max(1.0, floors_[level] * floors_[level]));
  Pack<T> bulk = Pack<T>::Zero();
  T peak = floor;
  for_each_row(block.box.size, [&](const Extents& position) {
    const Index start = position.dot(block.stride);
    for (Index t = 0; t < block.layers; ++t) {
      const T* values = block.layer(t) + start;
      Pack<T> row_bulk = Pack<T>::Zero();
      for (Index x = 0; x < length; x += lane_count<T>) {
        Pack<T> square = (load_first(values + x, length - x) * scale).square();
        if (unsigned above = bits_above(square, floor)) [[unlikely]] {
          for (; above; above &= above - 1) {
            const int cell = std::countr_zero(above);
            add(tallies, square[cell]);
            peak = std::max(peak, square[cell]);
          }
          square = square.min(floor);
        }
        row_bulk += square;
      }
      bulk += row_bulk;
    }
  });
  totals_[level][tile] = {bulk.sum(), peak};
}

double Surveyor::peak(int level, Index tile) const {
  // The margin covers the rounding of the threshold's sweep, which may be in another precision.
  return wants(level, tile) ? std::sqrt(totals_[level][tile].peak) * unit_ * 1.01 : INFINITY;
}

std::vector<Surveyor::Tally> Surveyor::tallies_of_all_threads(int level) const {
  std::vector<Tally> sums;
  for (const auto& of_thread : tallies_) {
    const std::vector<Tally>& tallies = of_thread[level];
    sums.resize(std::max(sums.size(), tallies.size()));
    for (std::size_t bin = 0; bin < tallies.size(); ++bin)
      sums[bin].count += tallies[bin].count, sums[bin].moment += tallies[bin].moment;
  }
  return sums;
}

Survey Surveyor::result() const {
  const std::size_t levels = floors_.size();
  Survey survey;
  survey.bulks.resize(levels), survey.squares.resize(levels), survey.counts.resize(levels);
  for (int k = 0; k < int(levels); ++k) {
    for (const TileTotals& totals : totals_[k]) survey.bulks[k] += totals.bulk;
    const std::vector<Tally> tallies = tallies_of_all_threads(k);
    for (Index bin = 0; bin < Index(tallies.size()); ++bin) {
      if (tallies[bin].count == 0) continue;
      const double count = double(tallies[bin].count);
      // Places within the bin were rounded down, by half a step on average.
      const double place = (double(tallies[bin].moment) / count + 0.5) / one;
      survey.squares[k].push_back(std::lerp(bin_edge(bin), bin_edge(bin + 1), place));
      survey.counts[k].push_back(count);
    }
  }
  return survey;
}

template void Surveyor::take_block(int, Index, const Patch<float>&, int);
template void Surveyor::take_block(int, Index, const Patch<double>&, int);

}  // namespace besovfit
