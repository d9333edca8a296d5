"""Samples at any coordinates: uneven, clustered, repeated and out of order."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import rms

import besovfit as bf

KINDS = {
    "jittered": lambda n, g: (np.arange(n) + g.uniform(-0.4, 0.4, n)) / n,
    "random": lambda n, g: g.random(n),
    "clustered": lambda n, g: (
        g.random(n // 5 + 4)[np.arange(n) % (n // 5 + 4)] + 1e-3 * g.random(n)
    ),
    "seasons": lambda n, g: (np.arange(n) % 4 + 0.5 * g.random(n)) / 3.5,
    "geometric": lambda n, g: np.geomspace(1e-3, 1, n),
    "repeated": lambda n, g: np.r_[0:5, g.integers(0, n // 3 + 5, n - 5)] / (n // 3 + 5),
}
kinds = pytest.mark.parametrize("kind", KINDS)


def sites(kind, n, seed=0):
    return KINDS[kind](n, np.random.default_rng(seed))


def front(x):
    return np.sin(5 * x) + np.tanh((x - 0.6) / 0.03)


def slope_of(f, x):
    return f(x + 1e-20j).imag / 1e-20


@given(
    st.sampled_from(list(KINDS)),
    st.integers(16, 700),
    st.integers(0, 99),
    st.sampled_from([None, 0.01, 10]),
    st.sampled_from(["fast", "balanced"]),
)
def test_a_cubic_in_the_true_positions_comes_back(kind, n, seed, sigma, effort):
    x = np.repeat(sites("random", n, seed), 2) if kind == "repeated" else sites(kind, n, seed)
    cubic = np.polynomial.Polynomial([3, -2, 5, -4])
    assert_allclose(bf.denoise(cubic(x), sigma, spacing=x, effort=effort), cubic(x), atol=1e-4)
    assert_allclose(
        bf.derivative(cubic(x), 1, x, sigma, effort=effort), cubic.deriv()(x), atol=1e-2
    )


def test_several_uneven_axes():
    x, y, z = np.ix_(sites("random", 40), sites("geometric", 30), np.arange(33.0))
    spacing = [x.ravel(), y.ravel(), 1]
    values = x**3 * y**2 - y * z
    assert_allclose(bf.denoise(values, 1, spacing=spacing), values, atol=1e-4)
    assert_allclose(bf.derivative(values, (1, 1, 0), spacing, 1), 6 * x**2 * y + 0 * z, atol=1e-3)


@kinds
@pytest.mark.parametrize("sigma", [0.1, 1e-4])
def test_blind_it_is_nearly_as_good_as_on_an_even_grid(kind, sigma, normal):
    x, even, noise = sites(kind, 1500), np.linspace(0, 1, 1500), sigma * normal(8, 1500)
    found = bf.estimate_noise(front(x) + noise, spacing=x, axes=1)
    assert found.sigma.mean() == pytest.approx(sigma, rel=0.1)
    errors = [rms(bf.denoise(front(t) + noise, spacing=t, axes=1) - front(t)) for t in (x, even)]
    assert errors[0] < 1.35 * errors[1]


@kinds
def test_slopes_are_tame_where_sites_crowd(kind, normal):
    x = sites(kind, 1500)
    result = bf.derivative(front(x) + 0.05 * normal(8, 1500), 1, x, axes=1)
    assert rms(result - slope_of(front, x)) < 0.2 * rms(slope_of(front, x))


@pytest.mark.parametrize("kind", ["jittered", "random", "clustered"])
def test_noise_free_samples_stay(kind):
    x = sites(kind, 800)
    assert_allclose(bf.denoise(front(x), spacing=x), front(x), atol=1e-5)


def test_gaps_and_a_sigma_map_at_uneven_sites(normal):
    x, sigma = sites("random", 2000), 1e-3 * np.exp(normal(2000) / 2)
    y = np.where(normal(2000) > 1, np.nan, front(x) + sigma * normal(2000))
    assert_array_equal(np.isnan(bf.denoise(y, sigma, spacing=x)), np.isnan(y))
    assert rms(bf.denoise(y, sigma, spacing=x, fill=True) - front(x)) < 3e-4


@kinds
def test_the_order_of_the_rows_does_not_matter(kind, normal):
    x = np.sort(sites(kind, 300))
    y, order = front(x) + 0.1 * normal(300), np.argsort(normal(300))
    assert_allclose(bf.derivative(y[order], 1, x[order], 0.1), bf.derivative(y, 1, x, 0.1)[order])


def test_dates_count_in_seconds():
    times = np.datetime64("2024-01-01") + (sites("random", 200) * 1e15).astype("m8[ns]")
    seconds = (times - times.min()) / np.timedelta64(1, "s")
    assert_allclose(bf.derivative(3 * seconds, 1, times), 3, rtol=1e-5)


def test_repeats_are_their_mean(normal):
    x = np.arange(60.0)
    y = np.sin(x / 9) + 0.3 * normal(4, 60)
    result = bf.denoise(y.ravel(), 0.3, spacing=np.tile(x, 4)).reshape(4, 60)
    assert_array_equal(result, np.broadcast_to(result[0], (4, 60)))
    assert rms(result[0] - bf.denoise(y.mean(axis=0), 0.15)) < 0.02


def test_repeats_keep_their_gaps_fill_values_and_spikes(normal):
    x = np.repeat(np.arange(50.0), 3)
    y = np.sin(x / 9) + 0.1 * normal(150)
    y[[4, 40, 100]] = np.nan, -9999, 30
    result = bf.denoise(y, spacing=x)
    assert_array_equal(result[[4, 40, 100]], y[[4, 40, 100]])
    assert np.abs(np.delete(result - np.sin(x / 9), [4, 40, 100])).max() < 0.1
    assert (
        np.abs(bf.denoise(y, spacing=x, outliers="remove", fill=True) - np.sin(x / 9)).max() < 0.1
    )
    for options in {"sigma": 0}, {"strength": 0}, {"sigma": 0, "outliers": "remove"}:
        assert_array_equal(bf.denoise(y, spacing=x, **options), y)


def test_repeated_counts_are_not_biased():
    random = np.random.default_rng(0)
    x = random.integers(0, 500, 3000)
    rate = 1.5 + np.sin(x / 80)
    result = bf.denoise(random.poisson(rate), bf.Noise(0, gain=1), spacing=x)
    assert abs(np.mean(result - rate)) < 0.05
    assert rms(result - rate) < 0.1


@kinds
def test_items_threads_and_chunks_make_no_difference(kind, normal):
    x = sites(kind, 400)
    y = front(x) + 0.05 * normal(9, 400) * np.geomspace(0.01, 1, 9)[:, None]
    whole = bf.derivative(y, 1, x, axes=1, threads=2)
    assert_allclose(bf.derivative(y[3], 1, x, threads=1), whole[3], atol=1e-4)
    lazy = bf.derivative(da.from_array(y, (5, 150)), 1, x, axes=1)
    assert lazy.chunks == ((5, 4), (150, 150, 100))
    assert_allclose(lazy.compute(), whole, atol=1e-4)


def test_a_long_axis_gives_what_a_short_one_would():
    x = np.sort(sites("random", 300_000))  # whose weights are not kept in a table
    assert_allclose(bf.derivative(x**3, 1, x, 1.0), 3 * x**2, atol=1e-4)


def test_memory_follows_the_samples_and_not_the_span(normal):
    x, y = np.r_[0:20, 900:920], normal(40, 40, 40)
    tracemalloc.start()
    bf.denoise(y, 1, spacing=[x, x, x])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * y.nbytes


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.arange(199.0), "spacing"),
        (np.r_[np.nan, 1:200], "finite"),
        (np.zeros(200), "only 1 distinct"),
    ],
)
def test_coordinates_that_give_no_slope_are_refused(x, message):
    with pytest.raises(ValueError, match=message):
        bf.derivative(np.ones(200), 1, x)


def test_infinity_among_repeats_is_refused():
    with pytest.raises(ValueError, match=r"inf.*\b5\b"):
        bf.denoise(np.r_[0:5, np.inf, 6:30], 1, spacing=np.arange(30) // 3)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("x", [np.geomspace(1e-9, 1e9, 33), np.r_[0:32, 1e12]])
def test_sites_over_many_decades_stay_near_their_samples(x, periodic, normal):
    y = (50 + 10 * normal(33, 70)).astype(np.float32)
    result = bf.denoise(y, bf.Noise(3, gain=2), spacing=[x, 1], periodic=periodic)
    assert np.abs(result - y).max() < 60
