#include "denoise/run/spot_screen.hpp"

#include <bit>

#include "denoise/run/spot_fit.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>, side = SpotRule::side;

BESOVFIT_INLINE V binomial(V a, V b, V c, V d, V e) { return (a + e) + 4 * (b + d) + 6 * c; }

Box clipped(Box box, const Extents& shape) {
  for (int a = 0; a < shape.rank(); ++a)
    box.set(a, {std::max<Index>(box.begin[a], 0), std::min(box.end(a), shape[a])});
  return box;
}

}  // namespace

// From the last grid to the first, since each needs more of its source.
void SpotScreen::lay_out(const Box& centres) {
  const SpotRule& rule = job_->plan.spot_rule();
  grids_.resize(rule.grids.size());
  for (int g = int(grids_.size()) - 1; g >= 0; --g) {
    const SpotGrid& planned = rule.grids[g];
    Grid& grid = grids_[g];
    grid.centres = centres, grid.depth = 1;
    for (const int a : rule.axes)
      grid.centres.set(a, {ceil_div(centres.begin[a], planned.steps[a]),
                           ceil_div(centres.end(a), planned.steps[a])});
    grid.wanted = grid.centres;
    if (planned.search >= 0) {
      const Index ring = rule.searches[planned.search].ring;
      for (const int a : rule.axes) grid.wanted.begin[a] -= ring, grid.wanted.size[a] += 2 * ring;
      if (rule.axes[0] == 0) grid.depth = 2 * ring + 1;
    }
    grid.halves.clear();
    for (int half = g + 1; half < int(grids_.size()); ++half) {
      if (rule.grids[half].source != g) continue;
      const int a = rule.grids[half].axis;
      const Box read = grids_[half].inside.with(0, grids_[half].wanted[0]);
      grid.wanted =
          grid.wanted.hull(read.with(a, {2 * read.begin[a] - side, 2 * read.end(a) + side - 1}));
      grid.halves.push_back(half);
      if (a == 0) grid.depth = std::max(grid.depth, 2 * side + 1);
    }
    grid.inside = clipped(grid.wanted, planned.shape);
    // Rows are whole vectors, and the part that is computed begins at one.
    const int last = centres.rank() - 1;
    const Index pad = round_up(grid.inside.begin[last] - grid.wanted.begin[last], width);
    const Extents corner = grid.wanted.begin.with(last, grid.inside.begin[last] - pad).with(0, 0);
    grid.stride = grid.wanted.size.with(last, round_up(grid.wanted.end(last) - corner[last], width))
                      .strides();
    grid.origin = -corner.dot(grid.stride);
  }
}

void SpotScreen::prepare_search(Grid& grid, const SpotSearch& search) const {
  const SpotRule& rule = job_->plan.spot_rule();
  const auto variances = first_variances(*job_, search);
  grid.norm.assign(*job_, [&](Index item) {
    return search.norm * std::sqrt(colour_under(*job_, item, variances));
  });
  const int last = rule.axes.back();
  Extents rows(grid.stride.rank(), 1);
  for (const int a : rule.axes) rows[a] = a == last ? 1 : 2 * search.ring + 1;
  const float ring = float(search.ring), tails = float(job_->plan.constants().spot_tails);
  double count = 0;
  grid.ring.clear();
  for (const bool takes_far : {false, true}) {
    grid.near_parts = grid.ring.size();
    for_each_index(rows, [&](Extents move) {
      bool is_far = false;
      for (const int a : rule.axes)
        move[a] -= search.ring, is_far |= a != last && std::abs(move[a]) > 1;
      for (; is_far == takes_far && move[last] <= search.ring; move[last] += width) {
        const V x = lane_numbers<float>() + float(move[last]), one = broadcast(1.f);
        const V weights = x > ring ? V{} : is_far ? one : x * x > 1 ? one : -tails * one;
        grid.ring.push_back(
            {weights, move[0], grid.offset(move) - grid.origin, search.ring + 1 - move[last]});
        count += lane_sum(larger(weights, V{}));
      }
    });
  }
  grid.most_energy =
      float(count + job_->plan.constants().quiet_ring * energy_deviation(*job_, count, 1));
}

