import json
import pickle

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from support import STEP, grid_points, polynomial, scene

import besovfit as bf

MODELS = [None, bf.Besov(3.5, 2)]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", [(65,), (37, 101), (200, 5), (9, 17, 12)])
def test_polynomials_have_exact_values_derivatives_and_grids(shape, model):
    d, exact = len(shape), polynomial(shape, 4)
    f = bf.fit(exact(grid_points(shape)), 0, model=model)
    points = np.random.default_rng(0).random((50, d))
    points[:2] = [[0], [1]]
    np.testing.assert_allclose(f(points).ravel(), exact(points), atol=1e-9)
    for step in np.eye(d):
        slope = exact(points + 1e-20j * step).imag / 1e-20
        np.testing.assert_allclose(f(points, step.astype(int)).ravel(), slope, atol=1e-7)
    other = tuple(n + 7 for n in shape)
    np.testing.assert_allclose(f.grid(other), exact(grid_points(other)), atol=1e-9)


def test_physical_units_with_a_descending_axis():
    x, y = np.ix_(1 + 2 * np.arange(30), 4 - 0.5 * np.arange(41))
    f = bf.fit(3 * x - 7 * y, spacing=(2, -0.5), origin=(1, 4))
    np.testing.assert_array_equal(f.bounds, [[1, 61], [-16.5, 4]])
    corners = [[1, 4], [61, -16.5], [20.3, 0.1]]
    np.testing.assert_allclose([f(corners, (1, 0)), f(corners, (0, 1))], [[3] * 3, [-7] * 3])
    assert f.integral([(1, 3), (0, 2)]) == pytest.approx(4 * (3 * 2 - 7 * 1))
    assert f.integral([(3, 1), (0, 2)]) == pytest.approx(4)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sigma", [0, 1])
def test_integral_is_that_of_the_values(model, sigma):
    f = bf.fit(scene((41, 70)), sigma, model=model, spacing=1)
    nodes, weights = np.polynomial.legendre.leggauss(3)
    x, y = (
        (np.arange(a, b, 0.5)[:, None] + (nodes + 1) / 4).ravel() for a, b in ((2.5, 41), (0, 66.5))
    )
    values = f(np.stack(np.meshgrid(x, y, indexing="ij"), -1))
    expected = np.resize(weights / 4, len(x)) @ values @ np.resize(weights / 4, len(y))
    assert f.integral([(2.5, 41), (0, 66.5)]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("order", [1, 2, 3, None])
def test_overshoots_as_a_cubic_spline_does_at_most(order, normal):
    x = np.linspace(0, 299, 9000)
    for y in (np.arange(300) > 133) * 1.0, np.sign(normal(300)), np.arange(300) % 7 == 0:
        ours, spline = bf.fit(y, 0, order=order, spacing=1)(x), CubicSpline(range(300), y)(x)
        assert np.ptp(ours) <= np.ptp(spline) + 1e-4  # the two treat the ends differently


@pytest.mark.parametrize("points", [-0.01, 1.01, np.nan, [0.5, np.inf]])
def test_points_outside_are_refused(points):
    with pytest.raises(ValueError, match="must lie in the box"):
        bf.fit(STEP)(points)


def test_a_derivative_beyond_the_order_is_refused():
    with pytest.raises(ValueError, match="order=3"):
        bf.fit(STEP, order=2)(0.5, 2)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_survives_saving_and_pickling(tmp_path, model, dtype):
    y = scene((130, 9)) * (1 + 2j if dtype == np.complex128 else 1)
    f = bf.fit(y.astype(dtype), model=model, spacing=(1, -2), origin=3)
    f([5, 0])
    f.save(tmp_path / "estimate")
    for copy in bf.load(tmp_path / "estimate"), pickle.loads(pickle.dumps(f)):
        assert np.array_equal(copy.grid(), f.grid())
        assert (repr(copy), copy([5, 0]), copy.beta) == (repr(f), f([5, 0]), f.beta)
    assert [path.name for path in tmp_path.iterdir()] == ["estimate"]


def test_edited_axes_are_refused(tmp_path):
    state = bf.fit(scene((20, 21, 40)), model=MODELS[1]).__getstate__()
    state["header"] = str(state["header"]).replace("[0, 1, 2]", "[1, 0, 2]")
    np.savez(tmp_path / "f.npz", **state)
    with pytest.raises(ValueError, match="its axes"):
        bf.load(tmp_path / "f.npz")


def test_reads_format_version_1(tmp_path):
    header = {"format": "besovfit.Estimate", "version": 1, "shape": [4], "order": 2, "axes": [0]}
    header |= {"dtype": "float64", "model": None, "origin": [0], "spacing": [1], "sigma": 0}
    header |= {"q": 2, "beta": None, "thresholds": [0, 0, 0]}
    np.savez(
        tmp_path / "f.npz",
        header=json.dumps(header),
        keys=np.int64([0, 1, 4]),
        values=[2, 20**0.5, 2**0.5],
    )
    np.testing.assert_allclose(bf.load(tmp_path / "f.npz").grid(), [-2, 0, 3, 5], atol=1e-14)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda a: {"keys": a["keys"][::-1]}, "out of order"),
        (lambda a: {"keys": a["keys"] + 10**9}, "out of range"),
        (lambda a: {"header": str(a["header"]).replace("[0]", "[1]")}, "its axes"),
        (lambda a: {"values": a["values"].astype(object)}, "pickle"),
        (lambda a: {"header": str(a["header"]).replace('"version": 1', '"version": 9')}, "upgrade"),
    ],
)
def test_damaged_files_are_refused(tmp_path, damage, message):
    path = tmp_path / "f.npz"
    bf.fit(STEP, model=MODELS[1]).save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | damage(arrays))
    with pytest.raises(ValueError, match=message):
        bf.load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="not a usable"):
        bf.load(path)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1"])
@pytest.mark.parametrize("threads", [1, 2])
def test_points_of_any_type_reach_axes_that_the_core_reorders(dtype, threads):
    x, z = np.ix_(2.0 * np.arange(120), 5 - 0.5 * np.arange(9))  # the short axis gives way
    f = bf.fit(x**2 * z, 0, order=4, spacing=(2, -0.5), origin=(0, 5), threads=threads)
    points = np.random.default_rng(0).integers((0, 1), (240, 6), (10_000, 2)).astype(dtype)
    x, z = points.T.astype(float)
    np.testing.assert_allclose(f(points), x**2 * z, atol=1e-6)
    np.testing.assert_allclose(f(points, nu=(1, 1)), 2 * x, atol=1e-6)
    points[[6000, 9000]] = (3, 7), (4, 8)
    with pytest.raises(ValueError, match=r"\[3.0, 7.0\] is outside"):
        f(points)
