"""What holds for any shape, any placement of gaps and any mix of magnitudes."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import scene, shapes

import besovfit as bf

PLACEMENTS = "none", "start", "end", "corner", "island", "rows", "columns", "single", "scattered"
MAGNITUDES = "plain", "tiny", "huge", "offset", "spike", "spikes", "fill", "step", "decades"


def observed_in(shape, placement, rng):
    """Where samples are observed. There is always one."""
    seen, size = np.zeros(shape, bool), np.prod(shape)
    sides = [1 + int(n * rng.random() ** 3) for n in shape]
    if placement in ("start", "end"):
        seen.flat[: 1 + int(size * rng.random() ** 4)] = True
        return seen if placement == "start" else np.flip(seen)
    if placement in ("corner", "island"):
        room = np.subtract(shape, sides).clip(0)
        corner = room * (
            rng.random(len(shape)) if placement == "island" else rng.integers(2, size=len(shape))
        )
        seen[tuple(slice(int(a), int(a) + n) for a, n in zip(corner, sides, strict=True))] = True
    elif placement in ("rows", "columns"):
        (seen if placement == "rows" else seen.T)[rng.integers(2) :: 2] = True
    elif placement != "single":
        seen = rng.random(shape) < (1 if placement == "none" else rng.random() ** 2)
    if not seen.any():
        seen.flat[rng.choice([0, size - 1, rng.integers(size)])] = True
    return seen


def of_magnitude(shape, magnitude, dtype, rng):
    """Samples, and the standard deviation of most of them."""
    y, most = scene(shape, seed=rng.integers(99)), float(np.finfo(dtype).max)
    scale = {"tiny": most**-0.9, "huge": most / 30}.get(magnitude, 1.0)
    far = rng.choice([-1, 1]) * most ** rng.choice([0.1, 0.3, 0.95, 1])
    if magnitude == "spike":
        y.flat[rng.integers(y.size)] = far
    elif magnitude in ("spikes", "fill"):
        sizes = far * (rng.random(shape) if magnitude == "spikes" else 1)
        y = np.where(rng.random(shape) < rng.random() ** 2, sizes, y)
    elif magnitude == "step":
        y[len(y) // 2 :] += far / 2
    elif magnitude == "decades":
        y *= np.geomspace(1e-30, 1e30, y.size).reshape(shape)
    return (scale * y + 1e6 * (magnitude == "offset")).astype(dtype), scale


@st.composite
def calls(draw, shapes):
    """An array with gaps, and options that are valid for it."""
    shape, dtype = draw(shapes), draw(st.sampled_from(["f4", "f8"]))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    y, level = of_magnitude(shape, draw(st.sampled_from(MAGNITUDES)), dtype, rng)
    y[~observed_in(shape, draw(st.sampled_from(PLACEMENTS)), rng)] = np.nan
    sigmas = {
        "blind": None,
        "stated": level,
        "zero": 0,
        "counts": bf.Noise(level, gain=level / 9),
        "map": np.where(np.isnan(y), np.nan, level * (0.5 + rng.random(shape))),
    }
    options = {"sigma": sigmas[draw(st.sampled_from(list(sigmas)))], "axes": range(len(shape))}
    first = draw(st.sampled_from(["smoothed", "batch", "channels"])) if shape[1:] else "smoothed"
    if first != "smoothed":
        options |= {
            "axes": range(1, len(shape)),
            "channel_axis": 0 if first == "channels" else None,
        }
    return y, options


SMALL = shapes(4, 3000)
# These span several chunks, and more than the part on which the noise is judged.
LARGE = st.sampled_from([(140_003,), (2, 135_001), (451, 603), (3, 263, 511), (67, 70, 63)])


def in_empty_items(y, options):
    return np.isnan(y).all(tuple(options["axes"]), keepdims=True) & np.isnan(y)


@settings(max_examples=400)
@given(calls(SMALL | SMALL | SMALL | LARGE), st.booleans())
def test_samples_stay_samples_and_gaps_stay_gaps(call, fill):
    y, options = call
    result = bf.denoise(y, fill=fill, **options)
    assert np.isfinite(result[~np.isnan(y)]).all()
    np.testing.assert_array_equal(
        np.isnan(result), in_empty_items(y, options) if fill else np.isnan(y)
    )


@settings(max_examples=150)
@given(calls(SMALL))
def test_no_sample_moves_further_than_its_noise_allows(call):
    y, options = call
    level = np.nanmax(np.abs(y)) * 1e-9
    result = bf.denoise(y, **options | {"sigma": float(level)})
    np.testing.assert_allclose(result, y, rtol=0, atol=10 * level + np.nanmax(np.abs(y)) * 2e-7)
    np.testing.assert_array_equal(bf.denoise(y, **options | {"sigma": 0}), y)


@settings(max_examples=100)
@given(calls(SMALL.filter(lambda shape: shape[-1] > 1)))
def test_a_derivative_has_the_gaps_of_the_data(call):
    y, options = call
    y = np.where(np.abs(y) > np.finfo(y.dtype).max / 1e4, 0, y)  # or else the slope overflows
    slope = bf.derivative(y, {y.ndim - 1: 1}, **options)
    np.testing.assert_array_equal(np.isnan(slope), np.isnan(y))


def spoilt(y, options, fault, rng):
    """The call, with one fault in the last place that a sweep comes to."""
    y, sigma = y.copy(), np.ones(y.shape)
    y.flat[-1] = np.inf if fault == "infinite" else 1
    sigma.flat[-1] = {"negative sigma": -1, "missing sigma": np.nan}.get(fault, 1)
    if fault == "empty":
        y[...] = np.nan
    elif fault == "gap in integers":
        y.flat[-1] = np.nan
    elif fault == "empty item in integers":
        y[-1 if 0 not in options["axes"] else ...] = np.nan
    more = {"dtype": "i2"} if "integers" in fault else {}
    return y, options | more | {
        "sigma": sigma if "sigma" in fault else rng.choice([None, 1]),
        "fill": "item" in fault,
    }


FAULTS = st.sampled_from(
    [
        "infinite",
        "negative sigma",
        "missing sigma",
        "empty",
        "gap in integers",
        "empty item in integers",
    ]
)


@settings(max_examples=200)
@given(calls(SMALL), FAULTS, st.booleans())
def test_an_error_leaves_out_untouched(call, fault, in_place):
    y, options = spoilt(*call, fault, np.random.default_rng(call[0].size))
    dtype = options.pop("dtype", y.dtype)
    out = y if in_place and dtype == y.dtype else np.full(y.shape, 7, dtype)
    before = out.copy()
    with pytest.raises(ValueError, match=r"infinite|sigma|NaN|gaps"):
        bf.denoise(y, out=out, **options)
    np.testing.assert_array_equal(out, before)


def halved(y):
    return da.from_array(y, [max(n // 2, 1) for n in y.shape])


@settings(max_examples=60)
@given(calls(SMALL | LARGE), FAULTS)
def test_dask_refuses_what_is_refused_in_memory(call, fault):
    y, options = spoilt(*call, fault, np.random.default_rng(call[0].size))
    if isinstance(options["sigma"], np.ndarray):
        options["sigma"] = halved(options["sigma"])
    for given_y in y, halved(y):
        with pytest.raises(ValueError, match=r"infinite|sigma|NaN|gaps"):
            np.asarray(bf.denoise(given_y, **options))
        if fault in ("infinite", "empty"):
            with pytest.raises(ValueError, match=r"infinite|NaN"):
                bf.estimate_noise(given_y, axes=options["axes"])


@settings(max_examples=60)
@given(calls(LARGE | LARGE | SMALL), st.booleans())
def test_dask_gives_what_is_given_in_memory(call, fill):
    y, options = call
    expected = bf.denoise(y, fill=fill, **options)
    found = bf.denoise(halved(y), fill=fill, **options).compute()
    np.testing.assert_allclose(
        found, expected, rtol=1e-5, atol=1e-5 * np.nanquantile(np.abs(y), 0.5, method="lower")
    )
