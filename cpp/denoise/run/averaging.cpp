#include "denoise/run/averaging.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;

}  // namespace

void Averaging::begin(const Job& job, int level, const Box& box) {
  const Plan& plan = job.plan;
  job_ = &job, level_ = level;
  leaf_ = job.in_lanes() ? plan.leaf().inserted(plan.axes(), 1) : plan.leaf();
  shape_ = job.shape(level);
  stages_.resize(plan.stages(level).size());
  Box needed = box;
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    needed = stage->wanted = needed.overlap(Box::whole(shape_));
    for (int a = 0; a < box.rank(); ++a)
      needed.set(a, {needed.begin[a] - leaf_[a] + 1, needed.end(a) + leaf_[a] - 1});
  }
  origin_ = needed.begin, extent_ = leaves_ = needed.size;
  for (int a = 0; a < box.rank(); ++a) leaves_[a] = ceil_div(extent_[a], leaf_[a]);
  phases_.reshape(origin_, leaf_, leaves_);

  float* const law_rows = allocate();
  for (int s = 0; s < int(stages_.size()); ++s) {
    stages_[s].kernel = leaf_kernel(leaf_, plan.stages(level)[s].kind);
    for (std::size_t t = 0; t < stages_[s].trees.size(); ++t)
      place(stages_[s].trees[t], stages_[s].wanted, plan.stages(level)[s].shifts[t]);
  }
  noises_.resize(job.is_white() ? 1 : ceil_div(job.items(), width));
  for (std::size_t k = 0; k < noises_.size(); ++k)
    noises_[k].assign(leaf_.product(), [&](int lane) -> const LevelNoise& {
      return job.noise(level, std::min(Index(k) * width + lane, job.items() - 1));
    });
  pass_.noises = noises_, pass_.constants = &plan.constants();
  pass_.variance[0] = nullptr;
  pass_.uncoarsened_bits = plan.ladder()[level].uncoarsened_bits(plan.leaf());
  tabulate_laws(law_rows);
}

// Hands out the rings and the trees' tables. Returns more rows, for each leaf's law.
float* Averaging::allocate() {
  const Job& job = *job_;
  const Plan& plan = job.plan;
  const int level = level_;
  // Memory is handed out twice: first to count it.
  const Index plane = phases_.plane_size(), row = phases_.position_stride(), lag = leaf_[0] - 1;
  const int count = int(plan.stages(level).size());
  float* law_rows = nullptr;
  Index used = 0;
  for (const bool counting : {true, false}) {
    float* const memory = counting ? nullptr : memory_.reserve(std::exchange(used, 0));
    const auto take = [&](Index size) {
      return used += size, counting ? nullptr : memory + used - size;
    };
    const auto ring = [&](Index planes) {
      planes = std::min(planes, shape_[0]);
      return Ring{take(planes * plane), planes, plane};
    };
    unwanted_ = take(lag > 0 ? plane : 0);
    residual_ = ring(plan.halo(level, 0) + 1), prediction_ = ring(plan.halo(level, 0) + 1);
    if (job.weighted)
      variance_ = ring(plan.halo(level, 0) + 1), trust_ = ring(plan.halo(level, 0) + 1);
    for (int s = 0; s < count; ++s) {
      stages_[s].result = ring(s + 1 < count ? 2 * lag + 1 : lag + 1);
      stages_[s].filled = job.weighted && s > 0 ? ring(lag + 1) : residual_;
      stages_[s].trees.resize(plan.stages(level)[s].shifts.size());
      // Weights are read from before their start, which is then the overhangs' memory.
      for (ShiftedTree& tree : stages_[s].trees) tree.overhang = take(row), tree.weight = take(row);
    }
    law_rows = take(law_numbers * row);
  }
  return law_rows;
}

// The law of each leaf's item. Items lie side by side, so the rows repeat.
void Averaging::tabulate_laws(float* law_rows) {
  const Job& job = *job_;
  pass_.law = {}, pass_.has_speckle = job.has_speckle();
  if (!job.follows_signal()) return;
  const Index row = phases_.position_stride(), items = Index(job.laws.size());
  for (Index i = 0; i < items; ++i) {
    const auto numbers = job.law_numbers_on(level_, i);
    for (int k = 0; k < law_numbers; ++k)
      for (Index at = i; at < row; at += items) law_rows[k * row + at] = float(numbers[k]);
  }
  for (int k = 0; k < law_numbers; ++k) pass_.law[k] = law_rows + k * row;
}

