// Whether one sample is a spike. python/besovfit/reference/_spikes.py states it plainly.
#pragma once

#include "denoise/rules/line.hpp"
#include "denoise/run/job.hpp"

namespace besovfit {

// What a test makes of a sample: the value that it stands out from, and by how much it passes.
struct Verdict {
  double base = 0, excess = 0;
};

// The test of one sample.
template <class T>
class SpikeTest {
 public:
  // `factor` is on the variance of its law. With `defers`, a sample waits for the next round if
  // its neighbour stands out further the other way, since that one moves its median.
  SpikeTest(const Job& job, const Patch<T>& samples, const Extents& position, double factor,
            bool defers)
      : rule_(job.plan.spike_rule()),
        ladder_(job.plan.ladder()),
        constants_(job.plan.constants()),
        shape_(job.plan.ladder().shape(0)),
        law_(job.laws[job.item_at(position)]),
        samples_(samples),
        position_(position),
        centre_(samples.layer() + samples.offset(position)),
        value_(*centre_),
        factor_(factor),
        defers_(defers) {}

  // Sharp along every axis, with no neighbour above half its height, as one on a line has.
  Verdict alone() const {
    Verdict all;
    for (const int a : rule_.axes) {
      const Verdict one = along(a, rule_.lone);
      all = a == rule_.axes[0] ? one : both(all, one);
      if (!(all.excess > 0)) return {};
    }
    const double half = value_ / 2 + all.base / 2, sign = value_ > all.base ? 1 : -1;
    const double allowance = rule_.neighbour_allowance * sigma_below(all.base);
    for_each_neighbour(position_, [&](const Extents& neighbour) {
      const double limit = 2 * (sign * (half - sample_at(neighbour)) + allowance);
      all.excess = limit < all.excess ? limit : all.excess;  // which passes over a gap
    });
    return all;
  }

  // Sharp along all axes but one, and part of something small.
  Verdict in_cluster() const {
    std::array<Verdict, max_axes> each;
    const int count = int(rule_.axes.size());
    for (int k = 0; k < count; ++k) each[k] = along(rule_.axes[k], rule_.cluster);
    const auto is_duller = [](const Verdict& a, const Verdict& b) { return a.excess < b.excess; };
    const int dullest =
        count > 1 ? int(std::min_element(&each[0], &each[0] + count, is_duller) - &each[0]) : -1;
    Verdict all = each[dullest == 0];
    for (int k = 0; k < count; ++k) all = k == dullest ? all : both(all, each[k]);
    return all.excess > 0 && is_in_small_cluster(all.base) ? all : Verdict{};
  }

  // The share of its height that is taken out.
  double share(const Verdict& verdict) const {
    if (!(verdict.excess > 0)) return 0;
    return std::min(1.0, constants_.spike_ramp * verdict.excess / std::abs(value_ - verdict.base));
  }
  double taken(const Verdict& verdict) const {
    return share(verdict) * std::abs(value_ - verdict.base);
  }

 private:
  double sample_at(const Extents& position) const {
    return samples_.layer()[samples_.offset(position)];
  }
  double at(int axis, Index steps) const {
    const Index index = position_[axis];
    return centre_[(reflected(index + steps, shape_[axis]) - index) * samples_.stride[axis]];
  }
  // Round the sample that is this many steps away.
  Line<double> line_at(int axis, Index steps) const {
    Line<double> line{at(axis, steps), {}, {}};
    for (int k = 0; k < SpikeRule::side; ++k)
      line.set(k, at(axis, steps - k - 1), at(axis, steps + k + 1));
    return line;
  }

  bool is_outdone(int axis, double rise) const {
    return std::ranges::any_of(std::array{-1, 1}, [&](Index step) {
      const Line<double> line = line_at(axis, step);
      if (std::isnan(line.centre + line.before[0] + line.before[1])) return false;
      const double other = line.centre - line.median();
      return rise > 0 ? other < -rise : other > -rise;
    });
  }

  // The lower median of the steps between the other samples within the reach of a tone.
  double usual_step(int axis) const {
    const Index index = position_[axis],
                last = std::min(rule_.tone_reach, shape_[axis] - 1 - index);
    std::vector<double> steps;
    steps.reserve(2 * rule_.tone_reach);
    for (Index k = -std::min(rule_.tone_reach, index); k < last; ++k) {
      const double step = std::abs(at(axis, k + 1) - at(axis, k));
      if (k != -1 && k != 0 && !std::isnan(step)) steps.push_back(step);
    }
    if (steps.empty()) return 0;
    const auto middle = steps.begin() + (steps.size() - 1) / 2;
    std::ranges::nth_element(steps, middle);
    return *middle;
  }

