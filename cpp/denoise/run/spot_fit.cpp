#include "denoise/run/spot_fit.hpp"

namespace besovfit {
namespace {

using V = Lanes<float>;
constexpr Index width = lane_count<float>;

// Nearly exp(-exponent): the 32nd power of 1 - exponent / 32. Squaring that would magnify its
// rounding 32 times, so at first what it lacks of 1 is carried instead.
BESOVFIT_INLINE V bell(V exponent) {
  V lack = smaller(exponent * (1.f / 32), broadcast(1.f));
  for (int k = 0; k < 3; ++k) lack *= 2 - lack;
  const V root = (1 - lack) * (1 - lack);
  return root * root;
}

}  // namespace

std::array<float, max_axes> first_variances(const Job& job, const SpotSearch& search) {
  std::array<float, max_axes> variances;
  variances.fill(float(search.width * search.width));
  if (search.flash_axis >= 0)
    variances[search.flash_axis] = float(std::pow(job.plan.constants().least_spot_width, 2));
  return variances;
}

// The sums over the window of the array of vectors that terms(i) gives for those at i.
// Single precision holds only short runs of them.
template <class Terms>
auto SpotFit::sums(Terms terms) const {
  using Vectors = decltype(terms(0));
  constexpr Index run = 32 * width;
  std::array<double, std::tuple_size_v<Vectors>> totals{};
  for (Index start = 0; start < size_; start += run) {
    Vectors vectors{};
    for (Index i = start; i < std::min(start + run, size_); i += width) {
      const Vectors more = terms(i);
      BESOVFIT_UNROLL
      for (std::size_t k = 0; k < more.size(); ++k) vectors[k] += more[k];
    }
    for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += lane_sum(vectors[k]);
  }
  return totals;
}

// What fills the last vector counts as gaps.
void SpotFit::gather(const Box& window, const Patch<float>& layers) {
  const int axes = job_->plan.axes(), last = axes - 1, rows = first_axis_row + axes;
  const Index length = window.size[last], step = layers.stride[last];
  size_ = round_up(window.size.product(), width);
  memory_.reserve(rows * size_);
  for (int k = 0; k < rows; ++k) store(row(k) + size_ - width, V{});
  Index at = 0;
  for_each_index(window.size.with(last, 1), [&](Extents position) {
    for (int a = 0; a < window.rank(); ++a) position[a] += window.begin[a];
    const float* const in = layers.layer() + layers.offset(position);
    for (Index x = 0; x < length; x += width) {
      const auto put = [&](int k, V values) {
        store_between(row(k) + at + x, values, 0, length - x);
      };
      for (int k = 0; k < miss_layer::count; ++k) {
        const V values = load_spaced(in + k * layers.layer_stride + x * step, step, length - x);
        put(k, k == miss_layer::root ? values : values * suspect_->sign);
      }
      for (int a = 0; a < axes; ++a) {
        const V first = broadcast(float(position[a] - suspect_->centre[a]));
        put(first_axis_row + a, a == last ? first + float(x) + lane_numbers<float>() : first);
      }
    }
    at += length;
  });
}

BESOVFIT_INLINE V SpotFit::exponent(Index i, int without_axis) const {
  V sum{};
  for (const int a : job_->plan.spot_rule().axes) {
    if (a == without_axis) continue;
    const V distance = load(row(first_axis_row + a) + i) - centre_[a];
    sum += distance * distance * (0.5f / variances_[a]);
  }
  return sum;
}

void SpotFit::draw() {
  for (Index i = 0; i < size_; i += width) store(row(shape_row) + i, bell(exponent(i)));
}

// Towards least squares, at which the scores and the Gaussian, each times the Gaussian, have the
// same mean and variance along every axis.
void SpotFit::step() {
  const Constants& constants = job_->plan.constants();
  const double farthest = double(1 << search_->scale);
  for (const int a : job_->plan.spot_rule().axes) {
    if (a == search_->flash_axis) continue;
    const auto [mass, first, second, own_mass, own_first, own_second] = sums([&](Index i) {
      const V shape = load(row(shape_row) + i) * load(row(miss_layer::root) + i);
      const V x = load(row(first_axis_row + a) + i) - centre_[a];
      const V data = shape * load(row(miss_layer::score) + i), own = shape * shape;
      return std::array{data, data * x, data * x * x, own, own * x, own * x * x};
    });
    const double own = std::max(own_mass, constants.least_observed);
    const double total = std::max(mass, std::sqrt(own));
    const double mean = first / total, own_mean = own_first / own;
    const double own_variance = own_second / own - own_mean * own_mean;
    const double wider = second / total - mean * mean - own_variance;
    // Newton's factor is 2, and less for a narrow Gaussian between two samples.
    const double pace = variances_[a] / std::max(own_variance, variances_[a] / 2.0);
    centre_[a] = float(std::clamp(centre_[a] + pace * (mean - own_mean), -farthest, farthest));
    variances_[a] = float(std::clamp(variances_[a] + constants.spot_pace * wider,
                                     std::pow(constants.least_spot_width, 2),
                                     std::pow(constants.most_spot_width * search_->width, 2)));
  }
}

// As a normal deviate. A skewed sum is taken for a gamma variable, whose cube root is nearly
// normal (Wilson and Hilferty). Whatever the law says, noise is skewed if the usual samples end
// closer behind the background than normal noise would.
double SpotFit::significance(double background) const {
  const NoiseLaw& law = job_->laws[item()];
  const double room = suspect_->sign > 0 ? background - law.range.low : law.range.high - background;
  const float extremes = float(std::clamp(room / law.unit, 0.0, 1e12) /
                               job_->plan.spot_rule().noise_extreme),
              bounded_skewness = float(job_->plan.constants().bounded_skewness);
  const auto [sum, own_mass, cumulant] = sums([&](Index i) {
    const V root = load(row(miss_layer::root) + i), shape = load(row(shape_row) + i) * root;
    const V skewness = larger(root * load(row(miss_layer::skew) + i),
                              bounded_skewness * larger(1 - extremes * root, V{}));
    return std::array{shape * load(row(miss_layer::score) + i), shape * shape,
                      shape * shape * shape * skewness};
  });
  const double norm = std::sqrt(std::max(own_mass, job_->plan.constants().least_observed));
  const double white = std::max(sum, 0.0) / norm, skewness = cumulant / (norm * norm * norm);
  const double root = std::cbrt(1 + skewness * white / 2);
  return 3 * white /
         (std::sqrt(colour_under(*job_, item(), variances_)) * (1 + root + root * root));
}

// Fits a multiple of the Gaussian and a constant, which takes back the flux that the background
// has already. Returns the errors' excess of energy over noise, in its standard deviations.
double SpotFit::misfit() {
  const auto precision_at = [&](Index i) {
    const V root = load(row(miss_layer::root) + i);
    return root * root;
  };
  const auto [total, of_shape, of_miss] = sums([&](Index i) {
    const V precision = precision_at(i);
    return std::array{precision, precision * load(row(shape_row) + i),
                      precision * load(row(miss_layer::miss) + i)};
  });
  const float mean_shape = float(of_shape / total), mean_miss = float(of_miss / total);
  const auto [square, product] = sums([&](Index i) {
    const V shape = load(row(shape_row) + i) - mean_shape, weighted = precision_at(i) * shape;
    return std::array{weighted * shape, weighted * (load(row(miss_layer::miss) + i) - mean_miss)};
  });
  const float height = float(product / (square + job_->plan.constants().least_observed));
  const V most = broadcast(float(std::pow(score_limit(*job_, item()), 2)));
  const auto [count, energy] = sums([&](Index i) {
    const V model = mean_miss + height * (load(row(shape_row) + i) - mean_shape);
    store(row(model_row) + i, model * suspect_->sign);
    // The spot's own photons add to the noise.
    const V precision = precision_at(i), error = load(row(miss_layer::miss) + i) - model;
    const V added = larger(load(row(miss_layer::skew) + i) * model, V{});
    return std::array{precision > 0 ? broadcast(1.f) : V{},
                      smaller(error * error * precision / (1 + precision * added), most)};
  });
  const double spread = job_->sum_over_lags(
      item(), [](double correlation) { return correlation * correlation; },
      [](int, Index) { return 1; });
  return (energy - count) / energy_deviation(*job_, count, 2 * spread);
}

// A Gaussian would blur an onset. So where the errors jump from one slice to the next along an
// axis, each slice gets the height that fits it.
void SpotFit::sharpen(int axis) {
  const Constants& constants = job_->plan.constants();
  const auto slice = [&](Index i) {
    return Index(row(first_axis_row + axis)[i]) + search_->radius;
  };
  for (Index i = 0; i < size_; i += width) store(row(shape_row) + i, bell(exponent(i, axis)));
  heights_.assign(2 * search_->radius + 1, 0);
  precisions_.assign(heights_.size(), constants.least_observed);
  for (Index i = 0; i < size_; ++i) {
    const float root = row(miss_layer::root)[i], shape = root * row(shape_row)[i];
    heights_[slice(i)] +=
        shape * root * (suspect_->sign * row(miss_layer::miss)[i] - row(model_row)[i]);
    precisions_[slice(i)] += shape * shape;
  }
  double jump = 0;
  for (std::size_t k = 0; k < heights_.size(); ++k) {
    heights_[k] /= precisions_[k];
    if (k > 0)
      jump = std::max(jump, std::pow(heights_[k] - heights_[k - 1], 2) /
                                (1 / precisions_[k] + 1 / precisions_[k - 1]));
  }
  std::array<float, max_axes> of_slice = variances_;
  of_slice[axis] = float(std::pow(constants.least_spot_width, 2));
  const double share = ramp(std::sqrt(jump / colour_under(*job_, item(), of_slice)),
                            constants.least_onset, constants.sure_onset);
  for (Index i = 0; share > 0 && i < size_; ++i)
    row(model_row)[i] += float(share * heights_[slice(i)]) * row(shape_row)[i];
}

// A spot whose core lies in a gap has been fitted to its rim, and could have any height there.
void SpotFit::limit() {
  const float* const roots = row(miss_layer::root);
  const Constants& constants = job_->plan.constants();
  const float least = float(constants.spot_witness) * *std::max_element(roots, roots + size_);
  float highest = 0;
  for (Index i = 0; i < size_; ++i)
    if (roots[i] > least) highest = std::max(highest, std::abs(row(miss_layer::miss)[i]));
  const float most = float(constants.spot_overshoot) * highest;
  for (Index i = 0; i < size_; ++i) row(model_row)[i] = std::clamp(row(model_row)[i], -most, most);
}

double SpotFit::run(const Job& job, const SpotSuspect& suspect, const Box& window,
                    const Patch<float>& layers, double background) {
  const SpotRule& rule = job.plan.spot_rule();
  const Constants& constants = job.plan.constants();
  job_ = &job, suspect_ = &suspect, search_ = &rule.searches[suspect.search];
  gather(window, layers);
  centre_ = {}, variances_ = first_variances(job, *search_);
  for (int k = 0; draw(), k < int(constants.spot_steps); ++k) step();

  const double z = significance(background);
  double weight = suspect.weight * ramp(z - rule.threshold, 0, constants.spot_ramp) *
                  fading(z - rule.threshold, constants.bright_spot);
  // One that is too wide for this scale is left to the next.
  if (search_->scale < rule.searches[0].scale) {
    const double widest = std::sqrt(*std::ranges::max_element(variances_)) / search_->width;
    weight *= ramp(widest, constants.most_spot_width, constants.sure_spot_width);
  }
  if (!(weight > 0)) return 0;
  weight *= fading(misfit(), constants.spot_misfit);
  if (!(weight > 0)) return 0;
  for (const int a : rule.axes)
    if (a != search_->flash_axis) sharpen(a);
  limit();
  const float core = float(std::pow(constants.spot_core, 2) / 2),
              edge = float(std::pow(constants.spot_edge, 2) / 2);
  for (Index i = 0; i < size_; i += width) {
    const V taper = smaller(larger((edge - exponent(i)) / (edge - core), V{}), broadcast(1.f));
    store(row(shape_row) + i, taper * float(weight));
  }
  return weight;
}

}  // namespace besovfit
