"""Types, shapes and borders, for `fit` and `denoise` alike."""

import numpy as np
import pytest
from support import STEP, T, layouts, rms, scene

import besovfit as bf

METHODS = {
    "fit": lambda y, sigma=None: bf.fit(y, sigma).grid(),
    "paper": lambda y, sigma=None: bf.fit(y, sigma, model=bf.Besov(2.5, 2)).grid(),
    "fast": lambda y, sigma=None: bf.denoise(y, sigma, effort="fast"),
    "balanced": bf.denoise,
    "best": lambda y, sigma=None: bf.denoise(y, sigma, effort="best"),
}


@pytest.fixture(params=METHODS)
def smooth(request):
    return METHODS[request.param]


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_keep_their_units(smooth, dtype, normal):
    y = np.rint(60 * STEP + 5 * normal(1000) + 100)
    result = smooth(y.astype(dtype))
    assert result.dtype == np.float64
    np.testing.assert_array_equal(result, smooth(y))


@pytest.mark.parametrize(
    ("given", "result"), [("f2", "f4"), ("f4", "f4"), ("g", "f8"), ("?", "f8"), ("c8", "c8")]
)
def test_result_types(smooth, given, result):
    assert smooth(scene((40, 50)).astype(given)).dtype == result


@pytest.mark.parametrize("shape", [(1001,), (150, 260), (20, 33, 70)])
def test_layout_does_not_matter(smooth, shape, tmp_path):
    y = scene(shape)
    np.save(tmp_path / "y.npy", y)
    expected = smooth(y)
    for name, same in (layouts(y) | {"mapped": np.load(tmp_path / "y.npy", mmap_mode="r")}).items():
        np.testing.assert_array_equal(smooth(same), expected, err_msg=name)
        np.testing.assert_array_equal(same, scene(shape))


def test_complex_data(smooth, normal):
    clean = np.exp(8j * T)
    assert rms(smooth(clean + 0.1 * (normal(1000) + 1j * normal(1000))) - clean) < 0.05


@pytest.mark.parametrize("shape", [(37, 101), (5, 1, 33), (2,), (1,), (1, 1), (3, 3), (1, 50)])
def test_small_shapes(smooth, shape, normal):
    result = smooth(normal(*shape))
    assert result.shape == shape
    assert np.isfinite(result).all()


@pytest.mark.parametrize(
    ("y", "sigma", "message"),
    [
        ([], None, "y is empty"),
        (3.0, None, "y must be an array"),
        (["a", "b"], None, "y must hold numbers"),
        ("scan.tif", None, "Read a file into an array"),
        (object(), None, "of type object: pass the array"),
        ([[1, 2], [3]], None, "y must be a rectangular"),
        (np.r_[STEP, np.inf], None, r"y must be finite.*\(1000,\)"),
        (np.r_[-np.inf, np.nan, STEP], 1, "y must be finite"),
        (np.full(99, np.nan), None, "all NaN"),
        (STEP, -1, "sigma.*negative"),
        (STEP, np.nan, "sigma"),
        (STEP, "auto", "sigma"),
        (np.ones((8, 64, 64)), [1, 2, 3], "noise level.*not a width"),
        (np.ones((1000, 4)), None, "channel_axis"),
        (np.ones((64, 64, 3)), None, "channel_axis"),
        (np.ones((2,) * 7), None, "axes"),
    ],
)
def test_bad_input_names_the_cause(smooth, y, sigma, message):
    with pytest.raises((ValueError, TypeError), match=message):
        smooth(y, sigma)


def test_an_x_in_the_place_of_sigma_or_y_is_pointed_out(smooth, normal):
    x = np.linspace(0, 6, 500)
    y = 3 + np.sin(x) + 0.1 * normal(500)
    for arguments in (y, x), (y, x[::-1]), (x, y):
        with pytest.warns(UserWarning, match="spacing=x"):
            smooth(*arguments)


def test_error_bars_that_rise_are_not_taken_for_an_x(smooth, normal):
    errors = np.linspace(0.01, 0.3, 1000)
    assert rms(smooth(STEP + errors * normal(1000), errors) - STEP) < 2 * rms(errors)


def test_nearby_lengths_have_about_the_same_error(smooth, normal):
    def error(n):
        clean = np.sin(6 * np.arange(n) / 1024)
        return rms([smooth(clean + 0.1 * normal(n), 0.1) - clean for _ in range(30)])

    errors = [error(n) for n in (1021, 1024, 1025)]
    assert max(errors) < 1.3 * min(errors)


def test_ends_of_a_steep_ramp(smooth, normal):
    assert np.abs(smooth(100 * T + 0.1 * normal(1000)) - 100 * T).max() < 0.1


@pytest.mark.parametrize("value", [0, 7.3])
@pytest.mark.parametrize("sigma", [None, 0, 1])
def test_constants_come_back(smooth, value, sigma):
    np.testing.assert_allclose(smooth(np.full((33, 70), value), sigma), value, atol=1e-12)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 3), (-5, 100), (1e150, 0), (1e-150, 0)])
def test_results_follow_scale_and_offset(smooth, scale, offset, normal):
    y = STEP + 0.1 * normal(1000)
    np.testing.assert_allclose((smooth(scale * y + offset) - offset) / scale, smooth(y), atol=2e-5)
