#include "fit/analysis.hpp"

#include <optional>

#include "fit/threshold.hpp"

namespace besovfit {

struct Analysis::State {
  const DyadicTree& tree;
  Differences differences;
  std::optional<Surveyor> surveyor = {};
  std::optional<Threshold> threshold = {};
};

Analysis::Analysis(const DyadicTree& tree, const Window& cells, int fine, int coarse)
    : state_(new State{tree, Differences(tree, cells, fine, coarse)}) {}

Analysis::~Analysis() = default;

Survey Analysis::survey(double unit, const std::vector<double>& floors, Workers& workers) {
  auto& [tree, differences, surveyor, threshold] = *state_;
  surveyor.emplace(differences, unit, floors, workers.threads());
  differences.sweep(*surveyor, workers);
  return surveyor->result();
}

Index Analysis::threshold(const std::vector<double>& thresholds, Workers& workers) {
  auto& [tree, differences, surveyor, threshold] = *state_;
  threshold.emplace(tree, thresholds, surveyor ? &*surveyor : nullptr, workers.threads());
  differences.sweep(*threshold, workers);
  return threshold->kept().count();
}

void Analysis::collect(std::int64_t* keys, double* values, Workers& workers) {
  state_->threshold.value().kept().collect(keys, values, workers);
  state_->threshold.reset();
}

View Analysis::top() const { return state_->differences.top().view(); }

}  // namespace besovfit
