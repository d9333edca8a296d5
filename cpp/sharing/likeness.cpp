#include "sharing/likeness.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "sharing/matrix.hpp"

namespace besovfit {
namespace {

// A detail counts by its energy above the median, which is mostly noise, up to so many medians. So
// no single edge decides.
constexpr double most_energy = 16;
// Details below this share of their run's samples are rounding, and are not among the medians.
constexpr double rounding = 1e-13;
// A regression is worth its time from this share of `near`, and so many standard errors.
constexpr double least_far = 0.03, least_score = 3;
constexpr double ridge = 0.01;  // of the means' energy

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

// The share of the pairs' common energy that a regression on the distant pairs predicts. It is
// fitted on every other run and scored on the rest.
double predicted_share(const Floats& details, Index runs, Index apart) {
  const Index pairs = details.rows() / 2;
  Eigen::MatrixXd halves[2];
  double common = 0, predicted = 0;
  for (Eigen::MatrixXd& half : halves) half.setZero(pairs, details.cols());
  for (Index c = 0; c < details.cols(); ++c) {
    const auto twins = details.col(c).reshaped(2, pairs).cast<double>();
    halves[c % runs % 2].col(c) = twins.colwise().mean().transpose();
    common += twins.row(0).dot(twins.row(1));
  }
  const Eigen::MatrixXd moments[] = {halves[0] * halves[0].transpose(),
                                     halves[1] * halves[1].transpose()};
  for (Index pair = 0; pair < pairs; ++pair) {
    std::vector<Index> distant;
    for (Index other = 0; other < pairs; ++other)
      if (std::abs(pair - other) >= apart) distant.push_back(other);
    for (int fitted = 0; fitted < 2; ++fitted) {
      Eigen::MatrixXd normal = moments[fitted](distant, distant);
      normal.diagonal().array() += ridge * normal.diagonal().mean();
      const Eigen::VectorXd mix =
          normal.ldlt().solve(Eigen::VectorXd(moments[fitted](distant, pair)));
      const Eigen::MatrixXd& scored = moments[1 - fitted];
      predicted +=
          mix.dot(2 * scored(distant, pair) - Eigen::MatrixXd(scored(distant, distant)) * mix);
    }
  }
  return common > 0 ? std::clamp(predicted / common, 0.0, 1.0) : 0;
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
      if (i / 2 - j / 2 >= probe.apart)
        found.far += shared, found.chance += 2 * own * own, ++far_pairs;
    }
  }
  found.near *= found.near, found.far /= far_pairs, found.chance /= far_pairs * far_pairs;
  if (found.far > least_far * found.near &&
      found.far * found.far > least_score * least_score * found.chance)
    found.predicted = found.near * predicted_share(scaled, runs, probe.apart);
  return found;
}

}  // namespace besovfit
