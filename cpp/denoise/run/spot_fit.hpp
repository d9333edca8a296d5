// The test of one suspect: a Gaussian is fitted to its window, and must stand out and fit well.
// python/besovfit/reference/_spots.py states it plainly.
#pragma once

#include "denoise/run/misses.hpp"
#include "denoise/run/spot_screen.hpp"

namespace besovfit {

// Every condition on a spot is one of these, so that the result changes smoothly with the data.
inline double ramp(double x, double zero, double one) {
  return std::clamp((x - zero) / (one - zero), 0.0, 1.0);
}
inline double fading(double x, double zero) { return ramp(x, zero, zero / 2); }

// Of a sum of squares of noise, each with this variance. The noise's level is itself in doubt.
inline double energy_deviation(const Job& job, double count, double variance) {
  const double doubt = job.plan.constants().spot_noise_doubt * count;
  return std::sqrt(std::max(count, 1.0) * variance + doubt * doubt);
}

// Those of the Gaussian that a search's grid is smoothed with.
std::array<float, max_axes> first_variances(const Job& job, const SpotSearch& search);

class SpotFit {
 public:
  // `layers` has those of `miss_layer` on the window, for all items, and `background` is that at
  // the suspect. Returns the spot's weight.
  double run(const Job& job, const SpotSuspect& suspect, const Box& window,
             const Patch<float>& layers, double background);
  // After a weight above zero, these are for the window's samples in row-major order: the fitted
  // miss, and the share of the estimate that it replaces.
  const float* model() const { return row(model_row); }
  const float* shares() const { return row(shape_row); }

 private:
  // The window is held as one row for each of the layers, these two, and each axis's coordinate.
  static constexpr int shape_row = miss_layer::count, model_row = shape_row + 1,
                       first_axis_row = model_row + 1;
  float* row(int number) const { return memory_.data() + number * size_; }
  Index item() const { return job_->item_at(suspect_->centre); }
  template <class Terms>
  auto sums(Terms terms) const;
  Lanes<float> exponent(Index i, int without_axis = -1) const;

  void gather(const Box& window, const Patch<float>& layers);
  void draw();
  void step();
  double significance(double background) const;
  double misfit();
  void sharpen(int axis);
  void limit();

  const Job* job_ = nullptr;
  const SpotSuspect* suspect_ = nullptr;
  const SpotSearch* search_ = nullptr;
  Index size_ = 0;                                  // of a row, which is whole vectors
  std::array<float, max_axes> centre_, variances_;  // the centre is from the suspect's
  Buffer<float> memory_;
  std::vector<double> heights_, precisions_;  // of each slice of the window
};

}  // namespace besovfit
