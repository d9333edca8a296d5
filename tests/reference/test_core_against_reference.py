"""The core's `denoise` and `derivative` against the plain NumPy ones, feature by feature."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import benchmark, scene, shapes

import besovfit as bf
from besovfit import _core, reference
from besovfit._denoise.rules import EFFORTS, constants
from besovfit.reference import _pyramid

# In units of the noise. The core shrinks in single precision whatever the data's type, and these
# scenes reach 30 times their noise, so one rounding is 2e-6. A threshold's slope and a leaf's
# weight magnify it by some tens. Single data are also rounded on every level, and the prediction
# magnifies that again where it extrapolates to a border.
TOLERANCE = {np.float64: 1e-4, np.float32: 1e-3}

pytestmark = pytest.mark.usefixtures("engine_alone")

SHIPPED = constants(2)
NOISES = "white", "map", "gain", "correlation", "gain and correlation"
NOISES += "speckle", "field", "tails and rounding", "gain, field and tails"
efforts = pytest.mark.parametrize("effort", EFFORTS)
noises = pytest.mark.parametrize("noise", NOISES)


@dataclasses.dataclass
class Case:
    shape: tuple[int, ...]
    noise: str = "white"
    missing: float = 0  # the share of scattered gaps
    channels: int = 0
    effort: str = "balanced"
    order: int | None = None
    dtype: type = np.float64
    nu: tuple[int, ...] | None = None
    fill: bool = True
    spikes: float = 0  # the share of samples that begin a spike or a short track
    outliers: str = "keep"
    strength: float = 1
    contrast: float = 1  # of the scene

    def data(self):
        """The samples, with any channels last, and what is told of their noise."""
        rng, clean = np.random.default_rng(1), 12 + self.contrast * scene(self.shape, sigma=0)
        if self.channels:
            clean = clean[..., None] * np.linspace(1.3, 0.7, self.channels)
        white = rng.standard_normal(clean.shape)
        sigma = np.linspace(1, 1.5, self.channels) if self.channels else 1.0
        if self.noise == "map":
            # A ramp, with a few samples that are far noisier than their neighbours.
            sigma = sigma * (0.5 + np.indices(clean.shape).sum(axis=0) % 40 / 20)
            sigma = told = sigma * np.where(rng.random(clean.shape) < 0.03, 5, 1)
        else:
            gain = 0.1 if "gain" in self.noise else 0
            lags = [1, 0.4, 0.1] if "correlation" in self.noise else None
            told = bf.Noise(sigma, gain, 6, lags, **self.other_fields())
            sigma = told.map(clean)
        y = clean + sigma * white
        if self.spikes:
            heights = (rng.random(y.shape) < self.spikes) * rng.uniform(-25, 25, y.shape)
            y += heights + np.roll(heights * (rng.random(y.shape) < 0.3), 1, axis=0)
        gaps = rng.random(self.shape) < self.missing
        gaps.flat[0] = False
        y[gaps] = np.nan
        if self.channels and self.missing:  # and some in one channel only
            y[..., 1][rng.random(self.shape) < 0.05] = np.nan
        return y.astype(self.dtype), told

    def other_fields(self):
        amounts = {"speckle": 0.1, "tails": 3, "rounding": 2}
        fields = {name: amount for name, amount in amounts.items() if name in self.noise}
        if "field" in self.noise:
            knots = [min(n, 2 + 40 // 4**a) for a, n in enumerate(self.shape)]
            items = [self.channels] if self.channels else []
            fields["field"] = np.random.default_rng(2).uniform(0.4, 1.6, items + knots)
        return fields

    def check(self, y=None, sigma=None, tolerance=None):
        made, told = self.data()
        y, sigma = made if y is None else y, told if sigma is None else sigma
        options = {"effort": self.effort, "order": self.order, "fill": self.fill}
        options |= {"outliers": self.outliers, "strength": self.strength}
        options["channel_axis"] = -1 if self.channels else None
        axes, tolerance = range(len(self.shape)), tolerance or TOLERANCE[self.dtype]
        if self.nu is None:
            result = bf.denoise(y, sigma, axes=axes, **options)
            expected = reference.denoise(y, sigma, **options)
        else:
            # A difference of neighbours doubles their errors, and a step of 2 halves that again.
            result = bf.derivative(y, self.nu, 2, sigma, axes=axes, **options)
            expected = reference.derivative(y, self.nu, 2, sigma, **options)
        assert not (self.fill and np.isnan(expected).all())
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance)
        return expected


@st.composite
def cases(draw, most_axes, noises=NOISES, missing=(0, 0.2), channels=(0,), differentiates=False):
    shape = draw(shapes(most_axes, 1500))
    nu = None
    if differentiates:
        nu = [0] * len(shape)
        for axis in draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, max_size=2)):
            nu[axis] += 1
        shape = tuple(max(n, k + 1) for n, k in zip(shape, nu, strict=True))
    return Case(
        shape,
        noise=draw(st.sampled_from(noises)),
        missing=draw(st.sampled_from(missing)),
        channels=draw(st.sampled_from(channels)),
        effort=draw(st.sampled_from(EFFORTS)),
        order=draw(st.sampled_from([None, 3, 6, 8] + ([] if nu else [1, 2]))),
        dtype=draw(st.sampled_from(list(TOLERANCE))),
        nu=nu and tuple(nu),
        fill=draw(st.booleans()),
        spikes=draw(st.sampled_from([0, 0.02])),
        outliers=draw(st.sampled_from(["keep", "remove"])),
        strength=draw(st.sampled_from([1, 1, 1.5])),
    )


@given(cases(6, ["white"], missing=[0]))
def test_white_noise_on_any_shape(case):
    case.check()


@given(cases(6))
def test_any_noise_and_gaps(case):
    case.check()


@settings(max_examples=25)
@given(cases(3, channels=[2, 3, 5]))
def test_any_channels(case):
    case.check()


@given(cases(4, channels=[0, 0, 3], differentiates=True))
def test_any_derivative(case):
    case.check()


@efforts
@pytest.mark.parametrize("shape", [(2999,), (123, 301), (25, 30, 81)])
def test_several_levels(shape, effort):
    Case(shape, effort=effort).check()


def test_a_network_on_a_coarse_level_and_several_tiles():
    Case((370, 371), effort="best").check()


@noises
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(("shape", "nu"), [((1500,), (2,)), ((115, 130), (0, 1))])
def test_each_noise_on_several_levels(shape, nu, missing, noise):
    Case(shape, noise, missing).check()
    Case(shape, noise, missing, nu=nu, effort="fast").check()


@pytest.mark.parametrize("outliers", ["keep", "remove"])
@pytest.mark.parametrize("noise", ["white", "map", "gain, field and tails"])
@pytest.mark.parametrize(
    ("shape", "missing"), [((1500,), 0), ((700,), 0.1), ((70, 81), 0.1), ((13, 20, 31), 0)]
)
def test_spikes(shape, missing, noise, outliers):
    case = Case(shape, noise, missing, effort="fast", spikes=0.02, outliers=outliers)
    case.check()
    dataclasses.replace(case, nu=(1, *[0] * (len(shape) - 1))).check()


@noises
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("shape", "pitch"),
    [((9000,), 150), ((150, 230), 50), ((23, 40, 45), 20), ((9, 16, 17, 18), 16)],
)
def test_faint_spots(shape, pitch, missing, noise, monkeypatch, request):
    """Narrow bright ones, wide dark ones, and with three axes or more flashes that linger."""
    known_miss = "baseline", (150, 230), 0.1, "gain and correlation"
    if (_core.instruction_set, shape, missing, noise) == known_miss:
        reason = "One leaf magnifies rounding: without fused multiply-add, it is 1.5e-4 off."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=False))
    case, rng = Case(shape, noise, missing, contrast=0), np.random.default_rng(3)
    (y, told), spots = case.data(), benchmark("faint").spots
    ratio = 30 - 24 * np.indices(shape)[0] / shape[0]
    narrow = ratio * spots(shape, pitch, 0 if len(shape) > 2 else None, 1.2, rng)
    wide = ratio * np.roll(spots(shape, 2 * pitch, None, 3, rng), pitch // 2, -1)
    y += narrow + 0.3 * np.roll(narrow, 1, 0) - wide
    expected = case.check(y, told)
    monkeypatch.setattr(_pyramid, "with_spots", lambda estimate, *_: estimate)
    assert np.abs(expected - reference.denoise(y, told, fill=True)).max() > 0.1


@pytest.mark.parametrize("noise", [noise for noise in NOISES if noise != "speckle"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_channels_are_rotated(missing, noise):
    case = Case((40, 61), noise, missing, channels=3)
    y, sigma = case.data()
    alone = reference.denoise(y[..., 0], sigma[..., 0], fill=True)
    assert np.abs(case.check()[..., 0] - alone).max() > 0.1


def test_channels_that_do_not_vary_together_are_not(normal):
    y = normal(40, 61, 2)
    result = Case((40, 61), channels=2).check(y, 1)
    np.testing.assert_array_equal(result[..., 0], reference.denoise(y[..., 0], 1))


@pytest.mark.parametrize("nu", [None, (1, 0)])
def test_a_channel_without_noise(nu):
    Case((40, 61), channels=3, nu=nu).check(sigma=[1, 0, 1.5])


def test_low_counts_in_channels():
    case = Case((40, 61), channels=3)
    counts = np.random.default_rng(0).poisson(case.data()[0].clip(6) / 3 - 2)
    case.check(counts - 0.5, bf.Noise(0.1, gain=1))


@pytest.mark.parametrize("channels", [0, 3])
@pytest.mark.parametrize("is_correlated", [False, True])
def test_an_estimated_noise(channels, is_correlated, normal):
    case = Case((100, 110), channels=channels, effort="fast")
    y = case.data()[0]
    if is_correlated:
        extra = 3 * normal(101, *y.shape[1:])
        y += extra[1:] + extra[:-1]
    noise = bf.estimate_noise(y, channel_axis=-1 if channels else None)
    assert (noise.correlation is not None) == is_correlated
    case.check(y, noise)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("nu", [None, (1,)])
def test_no_noise(nu, missing):
    # Gaps are then filled by equations whose condition is 1 / least_imputing_noise, or 1e5, which
    # leaves single precision two or three digits of a detail of size 1.
    Case((300,), missing=missing, nu=nu).check(sigma=0, tolerance=1e-3 if missing else None)


@pytest.mark.parametrize("channels", [0, 3])
def test_a_map_keeps_each_sample_within_reach_of_its_own_noise(channels):
    case = Case((40, 61), "map", channels=channels)
    y, sigma = case.data()
    sigma.flat[::67] = 1e-3
    assert np.abs(case.check(y, sigma) - y).flat[::67].max() == pytest.approx(6e-3)


@pytest.mark.parametrize("channels", [0, 3])
def test_a_profile_with_a_correlation(channels):
    case = Case((40, 61), "map", 0.1, channels)
    y, sigma = case.data()
    profile = np.moveaxis(sigma, -1, 0) if channels else sigma
    case.check(
        y, bf.Noise([0.9, 1, 1.1] if channels else 0.9, correlation=[1, 0.3], profile=profile)
    )


@pytest.mark.parametrize(("shape", "nu"), [((700,), (1,)), ((120, 130), None)])
def test_both_follow_the_file_of_constants(shape, nu, set_constants):
    """With every number changed, so that neither may have one of its own."""
    case = Case(shape, "map", 0.2, effort="best", nu=nu)
    changed = {name: 1.3 * value + 1e-4 for name, value in SHIPPED.items()}
    changed |= {"coarse_imputing_trees": 2, "largest_cluster": 3}
    changed |= {"plane_rounds": 1, "fine_solver_steps": 4, "fine_imputing_trees": 4}
    changed |= {"ringing_miss": 1, "small_level": 100, "largest_log_weight": 1}
    set_constants(**changed)
    case.check()
    Case(shape, "tails and rounding", nu=nu, spikes=0.02, outliers="remove").check()


def with_large_gaps(shape, where):
    y, (first, *_) = Case(shape).data()[0], np.indices(shape)
    observed = {
        "coast": np.sin(np.indices(shape).sum(axis=0) / 15) > 0,
        "island": first < shape[0] // 10,
        "leftovers": first == shape[0] - 1,
        "three samples": np.isin(np.arange(y.size).reshape(shape), [130, 133, 139]),
    }[where]
    return np.where(observed, y, np.nan)


@pytest.mark.parametrize("where", ["coast", "island", "leftovers", "three samples"])
@pytest.mark.parametrize("shape", [(603,), (123, 61), (23, 21, 25)])
def test_large_gaps_under_a_floor_above_rounding(shape, where, set_constants):
    """The shipped floor is too low to compare under: see `test_thin_samples`."""
    set_constants(least_leaf_variance=1e-4)
    Case(shape).check(with_large_gaps(shape, where))


@noises
@pytest.mark.parametrize("shape", [(2524,), (61, 70)])
def test_thin_samples_under_a_floor_above_rounding(shape, noise, set_constants):
    set_constants(least_leaf_variance=1e-4)
    Case(shape, noise, missing=0.6, effort="best", order=6).check()


@pytest.mark.xfail(
    strict=True,
    reason="A leaf deep in a gap has the deviation sqrt(least_leaf_variance), which is no more "
    "than the core's rounding of its prediction, so that rounding decides its weight.",
)
def test_thin_samples():
    Case((2524,), "map", missing=0.6, effort="best", order=6).check()


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("shape", [(16, 9, 8, 37), (8, 9, 8, 8, 36)])
def test_short_axes_that_wait(shape, missing):
    Case(shape, missing=missing, effort="fast").check()


@pytest.mark.parametrize("n", [17, 30, 500])
@pytest.mark.parametrize("height", [1, 3, 10])
def test_the_tried_terms_of_a_derivative(n, height, normal):
    Case((n,), nu=(1,)).check(height * np.sin(np.linspace(0, 7, n)) + normal(n), 1)
