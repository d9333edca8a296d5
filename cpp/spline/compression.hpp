// From values on a grid to few coefficients of B-splines on all levels.
//
// Going up, the values' moments against the B-splines of each level follow from those of the next.
// Going down, each level fits what the coarser ones have left by least squares, and keeps the
// coefficients that matter. The finest level interpolates the rest. So what one level drops, the
// next may make good, and the error is of the size of the tolerance however many levels there are.
#pragma once

#include "spline/selection.hpp"
#include "spline/window.hpp"

namespace besovfit::spline {

// A tensor, and the same of the sites' weights if they have any.
struct Weighted {
  Tensor values, weights;
};

// Some levels together, as coefficients on the finest of them, and the bars that that sets.
struct Coarse {
  Tensor total, bars;
};

// The sums over the window's sites against the B-splines that they touch.
Tensor moments(const SiteWindow& window, const Tensor& values, int level, Workers& workers);

class Compression {
 public:
  // `root_orders` has for each axis the order of the polynomials that its sites determine well.
  // Only the B-splines that are confined to `window` are used, and those of `owner` are kept.
  Compression(const SiteWindow& window, const SiteWindow& owner, const Extents& root_orders,
              const Tolerance& tolerance, Workers& workers)
      : window_(window),
        owner_(owner),
        root_orders_(root_orders),
        tolerance_(tolerance),
        workers_(workers) {}

  // Levels 0 to `level`, from the moments on that.
  Coarse from_moments(Weighted moments, int level);
  // Levels `coarsest` to the finest, after one that has set `bars`. The values are overwritten.
  void from_values(Weighted samples, int coarsest, Tensor bars);

  Kept kept;

 private:
  Coarse descend(Weighted moments, const Bands& gram, int coarsest, int level, Tensor bars);
  void interpolate(Weighted samples, const Tensor& bars);

  const SiteWindow &window_, &owner_;
  Extents root_orders_;
  Tolerance tolerance_;
  Workers& workers_;
};

}  // namespace besovfit::spline
