import numpy as np
import pytest
from support import grid_points, polynomial, scene

import besovfit as bf
from besovfit._denoise.rules import EFFORTS

efforts = pytest.mark.parametrize("effort", EFFORTS)


@efforts
@pytest.mark.parametrize("shape", [(200_003,), (310, 4700), (70, 90, 41), (17, 20, 19, 35)])
def test_tiles_threads_and_working_in_place_change_nothing(shape, effort):
    y = scene(shape).astype(np.float32)
    expected = bf.denoise(y, effort=effort, threads=1)
    np.testing.assert_array_equal(bf.denoise(y, effort=effort, threads=5), expected)
    assert bf.denoise(y, effort=effort, threads=3, out=y) is y
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((70, 300), (1,)),
        ((300, 70), (0,)),
        ((9, 40, 11, 30), (1, 3)),
        ((3, 200, 190), (1, 2)),
        ((20_000, 9), (0,)),
    ],
)
def test_items_of_a_batch_get_what_they_would_alone(shape, axes):
    y = np.moveaxis(scene(shape), axes, range(-len(axes), 0))
    items = y.shape[: -len(axes)]
    y *= np.geomspace(1e-3, 1e3, np.prod(items)).reshape(items + (1,) * len(axes))
    together = bf.denoise(np.moveaxis(y, range(-len(axes), 0), axes), axes=axes)
    together = np.moveaxis(together, axes, range(-len(axes), 0))
    for index in np.ndindex(items):
        np.testing.assert_allclose(together[index], bf.denoise(y[index]), rtol=1e-12)


@efforts
@pytest.mark.parametrize(
    ("shape", "order"),
    [((999,), None), ((70, 101), None), ((30, 17, 41), None), ((2**20,), 6), ((70, 101), 8)],
)
def test_polynomials_come_back(shape, order, effort):
    y = polynomial(shape, order or 4)(grid_points(shape))
    np.testing.assert_allclose(bf.denoise(y, 0.1, effort=effort, order=order), y, atol=1e-8)
    np.testing.assert_allclose(bf.denoise(y.astype("f4"), effort=effort, order=order), y, atol=2e-6)


@efforts
def test_no_noise_returns_the_data(effort):
    y = scene((50, 60))
    np.testing.assert_array_equal(bf.denoise(y, 0, effort=effort), y)


def test_negated_counts_give_the_negated_result():
    y = np.random.default_rng(0).poisson(30 * np.abs(scene((90, 100), 0)) + 2)
    negated = bf.denoise(-y, bf.Noise(1, gain=-1))
    np.testing.assert_allclose(-negated, bf.denoise(y, bf.Noise(1, gain=1)), rtol=0, atol=1e-3)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "f2", "f4"])
def test_dtype_rounds_and_saturates(dtype):
    y = 30 * scene((60, 70))
    exact = bf.denoise(y)
    if np.dtype(dtype).kind != "f":
        exact = np.rint(exact).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    out = np.empty(y.shape, dtype, order="F")
    for result in bf.denoise(y, dtype=dtype), bf.denoise(y, out=out):
        assert result.dtype == dtype
        np.testing.assert_allclose(result, exact, rtol=1e-3 if dtype == "f2" else 1e-6)


def test_clip_and_an_out_that_overlaps():
    y = scene((300, 301))
    np.testing.assert_array_equal(bf.denoise(y, clip=(0, None)), bf.denoise(y).clip(0))
    expected = bf.denoise(y[1:])
    np.testing.assert_array_equal(bf.denoise(y[1:], out=y[:-1]), expected)


def test_an_error_in_place_loses_nothing():
    y = scene((40, 300))
    y[-1, -1] = np.inf
    before = y.copy()
    for axes in 1, (0, 1):
        with pytest.raises(ValueError, match="infinite"):
            bf.denoise(y, axes=axes, out=y)
        np.testing.assert_array_equal(y, before)


def test_progress(capsys):
    seen = []
    bf.denoise(scene((3, 4, 500)), axes=2, progress=seen.append)
    assert seen == pytest.approx([0, 1 / 3, 2 / 3, 1], abs=1e-9)
    bf.denoise(scene((500,)), progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "most"}, "'fast', 'balanced', 'best'"),
        ({"order": 9}, "order"),
        ({"axes": 2}, "axes"),
        ({"axes": (0, 0)}, "repeats"),
        ({"axes": "x"}, "no names"),
        ({"clip": (2, 1)}, "clip"),
        ({"out": np.empty(3)}, "out"),
        ({"dtype": complex}, "dtype"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bf.denoise(np.ones((20, 20)), **options)
