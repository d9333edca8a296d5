import numpy as np
import pytest
from scipy.signal import savgol_filter
from support import T, rms

import besovfit as bf


def test_gradient_of_a_plane_in_physical_units():
    x, y = np.ix_(2 * np.arange(37), -0.5 * np.arange(101))
    for sigma in None, 0, 1:
        np.testing.assert_allclose(bf.derivative(3 * x - 7 * y, (1, 0), (2, -0.5), sigma), 3)
        np.testing.assert_allclose(bf.derivative(3 * x - 7 * y, (0, 1), (2, -0.5), sigma), -7)


@pytest.mark.parametrize("nu", [(2,), (5,), (1, 1), (0, 2), (1, 0, 1), (2, 1, 0), (1, 0, 0, 1)])
def test_higher_and_mixed_derivatives_of_powers(nu):
    axes = np.ix_(*[np.linspace(1, 2, 31 + 3 * a) for a in range(len(nu))])
    y = np.prod(np.broadcast_arrays(*(x**k for x, k in zip(axes, nu, strict=True))), axis=0)
    expected = np.prod([np.arange(1, k + 1).prod() for k in nu])
    result = bf.derivative(y, nu, [np.ptp(x) / (x.size - 1) for x in axes], 0.01)
    np.testing.assert_allclose(result, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("f", "most"),
    [
        (lambda t: np.sin(5 * t) + np.tanh((t - 0.6) / 0.005), 0.6),
        (lambda t: np.exp(-(((t - 0.3) / 0.1) ** 2)) + 1 / (1 + ((t - 0.7) / 0.004) ** 2), 0.6),
        (lambda t: np.sin(6 * t), 1.0),
        (lambda t: np.sin(30 * t), 1.5),
        (lambda t: np.exp(2 * t), 1.5),
    ],
)
def test_against_savitzky_golay_with_its_best_window(f, most, normal):
    y, slope = f(T) + 0.03 * normal(30, 1000), f(T + 1e-20j).imag / 1e-20
    windows = np.geomspace(7, 900, 25).astype(int) | 1
    best = min(rms(savgol_filter(y, w, 3, 1, T[1]) - slope) for w in windows)
    assert rms(bf.derivative(y, 1, T[1], axes=1) - slope) < most * best


@pytest.mark.parametrize(("n", "most"), [(30, 0.45), (200, 0.3), (1000, 0.2)])
def test_the_ends_of_slow_tones(n, most, normal):
    t = np.linspace(0, 1, n)
    angles = 3 * t + np.linspace(0, 6, 200)[:, None]
    result = bf.derivative(np.sin(angles) + 0.02 * normal(200, n), 1, t[1], 0.02, axes=1)
    assert rms((result - 3 * np.cos(angles))[:, [0, -1]]) < most


def test_fine_grids_do_not_magnify_rounding(normal):
    x = np.linspace(0, 6, 10**6)
    y = (np.sin(x) + 0.01 * normal(x.size)).astype(np.float32)
    assert rms(bf.derivative(y, 2, x[1]) + np.sin(x)) < 0.02


@pytest.mark.parametrize(
    "x", [np.geomspace(1, 6, 900), np.linspace(2.5, 1, 900) ** 2, np.geomspace(1, 6, 900).round(4)]
)
def test_smoothly_uneven_and_descending_coordinates(x, normal):
    y = np.sin(x) + 0.002 * normal(900)
    assert rms(bf.derivative(y, 1, x) - np.cos(x)) < 0.01
    assert rms(bf.derivative(y, 2, x) + np.sin(x)) < 0.08


def test_missing_rows_are_gaps(normal):
    present = np.r_[0:300, 340:1000:1][normal(960) < 1]
    y = np.sin(6 * T) + 0.01 * normal(1000)
    with_gaps = np.full(1000, np.nan)
    with_gaps[present] = y[present]
    result = bf.derivative(y[present], 1, T[present], 0.01)
    expected = bf.derivative(with_gaps[present[0] : present[-1] + 1], 1, T[1], 0.01)
    np.testing.assert_allclose(result, expected[present - present[0]], atol=1e-9)
    assert rms(result - 6 * np.cos(6 * T[present])) < 0.15


@pytest.mark.parametrize(
    ("nu", "options", "message"),
    [
        ((1, 1), {"order": 2}, "order must be above"),
        (1, {}, "one entry for each"),
        ((0, 5), {}, "more than its 5"),
        ((1, 1), {"axes": 0}, "not in axes"),
    ],
)
def test_a_derivative_is_never_zero_for_want_of_degree(nu, options, message):
    with pytest.raises(ValueError, match=message):
        bf.derivative(np.ones((30, 5)), nu, 1, **options)


@pytest.mark.parametrize(
    "second", [T, list(T), np.arange(1000), 0.01, (T,), np.timedelta64(1, "s")]
)
def test_a_spacing_in_the_place_of_nu_is_told_where_to_go(second):
    with pytest.raises(TypeError, match=r"derivative\(y, 1, t\)"):
        bf.derivative(T, second)


def test_a_scale_beyond_single_precision():
    y = (1e-20 * np.arange(200) ** 3).astype(np.float32)
    np.testing.assert_allclose(bf.derivative(y, 3, 1e-15, 1e-19)[50:150], 6e25, rtol=1e-2)
    with pytest.raises(ValueError, match="overflows"):
        bf.derivative(np.ones((20, 20)), (1, 1), 1e-200)
