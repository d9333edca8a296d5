// The coefficients of a box of cells, in cache, and the two maps between levels.
#pragma once

#include "base/buffer.hpp"
#include "base/lanes.hpp"
#include "base/view.hpp"
#include "tree/pyramid.hpp"

namespace besovfit {

// Stored as (term, cell), so that neighbouring cells share a vector. Rows along the last axis
// are padded to whole vectors; what the padding holds has no meaning.
struct Block {
  Box box;  // in the cell indices of the whole level
  Index terms = 0;
  Extents stride;
  Index term_stride = 0;
  Buffer<double> memory;

  void reshape(const Box& cells, Index term_count) {
    box = cells, terms = term_count;
    Extents padded = box.size;
    padded.back() = round_up(padded.back(), lane_count<double>);
    stride = padded.strides();
    term_stride = padded.product();
    // Terms a multiple of 4 KiB apart would compete for the same cache sets.
    if (term_stride % 64 == 0) term_stride += 8;
    memory.reserve(terms * term_stride);
  }
  double* term(Index t) const { return memory.data() + t * term_stride; }
  View view() const {
    return View::of(term(0), box.size.inserted(0, terms), stride.inserted(0, term_stride));
  }
};

// The cells `levels` levels above `box`, which must begin on their boundaries.
Box ancestors(Box box, int levels);

class TwoScale {
 public:
  explicit TwoScale(const Pyramid& pyramid) : pyramid_(pyramid) {}

  // The least-squares polynomials (40) of cells of `level`, from those of their children.
  void merge(int level, const Block& children, Block& parents);
  // The polynomials of cells of `level` in the bases of their children, which fill `box`.
  void split(int level, const Block& parents, const Box& box, Block& children);
  // The children's polynomials less their parents': the differences (65), in place.
  void subtract(int level, const Block& parents, Block& children);

 private:
  void descend(int level, const Block& parents, Block& children, bool subtract);

  const Pyramid& pyramid_;
  Block between_[2];
};

}  // namespace besovfit
