#include "scattered/kriging.hpp"

#include <Eigen/Eigenvalues>

namespace besovfit::scattered {
namespace {

using Eigen::Matrix3d, Eigen::Vector3d;

constexpr int lanes = lane_count<double>;

// These, and the kernels that are tried, are the best of a coarse grid on the functions of
// bench/scattered.py. Changing one by half moves the mean error by 2% or less.
constexpr double shortest_length = 1.2;  // in spacings. Shorter ones fit noise, or reach no hole
constexpr double longest_length = 1.5;   // in radii
constexpr double ample_evidence = 20;    // with less, a finer choice of kernel would follow noise
constexpr double price_of_stretch = 1, price_of_focus = 4;  // in the units of a cost
constexpr double least_slope = 0.01;  // as a share of all the squares: it bounds the stretch
// The mean is free within this share of the nodes' range on either side, and ends at twice that.
constexpr double overshoot = 0.3;

// A map M with M' M = factor^2 symmetric^(2 power).
Matrix3 power_of(const Matrix3d& symmetric, double power, double factor = 1) {
  const Eigen::SelfAdjointEigenSolver<Matrix3d> solver(symmetric);
  const Matrix3d map = solver.eigenvalues().array().pow(power).matrix().asDiagonal() *
                       solver.eigenvectors().transpose();
  Matrix3 result;
  for (int a = 0; a < most_axes; ++a)
    for (int b = 0; b < most_axes; ++b) result[a][b] = factor * map(a, b);
  return result;
}

Family beside(Family family, int step) {
  return Family(std::clamp(int(family) + step, 0, int(Family::gaussian)));
}

}  // namespace

double spacing_of(std::span<const Node> nodes) {
  double sum = 0;
  for (const Node& node : nodes) {
    double least = INFINITY;
    for (const Node& other : nodes) {
      const double square = squared_distance(node.position, other.position);
      least = square > 0 ? std::min(least, square) : least;
    }
    sum += least < INFINITY ? std::sqrt(least) : 0;
  }
  return sum / double(nodes.size());
}

template <class Position>
std::vector<double> Kriging::mean_at(Index count, Position&& position) const {
  const Kernel& kernel = best_.kernel;
  Correlations correlation;
  for (int lane = 0; lane < lanes; ++lane) correlation.set(lane, kernel.family);
  std::vector<Node> mapped;
  for (std::size_t i = 0; i < nodes_.size(); ++i)
    mapped.push_back({kernel.mapped(nodes_[i].position),
                      best_.coefficients[i] * kernel.envelope(nodes_[i].position), 0});
  std::vector<double> means(round_up(count, lanes));
  for (Index first = 0; first < count; first += lanes) {
    Doubles x[most_axes], envelope, sum{};
    for (int lane = 0; lane < lanes; ++lane) {
      const Place place = position(std::min(first + lane, count - 1)), image = kernel.mapped(place);
      for (int a = 0; a < most_axes; ++a) x[a][lane] = image[a];
      envelope[lane] = kernel.envelope(place);
    }
    for (const Node& node : mapped) {
      Doubles square{};
      for (int a = 0; a < most_axes; ++a)
        square += (x[a] - node.position[a]) * (x[a] - node.position[a]);
      sum += node.value * correlation(square);
    }
    store(means.data() + first, sum * envelope);
  }
  means.resize(count);
  return means;
}

Kernel Kriging::varied(Family family, double factor) const {
  Kernel kernel = best_.kernel;
  kernel.family = family,
  kernel.length = std::clamp(kernel.length * factor, shortest_, 4 * longest_);
  return kernel;
}

void Kriging::try_plain() {
  using enum Family;
  const auto length = [&](double share) {
    return shortest_ * std::pow(longest_ / shortest_, share);
  };
  const Kernel kernels[] = {{gaussian, length(0)},   {gaussian, length(0.25)},
                            {gaussian, length(0.5)}, {gaussian, length(0.8)},
                            {once, length(0.15)},    {once, length(0.55)},
                            {once, length(1)},       {twice, length(0.7)}};
  likelihood_.improve(best_, kernels);
}

// The stretch comes from the mean of gradient gradient' over the nodes: under its root, the mean so
// far is equally steep in all directions.
void Kriging::try_stretched(double step) {
  const int axes = search_.axes;
  const std::vector<double> means = mean_at(2 * axes * std::ssize(nodes_), [&](Index i) {
    Place place = nodes_[i / (2 * axes)].position;
    place[i / 2 % axes] += (i % 2 ? 0.25 : -0.25) * search_.spacing;
    return place;
  });
  Matrix3d slopes = Matrix3d::Zero();
  for (const double* pairs = means.data(); pairs < &means.back(); pairs += 2 * axes) {
    Vector3d gradient = Vector3d::Zero();
    for (int a = 0; a < axes; ++a) gradient[a] = pairs[2 * a + 1] - pairs[2 * a];
    slopes += gradient * gradient.transpose();
  }
  if (!(slopes.trace() > 0)) return;
  slopes /= slopes.trace();
  slopes.diagonal().array() += least_slope;
  slopes.diagonal().tail(most_axes - axes).setOnes();
  slopes.topLeftCorner(axes, axes) /= std::pow(slopes.determinant(), 1.0 / axes);

  const Family family = best_.kernel.family;
  Kernel kernels[] = {varied(family, 1 / step),
                      varied(family, step),
                      varied(family, 1),
                      varied(family, step),
                      varied(beside(family, -1), 1.6),
                      varied(beside(family, 1), 0.75),
                      varied(family, step),
                      varied(family, step * step)};
  const Matrix3 even = power_of(slopes, 0.5), beyond = power_of(slopes, 0.75);
  for (int k = 2; k < 8; ++k) kernels[k].stretch = k < 6 ? even : beyond;
  likelihood_.improve(best_, kernels, price_of_stretch);
}

// The envelope comes from the centre and the covariance of the places where the mean so far is
// large.
void Kriging::try_focused() {
  const std::vector<double> means =
      mean_at(std::ssize(nodes_), [&](Index i) { return nodes_[i].position; });
  const double largest =
      std::abs(std::ranges::max(means, {}, [](double x) { return std::abs(x); }));
  if (!(largest > 0)) return;
  double total = 0;
  Vector3d centre = Vector3d::Zero();
  Matrix3d spread = Matrix3d::Zero();
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    const double weight = std::pow(std::abs(means[i] / largest), 3);
    const Vector3d x(nodes_[i].position.data());
    total += weight, centre += weight * x, spread += weight * x * x.transpose();
  }
  centre /= total;
  spread = spread / total - centre * centre.transpose();
  spread.diagonal().array() += search_.spacing * search_.spacing / 4;