  // Of the cubic through the four nearest samples, scaled to have the noise that it would have in
  // the middle of five even sites.
  double miss_of_cubic(int axis) const {
    Stencil::Spare spare;
    const TapRow row = ladder_.fourth_differences(axis).row(position_[axis], spare);
    double sum = 0;
    for (int k = 0; k < row.count; ++k)
      sum += row.weights[k] * (at(axis, row.start + k - position_[axis]) - value_);
    return sum / 6;
  }

  // The noise is taken halfway down to the base, where a single photon is no spike.
  double sigma_below(double base) const {
    return law_.deviation_at(value_ / 2 + base / 2) * std::sqrt(factor_);
  }

  Verdict along(int axis, const SpikeBar& bar) const {
    const Line<double> line = line_at(axis, 0);
    for (const double neighbour : line.before)
      if (std::isnan(neighbour)) return {};
    const double base = line.median();
    const double height = std::abs(value_ - base);
    const double sigma = sigma_below(base);
    if (!(sigma > 0 && height > 0)) return {};
    double roughness = line.roughness(), limit = INFINITY;
    if (!ladder_.fourth_differences(axis).is_even()) {
      // Among uneven sites any sample may be far from the next ones, as an end is.
      const double miss = miss_of_cubic(axis);
      if (std::isnan(miss)) return {};
      limit = constants_.end_spike_factor * std::abs(miss) - height;
    } else if (position_[axis] == 0 || position_[axis] == shape_[axis] - 1) {
      // An end has one side only, and may be the steep part of a curve. It must also leave the
      // cubic through the next four samples.
      const double* const next = line.after;
      const double fourth = at(axis, SpikeRule::side + 1);
      if (std::isnan(fourth)) return {};
      const double miss = value_ - 4 * next[0] + 6 * next[1] - 4 * next[2] + fourth;
      roughness = std::max(roughness, std::abs(fourth - next[2]));
      limit = constants_.end_spike_factor * std::abs(miss) - height;
    }
    if (!(height > bar.at(sigma, roughness)) || (defers_ && is_outdone(axis, value_ - base)))
      return {base, 0};
    roughness = std::max(roughness, rule_.tone_factor * usual_step(axis));
    const double excess = height - bar.at(sigma, roughness);
    return {base, std::max(0.0, std::min(excess, limit))};
  }

  // The lesser height and the lesser excess, if both are on the same side.
  Verdict both(const Verdict& a, const Verdict& b) const {
    const bool is_above = value_ > a.base;
    if (is_above != (value_ > b.base)) return {};
    return {is_above ? std::max(a.base, b.base) : std::min(a.base, b.base),
            std::min(a.excess, b.excess)};
  }

  // Diagonal ones too.
  template <class Visit>
  void for_each_neighbour(const Extents& position, Visit&& visit) const {
    Box box{position, Extents(position.rank(), 1)};
    for (const int a : rule_.axes)
      box.set(a, {std::max<Index>(position[a] - 1, 0), std::min(position[a] + 2, shape_[a])});
    for_each_index(box.size, [&](Extents other) {
      for (int a = 0; a < other.rank(); ++a) other[a] += box.begin[a];
      if (other != position) visit(other);
    });
  }

  // Whether few connected samples leave the base, either way. Along lines and in texture many do.
  bool is_in_small_cluster(double base) const {
    const double least = std::max(constants_.cluster_member_threshold * sigma_below(base),
                                  constants_.cluster_member_share * std::abs(value_ - base));
    std::vector<Extents> members{position_};
    for (std::size_t k = 0; k < members.size(); ++k) {
      for_each_neighbour(Extents(members[k]), [&](const Extents& other) {
        if (std::abs(sample_at(other) - base) > least &&
            std::ranges::find(members, other) == members.end())
          members.push_back(other);
      });
      if (Index(members.size()) > rule_.largest_cluster) return false;
    }
    return true;
  }

  const SpikeRule& rule_;
  const Ladder& ladder_;
  const Constants& constants_;
  const Extents& shape_;
  const NoiseLaw& law_;
  const Patch<T>& samples_;
  const Extents& position_;
  const T* centre_;
  double value_, factor_;
  bool defers_;
};

}  // namespace besovfit