void SpotScreen::begin(const Job& job, const Box& centres) {
  const SpotRule& rule = job.plan.spot_rule();
  job_ = &job;
  suspects_.clear();
  lay_out(centres);
  const auto size_of = [&](const Grid& grid) {
    return (grid.depth + (rule.axes[0] == 0)) * grid.stride[0];
  };
  Index size = 0;
  for (const Grid& grid : grids_) size += size_of(grid);
  float* memory = memory_.reserve(size);
  std::fill_n(memory, size, 0.f);
  for (int g = 0; g < int(grids_.size()); memory += size_of(grids_[g++])) {
    grids_[g].data = memory;
    if (const int search = rule.grids[g].search; search >= 0)
      prepare_search(grids_[g], rule.searches[search]);
  }
}

// Plane z of grid g is there. Does all that waited for it.
void SpotScreen::advance(int g, Index z) {
  const SpotRule& rule = job_->plan.spot_rule();
  const auto holds = [](const Box& box, Index plane) {
    return plane >= box.begin[0] && plane < box.end(0);
  };
  if (const int search = rule.grids[g].search; search >= 0) {
    const Index centre = z - (rule.axes[0] == 0 ? rule.searches[search].ring : 0);
    if (holds(grids_[g].centres, centre)) look(g, centre);
  }
  for (const int half : grids_[g].halves) {
    const bool across_planes = rule.grids[half].axis == 0;
    const Index plane = across_planes ? (z - side) / 2 : z;
    if ((across_planes && z % 2) || !holds(grids_[half].wanted, plane)) continue;
    if (holds(grids_[half].inside, plane)) halve(half, plane);
    advance(half, plane);
  }
}

void SpotScreen::halve(int g, Index z) {
  const SpotGrid& planned = job_->plan.spot_rule().grids[g];
  const Grid &to = grids_[g], &from = grids_[planned.source];
  const int a = planned.axis;
  const Index length = to.inside.size.back(),
              corner = from.offset(to.inside.begin.with(a, 2 * to.inside.begin[a]));
  std::array<const float*, 2 * side + 1> taps;
  for (Index k = -side; k <= side; ++k)
    taps[side + k] = corner + (a == 0 ? from.plane(2 * z + k) : from.plane(z) + k * from.stride[a]);
  const auto each_vector = [&, out = to.plane(z) + to.offset(to.inside.begin)](auto halved) {
    for_each_run(to.inside.size.with(0, 1), from.stride.with(a, 2 * from.stride[a]), to.stride,
                 [=](Index in, Index row) BESOVFIT_INLINE_LAMBDA {
                   for (Index x = 0; x < length; x += width)
                     store_between(out + row + x, halved(in, x), 0, length - x);
                 });
  };
  if (a + 1 < to.inside.rank()) {
    return each_vector([=](Index in, Index x) BESOVFIT_INLINE_LAMBDA {
      const auto tap = [&](int k) { return load(taps[k] + in + x); };
      return binomial(tap(0), tap(1), tap(2), tap(3), tap(4));
    });
  }
  each_vector([first = taps[0]](Index in, Index x) BESOVFIT_INLINE_LAMBDA {
    V v[6];
    BESOVFIT_UNROLL
    for (int k = 0; k < 6; k += 2) {
      const float* const at = first + in + 2 * x + k;
      deinterleave(v[k] = load(at), v[k + 1] = load(at + width));
    }
    return binomial(v[0], v[1], v[2], v[3], v[4]);
  });
}