  const Family family = best_.kernel.family;
  Kernel kernels[] = {varied(family, 1),
                      varied(family, 0.6),
                      varied(Family::exponential, 1),
                      varied(beside(family, 1), 1),
                      varied(family, 1),
                      varied(family, 0.6),
                      varied(Family::exponential, 1),
                      varied(beside(family, 1), 1)};
  const Matrix3 narrow = power_of(spread, -0.5, 1), wide = power_of(spread, -0.5, 0.35);
  for (int k = 0; k < 8; ++k)
    kernels[k].centre = {centre[0], centre[1], centre[2]}, kernels[k].focus = k < 4 ? narrow : wide;
  likelihood_.improve(best_, kernels, price_of_focus);
}

double Kriging::choose(std::span<const Node> nodes, const Search& search) {
  nodes_ = nodes, search_ = search, best_ = {};
  shortest_ = shortest_length * search.spacing;
  longest_ = std::max(longest_length * search.radius, 2 * shortest_);
  likelihood_.assign(nodes, search.noise_is_known);
  const double noise_alone = likelihood_.cost_of_noise_alone();
  try_plain();
  if (!search.rounds || noise_alone - best_.cost < ample_evidence) return noise_alone - best_.cost;
  for (int round = 0; round < search.rounds; ++round) {
    const double before = best_.cost;
    try_stretched(round % 2 ? 1.15 : 1.35);
    // Finer tiles will take over from a rough kernel.
    if (best_.kernel.family < Family::twice || (round && best_.cost == before)) break;
  }
  if (search.may_focus) try_focused();
  return noise_alone - best_.cost;
}

std::vector<double> Kriging::on_grid(const Place& corner, const Extents& shape) const {
  const int axes = shape.rank();
  std::vector<double> values = mean_at(shape.product(), [&](Index i) {
    Place place = corner;
    for (int a = axes - 1; a >= 0; i /= shape[a--]) place[a] += double(i % shape[a]);
    return place;
  });
  double low = 0, high = 0;
  for (const Node& node : nodes_)
    low = std::min(low, node.value), high = std::max(high, node.value);
  const double room = overshoot * (high - low);
  for (double& value : values) {
    const double inside = std::clamp(value, low - room, high + room);
    if (value != inside) value = inside + room * std::tanh((value - inside) / room);
  }
  return values;
}

}  // namespace besovfit::scattered