void Averaging::place(ShiftedTree& tree, const Box& wanted, const Extents& shift) {
  const int rank = leaf_.rank();
  tree.first = Extents(rank);
  for (int a = 0; a < shift.rank(); ++a) tree.first[a] = (shift[a] - origin_[a]) & (leaf_[a] - 1);
  tree.leaves.clear();
  list_leaves(tree, wanted, 1, 0);
  tabulate_positions(tree);
  tabulate_overhangs(tree, shift.rank());
}

// From leaf `first`, along the axes from `axis` on. Leaves are left out only in long runs, since
// each run ends in a vector that is partly wasted.
void Averaging::list_leaves(ShiftedTree& tree, const Box& wanted, int axis, Index first) const {
  constexpr Index long_run = 2 * width;
  const Index start = origin_[axis] + tree.first[axis], stride = phases_.leaf_stride(axis);
  const Range along{(wanted.begin[axis] - start) / leaf_[axis],
                    ceil_div(wanted.end(axis) - start, leaf_[axis])};
  if (axis + 1 < job_->plan.axes() && phases_.leaf_stride(axis + 1) >= long_run) {
    for (Index i = along.low; i < along.high; ++i)
      list_leaves(tree, wanted, axis + 1, first + i * stride);
  } else if (!tree.leaves.empty() && tree.leaves.back().high == first + along.low * stride) {
    tree.leaves.back().high = first + along.high * stride;
  } else {
    tree.leaves.push_back({first + along.low * stride, first + along.high * stride});
  }
}

// A table over several axes is an outer sum, built in place from the last axis: the entries so far
// are repeated for each position q along the next axis, and q = 0 comes last as it overwrites them.
void Averaging::tabulate_positions(ShiftedTree& tree) const {
  tree.offsets[0] = 0, tree.cover[0] = {0, 0};
  Index positions = 1;
  for (int a = leaf_.rank() - 1; a > 0; positions *= leaf_[a--]) {
    for (Index q = leaf_[a] - 1; q >= 0; --q) {
      const Index offset = phases_.offset(a, tree.first[a] + q);
      const int within = int(((q - tree.first[a]) & (leaf_[a] - 1)) * positions);
      const Index back = q < tree.first[a] ? phases_.leaf_stride(a) : 0;
      for (Index j = 0; j < positions; ++j) {
        tree.offsets[q * positions + j] = tree.offsets[j] + offset;
        tree.cover[q * positions + j] = {tree.cover[j].first + within, tree.cover[j].second + back};
      }
    }
  }
}

// Likewise an outer product, over the leaves of a plane. An axis after `axes` holds items.
void Averaging::tabulate_overhangs(ShiftedTree& tree, int axes) const {
  tree.overhang[0] = 1;
  Index count = 1;
  for (int a = leaf_.rank() - 1; a > 0; count *= leaves_[a--]) {
    const Index n = shape_[a], start = origin_[a] + tree.first[a];
    // A long row is filled at once, and only the leaves that reach past its ends are visited.
    if (count == 1) std::fill_n(tree.overhang, leaves_[a], tree.overhang[0]);
    const Index first_inside = std::max<Index>(0, ceil_div(-start, leaf_[a]));
    for (Index i = leaves_[a] - 1; i >= 0 && (count > 1 || a < axes); --i) {
      const Index at = start + i * leaf_[a];
      if (count == 1 && at >= 0 && at + leaf_[a] <= n) {
        i = std::min(i, first_inside);
        continue;
      }
      const float factor = job_->plan.overhang(level_, a, at);
      for (Index j = 0; j < count; ++j) tree.overhang[i * count + j] = tree.overhang[j] * factor;
    }
  }
}

