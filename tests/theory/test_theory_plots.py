"""The plots draw what they say."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import besovfit as bf
from besovfit import theory


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata()


def step(shape):
    return (np.indices(shape).sum(axis=0) > 20) + np.random.default_rng(0).normal(0, 0.1, shape)


@pytest.mark.parametrize("spacing", [2, -0.5])
def test_curve(ax, spacing):
    y = step((100,))
    f = bf.fit(y, 0.1, spacing=spacing, origin=3)
    assert theory.plot_estimate(f, y, ax) is ax
    np.testing.assert_allclose(line(ax, "data").T, [3 + spacing * np.arange(100), y])
    x, values = line(ax, "estimate").T
    np.testing.assert_allclose(values, f(x))
    np.testing.assert_allclose(line(ax, "partition")[::3, 0], np.unique(f.cells()))


@pytest.mark.parametrize("shape", [(30, 41), (9, 30, 41), (5, 6, 17, 20)])
def test_the_outlines_tile_the_middle_slice(ax, shape):
    f = bf.fit(step(shape), 0.1, spacing=1)
    theory.plot_estimate(f, ax=ax)
    middle = tuple(n // 2 for n in shape[:-2])
    np.testing.assert_array_equal(ax.images[0].get_array(), f.grid()[middle])
    corners = line(ax, "partition").reshape(-1, 4, 2)[:, :3]
    assert np.ptp(corners, axis=1).prod(axis=1).sum() == shape[-2] * shape[-1]
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, shape[-1]), (shape[-2], 0))


def test_kept_coefficients_are_those_above_the_threshold(ax):
    y = step((256,))
    f = bf.fit(y, 0.1, model=bf.Besov(1.5, 1, radius=1))
    theory.plot_coefficients(f, y, ax)
    assert len(line(ax, "kept")) == f.n_coefficients
    for label in "kept", "dropped":
        x, size = line(ax, label).T
        assert set(size > f.thresholds[x.round().astype(int)]) == {label == "kept"}


def test_risk_curves_lie_over_the_rate(ax):
    model, m, sigma = bf.Besov(1, 2), [[64], [256]], [0, 0.1, 1]
    study = theory.risk(bf.fit, model, m, sigma, d=1, repeats=2)
    theory.plot_risk(study, model, ax)
    np.testing.assert_allclose(
        [c.lines[0].get_ydata().astype(float) for c in ax.containers], study.mean
    )
    dashed = [line.get_ydata() for line in ax.lines if line.get_linestyle() == "--"]
    np.testing.assert_allclose(dashed, bf.minimax_rate(m, sigma, model, d=1))
    assert ax.get_xlim()[0] == 0
    assert ax.get_xlim()[1] >= 1
