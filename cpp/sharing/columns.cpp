#include "sharing/columns.hpp"

namespace besovfit {
namespace {

// Levels within this factor of each other count as one, which spares the engine its weighted path.
constexpr float even_levels = 1.25f;
// Cutting the lags off at the borders of a vector can make a variance vanish.
constexpr float least_colour = 0.05f;

// From (column, our axes...) to (column, the plan's axes...).
View arranged(const View& view, const Extents& axes) {
  View result{view.data, view.type, Extents(axes.rank() + 1, 1), Extents(axes.rank() + 1)};
  for (int a = 0; a <= axes.rank(); ++a) {
    if (a > 0 && axes[a - 1] < 0) continue;
    const int from = a > 0 ? axes[a - 1] + 1 : 0;
    result.shape[a] = view.shape[from], result.stride[a] = view.stride[from];
  }
  return result;
}

View repeated(const View& view, Index count) {
  View result = view.expanded(0);
  result.shape[0] = count;
  return result;
}

}  // namespace

void denoise_columns(const PlanOnAxes& plan, const Extents& shape, Eigen::Ref<Floats> values,
                     ColumnNoise noise) {
  const Index count = values.size() / shape.product();
  if (count == 0) return;
  const auto columns = [&](const auto& matrix) {
    return arranged(View::of(matrix.data(), shape.inserted(0, count)), plan.axes);
  };
  const auto for_all = [&](const double& value) {
    return View::of(&value, Extents(1, count), Extents(1));
  };
  std::vector<double> sigmas(count, noise.gain ? 0 : 1);
  std::vector<Magnitudes> magnitudes(count);
  bool is_even = true;
  for (Index c = 0; c < count; ++c) {
    magnitudes[c].noise = noise.gain ? std::sqrt(noise.gain) : 1, magnitudes[c].signal = 1;
    if (!noise.levels.size()) continue;
    const Index size = shape.product();
    Eigen::Map<FloatColumn> levels(&noise.levels(c * size), size),
        column(values.data() + c * size, size);
    if (!std::isfinite(levels.sum())) {
      const float least = levels.isFinite().select(levels, float(INFINITY)).minCoeff();
      column = levels.isFinite().select(column, float(NAN));
      levels = levels.isFinite().select(levels, std::isfinite(least) ? least : 1);
    }
    is_even = is_even && levels.maxCoeff() <= even_levels * levels.minCoeff();
    magnitudes[c].noise = 1 / std::sqrt(levels.square().inverse().mean());
  }
  for (Index c = 0; c < count && is_even && !noise.gain; ++c) sigmas[c] = magnitudes[c].noise;

  const double zero = 0;
  const Batch batch{
      .samples = columns(values),
      .result = columns(values),
      .noise = {.sigma = View::of(sigmas.data(), Extents(1, count)),
                .gain = for_all(noise.gain),
                .offset = for_all(zero),
                .speckle = for_all(zero),
                .tails = for_all(noise.tails),
                .rounding = for_all(zero),
                .flat = {},
                .correlation =
                    noise.lags.data ? arranged(repeated(noise.lags, count), plan.axes) : View{},
                .field = {},
                .profile = is_even ? View{} : columns(noise.levels)},
      .magnitudes = std::move(magnitudes),
      .strength = 1,
      .single_precision = true,
      .finishing = {.fill = true}};
  Workers alone;
  std::atomic<Index> finished = 0;
  denoise(*plan.plan, batch, alone, finished);
}

float colour_along(const Eigen::Ref<const Eigen::VectorXf>& vector, const Extents& shape,
                   const View& lags) {
  const float energy = lags.data ? vector.squaredNorm() : 0;
  float colour = 1;
  for (int a = 0; a < shape.rank() && energy > 0; ++a) {
    float sum = energy;
    for (Index lag = 1; lag < std::min(lags.shape[a], shape[a]); ++lag) {
      const Index common = vector.size() - lag * shape.strides()[a];
      const double correlation = lags.at<double>(Extents(shape.rank()).with(a, lag));
      if (correlation) sum += 2 * float(correlation) * vector.head(common).dot(vector.tail(common));
    }
    colour *= std::max(sum / energy, least_colour);
  }
  return colour;
}

double samples_as_one(const View& lags) {
  if (!lags.data) return 1;
  double sum = 0;
  for_each_index(lags.shape, [&](const Extents& lag) {
    const int signs = 1 << std::ranges::count_if(lag, [](Index i) { return i > 0; });
    sum += signs * lags.at<double>(lag) * lags.at<double>(lag);
  });
  return sum;
}

}  // namespace besovfit