// Finds the peaks among the centres of a plane.
void SpotScreen::look(int g, Index z) {
  const SpotRule& rule = job_->plan.spot_rule();
  const Constants& constants = job_->plan.constants();
  const SpotSearch& search = rule.searches[rule.grids[g].search];
  const Grid& grid = grids_[g];
  const Index reach = grid.depth / 2, length = grid.centres.size.back();
  planes_.resize(grid.depth);
  const float** const planes = planes_.data() + reach;
  for (Index k = -reach; k <= reach; ++k) planes[k] = grid.plane(z + k);
  const auto norm = grid.norm.row();
  const float bar = float(search.bar), ramp = float(constants.suspect_ramp),
              flash_share = float(constants.flash_share);

  // In a texture no branch on a vector could be foreseen, so those that are left are listed.
  const Extents rows = grid.centres.size.with(0, 1);
  Listed* const listed =
      listed_.reserve(rows.product(0, rows.rank() - 1) * ceil_div(length, width));
  Index high = 0, peaked = 0;
  const Index corner = grid.offset(grid.centres.begin);
  for_each_run(rows, grid.stride, grid.stride,
               [&, plane = planes[0]](Index row, Index) BESOVFIT_INLINE_LAMBDA {
                 for (Index x = 0; x < length; x += width) {
                   const V peak = load(plane + corner + row + x);
                   const unsigned lanes = exceeds(larger(peak, -peak), bar * norm.at(x)) &
                                          ((1u << std::min(length - x, width)) - 1);
                   listed[high] = {row + x, lanes, unsigned(x)};
                   high += lanes != 0;
                 }
               });
  const auto margin_at = [&](const Listed& vector) BESOVFIT_INLINE_LAMBDA {
    const Index at = corner + vector.offset;
    const V peak = load(planes[0] + at), height = larger(peak, -peak);
    const V slack = ramp * norm.at(vector.x);
    V margin = height - bar * norm.at(vector.x);
    for (const int a : rule.axes) {
      const V before = load(a == 0 ? planes[-1] + at : planes[0] + at - grid.stride[a]),
              after = load(a == 0 ? planes[1] + at : planes[0] + at + grid.stride[a]);
      const V top = a == search.flash_axis ? flash_share * height : height + slack;
      margin = smaller(margin, top - (peak > 0 ? larger(before, after) : -smaller(before, after)));
    }
    return margin;
  };
  for (Index k = 0; k < high; ++k) {
    const unsigned lanes = listed[k].lanes & exceeds(margin_at(listed[k]), V{});
    listed[peaked] = {listed[k].offset, lanes, listed[k].x};
    peaked += lanes != 0;
  }
  for (Index k = 0; k < peaked; ++k) {
    const Index at = corner + listed[k].offset;
    const V norms = norm.at(listed[k].x), weights = margin_at(listed[k]) / (ramp * norms);
    for (unsigned left = listed[k].lanes; left; left &= left - 1) {
      const int lane = std::countr_zero(left);
      weigh(g, z, at + lane, norms[lane], std::min(weights[lane], 1.f));
    }
  }
}

// A peak is a suspect if the points of its ring that are in the array have little more energy than
// noise, and a share of the energy within the ring, which is the spot's own.
void SpotScreen::weigh(int g, Index z, Index at, float norm, float weight) {
  const SpotRule& rule = job_->plan.spot_rule();
  const Constants& constants = job_->plan.constants();
  const SpotGrid& planned = rule.grids[g];
  const Grid& grid = grids_[g];
  const float* const* const planes = planes_.data() + grid.depth / 2;
  const Index step = grid.stride[rule.axes.back()];
  V energy{};
  for (std::size_t k = 0; k < grid.ring.size(); ++k) {
    const RingPart& part = grid.ring[k];
    const V others = load_spaced(planes[part.planes] + at + part.offset, step, part.length);
    energy += part.weights * others * others;
    const bool is_time = (k % 8 == 0 && k >= grid.near_parts) || k + 1 == grid.ring.size();
    if (is_time && lane_sum(energy) > grid.most_energy * norm * norm) return;
  }

  Extents centre = grid.centres.begin.with(0, z);
  Index rest = at - grid.offset(centre);
  for (int a = 1; a < centre.rank(); rest %= grid.stride[a++]) centre[a] += rest / grid.stride[a];
  const auto points_within = [&](Index steps) {
    Index count = 1;
    for (const int a : rule.axes)
      count *= std::min(centre[a], steps) + std::min(planned.shape[a] - centre[a], steps + 1);
    return count;
  };
  const double near = double(points_within(1)),
               count = double(points_within(rule.searches[planned.search].ring)) - near;
  const double excess = lane_sum(energy) / (norm * norm) - count + constants.spot_tails * near;
  weight *= float(fading(excess / energy_deviation(*job_, count, 1), constants.quiet_ring));
  for (const int a : rule.axes) centre[a] *= planned.steps[a];
  if (weight > 0)
    suspects_.push_back({planned.search, centre, planes[0][at] > 0 ? 1.f : -1.f, weight});
}

}  // namespace besovfit
