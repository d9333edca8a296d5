#include "sharing/likeness.hpp"

#include <cmath>

#include "sharing/matrix.hpp"

namespace besovfit {
namespace {

// A detail counts by its energy above the median, which is mostly noise, up to so many medians. So
// no single edge decides.
constexpr double most_energy = 16;
// Details below this share of their run's samples are rounding, and are not among the medians.
constexpr double rounding = 1e-13;

// The means of what is observed, as columns. A position without any gets the mean of its run.
void average(const Eigen::ArrayXXd& items, Index depth, Eigen::Ref<Eigen::MatrixXd> means) {
  const Index pair = 2 * items.rows();
  for (Index c = 0; c < means.cols(); c += 2) {
    const Eigen::Map<const Eigen::ArrayXXd> stretch(&items(0, c * depth), pair, depth);
    Eigen::Map<Eigen::ArrayXd> both(&means(0, c), pair);
    both = stretch.rowwise().sum();
    if (std::isfinite(both.sum())) continue;
    const auto is_seen = stretch.isFinite();
    both = is_seen.select(stretch, 0).rowwise().sum() / is_seen.cast<double>().rowwise().mean();
    for (auto run : means.middleCols(c, 2).array().colwise()) {
      const double count = double(std::max<Index>(run.isFinite().count(), 1));
      run = run.isFinite().select(run - run.isFinite().select(run, 0).sum() / count, 0);
    }
  }
}

}  // namespace

Likeness likeness(const View& samples, const Probe& probe) {
  const Index items = 2 * probe.pairs, runs = Index(probe.starts.size()), length = probe.length;
  const Index terms = Index(probe.details.size()) / length;
  Extents shape(3), stride(3);
  shape[0] = probe.pairs, shape[1] = 2 * probe.depth, shape[2] = length;
  stride[1] = samples.stride[probe.axis], stride[0] = probe.step * stride[1];
  stride[2] = samples.stride[probe.along];
  Eigen::ArrayXXd stretches(length, items * probe.depth);
  Eigen::MatrixXd read(length, items * runs);
  for (Index run = 0; run < runs; ++run) {
    convert({samples.data + probe.starts[run].dot(samples.stride), samples.type, shape, stride},
            View::of(stretches.data(), shape));
    average(stretches, probe.depth, read.middleCols(run * items, items));
  }
  const double largest = read.cwiseAbs().maxCoeff();
  if (!std::isnormal(largest)) return {};

  // A column for each term of each run.
  Eigen::MatrixXd details =
      read.transpose() *
      (Eigen::Map<const Eigen::MatrixXd>(probe.details.data(), length, terms) / largest);
  details.resize(items, runs * terms);
  const Eigen::ArrayXd energies = details.colwise().squaredNorm();
  std::vector<double> shown;
  for (Index run = 0; run < runs; ++run) {
    const double size = read.middleCols(run * items, items).cwiseAbs().maxCoeff() / largest;
    for (Index i = run; i < energies.size(); i += runs)
      if (energies[i] > std::pow(rounding * size, 2)) shown.push_back(energies[i]);
  }
  if (shown.empty()) return {};
  std::ranges::nth_element(shown, shown.begin() + shown.size() / 2);
  const Eigen::ArrayXd relative = (energies / shown[shown.size() / 2]).max(1.0);
  const Eigen::ArrayXd weights =
      (relative - 1).min(most_energy) / relative / shown[shown.size() / 2];
  const Floats scaled = (details * weights.sqrt().matrix().asDiagonal()).cast<float>();

  // One edge gives all odd terms of a run, or all even ones, a pattern. Two items could share that
  // by chance, so only the products of different such groups count.
  const Index padded = round_up(items, 16);
  Eigen::ArrayXXf sums = Eigen::ArrayXXf::Zero(padded, items), squares = sums;
  Eigen::ArrayXXf group = Eigen::ArrayXXf::Zero(padded, (terms + 1) / 2);
  for (Index g = 0; g < 2 * runs; ++g) {
    const Index members = (terms + 1 - g % 2) / 2;
    for (Index t = 0; t < members; ++t)
      group.col(t).head(items) = scaled.col((2 * t + g % 2) * runs + g / 2);
    for (Index j = 0; j < items; ++j) {
      for (Index i = j / 16 * 16; i < padded; i += 16) {
        Eigen::Array<float, 16, 1> product = Eigen::Array<float, 16, 1>::Zero();
        for (Index t = 0; t < members; ++t) product += group.col(t).segment<16>(i) * group(j, t);
        sums.col(j).segment<16>(i) += product, squares.col(j).segment<16>(i) += product.square();
      }
    }
  }
  Likeness found{};
  double far_pairs = 0;
  for (Index j = 0; j < items; ++j) {
    for (Index i = j + 1; i < items; ++i) {
      const double own = squares(i, j), shared = double(sums(i, j)) * sums(i, j) - own;
      if (i / 2 == j / 2) found.near += sums(i, j) / double(probe.pairs);
      if (4 * (i / 2 - j / 2) >= probe.pairs)
        found.far += shared, found.chance += 2 * own * own, ++far_pairs;
    }
  }
  found.near *= found.near, found.far /= far_pairs, found.chance /= far_pairs * far_pairs;
  return found;
}

}  // namespace besovfit
