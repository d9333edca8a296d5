// The stages of one level on one tile: shrink the leaves of every shifted tree, and average.
//
// Planes enter one at a time and leave `halo` planes later, so only a few are held at once. A leaf
// that overhangs a border sees the mirror image of the data and of the pilot. Along the first axis
// it is pointed to the planes that these mirror, and along the others there is a margin of copies.
#pragma once

#include "denoise/rules/leaf_pass.hpp"
#include "denoise/run/job.hpp"
#include "denoise/run/phases.hpp"

namespace besovfit {

class Averaging {
 public:
  // What the parent says of the plane of leaves whose first begins at a position.
  using FactsAt = std::function<ParentRows(const Extents&)>;

  void begin(const Job& job, int level, const Box& box);

  // The tile with its halo is `leaves` leaves from `origin`. Planes have the level's own indices.
  const Extents& origin() const { return origin_; }
  const Extents& leaves() const { return leaves_; }
  Phases& phases() { return phases_; }
  const Phases& phases() const { return phases_; }

  // Where the caller puts plane z. The last two exist for weighted jobs only.
  float* residual(Index z) const { return residual_[z]; }
  float* prediction(Index z) const { return prediction_[z]; }
  float* variance(Index z) const { return variance_[z]; }
  float* trust(Index z) const { return trust_[z]; }

  // Takes in plane z, which may lie past the level's end. If plane z - halo is in the box, returns
  // what is to be taken off its data, which for a weighted job are blended with the prediction.
  float* advance(Index z, const FactsAt& facts_at);

 private:
  struct Ring {
    float* data = nullptr;
    Index planes = 1, size = 0;
    float* operator[](Index z) const {
      return data + std::uint32_t(z) % std::uint32_t(planes) * size;
    }
  };
  struct ShiftedTree {
    Extents first;              // the start of its first leaf, from the origin
    std::vector<Range> leaves;  // those that touch the part that is wanted
    float *weight, *overhang;
    std::array<Index, max_leaf> offsets;  // of each position of a leaf, within a plane
    // For each position of the plane: the position of the leaf there, and how far back it began.
    std::array<std::pair<int, Index>, max_leaf> cover;
  };
  struct StageMemory {
    Ring result;  // what was removed, until that plane becomes the next stage's pilot
    Ring filled;  // of a weighted job: its data, with the pilot for what was not observed
    Box wanted;   // the part of the level on which its result is needed
    LeafKernel kernel;
    std::vector<ShiftedTree> trees;
  };

  float* allocate();
  void tabulate_laws(float* law_rows);
  void place(ShiftedTree& tree, const Box& wanted, const Extents& shift);
  void list_leaves(ShiftedTree& tree, const Box& wanted, int axis, Index first) const;
  void tabulate_positions(ShiftedTree& tree) const;
  void tabulate_overhangs(ShiftedTree& tree, int axes) const;
  void shrink(int stage, Index z, const FactsAt& facts_at);
  void finish(int stage, Index z);
  void mirror(float* plane) const;

  const Job* job_ = nullptr;
  int level_ = 0;
  Extents shape_, leaf_, origin_, leaves_, extent_;
  Phases phases_;
  Ring residual_, prediction_, variance_, trust_;
  float* unwanted_ = nullptr;  // stands for the planes on which no result is needed
  std::vector<StageMemory> stages_;
  std::vector<LaneNoise> noises_;
  LeafPass pass_{};
  Buffer<float> memory_;
};

}  // namespace besovfit