// Runs the trees that have a plane of leaves ending on plane z. Those that begin before the level
// wait until the first whole leaf could, since they see its planes in the mirror.
void Averaging::shrink(int s, Index z, const FactsAt& facts_at) {
  const StageMemory& stage = stages_[s];
  const Index depth = leaf_[0], latest = z - depth + 1, positions = phases_.positions();
  const Range wanted = stage.wanted[0];
  for (const ShiftedTree& tree : stage.trees) {
    const Index start = latest - ((latest - origin_[0] - tree.first[0]) & (depth - 1));
    if (latest < 0 || (start != latest && latest > 0)) continue;
    if (start + depth <= wanted.low || start >= wanted.high) continue;
    const auto point_at = [&](LeafPass::Table& table, auto plane_at) {
      for (Index i = 0; i < depth; ++i) {
        float* const plane = plane_at(start + i);
        for (Index j = 0; j < positions; ++j) table[i * positions + j] = plane + tree.offsets[j];
      }
    };
    const auto point = [&](LeafPass::Table& table, const Ring& ring) {
      point_at(table, [&](Index plane) { return ring[mirrored(plane, shape_[0])]; });
    };
    point_at(pass_.removed, [&](Index plane) {
      return plane >= wanted.low && plane < wanted.high ? stage.result[plane] : unwanted_;
    });
    point(pass_.residual, stage.filled);
    point(pass_.prediction, prediction_);
    if (s > 0) point(pass_.pilot, stages_[s - 1].result);
    if (job_->weighted) point(pass_.variance, variance_);
    if (job_->weighted && s == 0) point(pass_.trust, trust_);
    Extents corner = origin_.with(0, start);
    for (int a = 1; a < corner.rank(); ++a) corner[a] += tree.first[a];
    pass_.parent = facts_at(corner);
    pass_.weight = tree.weight, pass_.overhang = tree.overhang, pass_.leaves = tree.leaves;
    pass_.plane_overhang = job_->plan.overhang(level_, 0, corner[0]);
    pass_.stage = &job_->plan.stages(level_)[s];
    stage.kernel(pass_);
  }
}

// Divides plane z by its total weight. Each tree's latest plane of leaves is the one over it.
void Averaging::finish(int s, Index z) {
  const StageMemory& stage = stages_[s];
  const PerTerm& window = job_->plan.stages(level_)[s].window;
  const bool last = s + 1 == int(stages_.size()), weighted = job_->weighted;
  const int trees = int(stage.trees.size());
  const Index positions = phases_.positions(), depth = leaf_[0];
  const Index first = (stage.wanted.begin[1] - origin_[1]) / leaf_[1] * phases_.leaf_stride(1),
              count = ceil_div(stage.wanted.end(1) - origin_[1], leaf_[1]) * phases_.leaf_stride(1);
  float *const result = stage.result[z], *const filled = last ? nullptr : stages_[s + 1].filled[z];
  const float *const residual = residual_[z], *const data = stage.filled[z];
  for (Index q = 0; q < positions; ++q) {
    const float* weights[most_trees];
    float tapers[most_trees];
    for (int t = 0; t < trees; ++t) {
      const ShiftedTree& tree = stage.trees[t];
      weights[t] = tree.weight - tree.cover[q].second;
      const Index within = (z - origin_[0] - tree.first[0]) & (depth - 1);
      tapers[t] = window[within * positions + tree.cover[q].first];
    }
    const Index row = q * phases_.position_stride();
    const auto divide = [&](auto tree_count) {
      for (Index i = first; i < count; i += width) {
        V total{};
        for (int t = 0; t < tree_count; ++t) total += tapers[t] * load(weights[t] + i);
        const V removed = load(result + row + i) / total;
        store(result + row + i, last ? removed : load(data + row + i) - removed);
      }
    };
    trees > 4 ? divide(trees) : dispatch<1, 2, 3, 4>(trees, divide);
    if (!weighted) continue;
    // A pilot stands in for what was not observed: in the next stage's data, and so in the result.
    const float* const trust = trust_[z] + row;
    const float* const pilot = (last ? stages_[s - 1].result[z] : result) + row;
    for (Index i = first; i < count; i += width) {
      const V imputed = (1 - load(trust + i)) * load(pilot + i);
      if (last) {
        store(result + row + i, load(result + row + i) - imputed);
      } else {
        store(filled + row + i, load(residual + row + i) + imputed);
      }
    }
  }
  if (!last) mirror(result);
  if (!last && weighted) mirror(filled);
}

// Fills the margins beyond the level's borders.
void Averaging::mirror(float* plane) const {
  for (int a = 1; a < leaf_.rank(); ++a)
    for (const Range margin : {Range{origin_[a], 0}, {shape_[a], origin_[a] + extent_[a]}})
      for (Index i = margin.low; i < margin.high; ++i)
        phases_.copy_slab(plane, a, mirrored(i, shape_[a]) - origin_[a], i - origin_[a]);
}

float* Averaging::advance(Index z, const FactsAt& facts_at) {
  const Index lag = leaf_[0] - 1;
  for (int s = 0; s < int(stages_.size()); ++s, z -= lag) {
    const Range wanted = stages_[s].wanted[0];
    if (z >= wanted.low && z < wanted.high)
      std::fill_n(stages_[s].result[z], phases_.plane_size(), 0.f);
    shrink(s, z, facts_at);
    if (z - lag < wanted.low) return nullptr;
    if (z - lag < wanted.high) finish(s, z - lag);
  }
  return stages_.back().result[z];
}

}  // namespace besovfit
