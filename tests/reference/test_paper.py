"""The reference against one literal least-squares solve per cube, and the schedule by hand."""

import math

import numpy as np
import pytest

import besovfit as bf
from besovfit import reference


def literal(y, order, thresholds):
    """Section 3 of the paper, cube by cube."""
    depth = (max(y.shape) - 1).bit_length()
    terms = [t for t in np.ndindex(*[order] * y.ndim) if sum(t) < order]
    before, estimate = np.zeros(y.shape), np.zeros(y.shape)
    for k, threshold in enumerate(thresholds):
        side, fitted = 2 ** (depth - k), np.zeros(y.shape)
        for cell in np.ndindex(*(-(-n // side) for n in y.shape)):
            cube = tuple(slice(i * side, (i + 1) * side) for i in cell)
            values = y[cube]
            x = np.indices(values.shape).reshape(y.ndim, -1).T / values.shape
            own = [t for t in terms if all(np.less(t, values.shape))]
            powers = np.array([np.prod(x ** np.array(t), axis=1) for t in own]).T
            fitted[cube] = (
                powers @ np.linalg.lstsq(powers, values.ravel(), rcond=None)[0]
            ).reshape(values.shape)
            # In lexicographic order, orthogonalising the powers gives the Gram products.
            basis = np.linalg.qr(powers)[0] * math.sqrt(values.size)
            c = basis.T @ (fitted - before)[cube].ravel() / values.size
            full = math.prod(min(side, n) for n in y.shape)
            c[np.abs(c) <= threshold * math.sqrt(full / values.size)] = 0
            estimate[cube] += (basis @ c).reshape(values.shape)
        before = fitted
    return estimate


@pytest.mark.parametrize(
    "shape", [(256,), (129,), (3,), (32, 32), (19, 45), (16, 16, 16), (5, 1, 33)]
)
@pytest.mark.parametrize("s", [0.8, 1.5, 2.5])
def test_reference_is_the_literal_algorithm(shape, s, normal):
    y, model = normal(*shape).cumsum(axis=-1), bf.Besov(s, math.inf, radius=1)
    options = {"model": model, "beta": len(shape) / 2 + 0.3}
    f = bf.fit(y, 3, spacing=1, **options)
    np.testing.assert_allclose(
        reference.fit(y, 3, **options), literal(y, f.order, f.thresholds), atol=1e-9
    )


def test_thresholds_are_104_and_105():
    # s = 1, d = 1: epsilon^(-1/s) = (1024 / 0.01)^(1/3) = 46.8, so k* = 6.
    f = bf.fit(np.zeros(1024), 0.1, model=bf.Besov(1, 2, radius=1), beta=1.5)
    np.testing.assert_allclose(f.thresholds, [0] * 7 + [2**-6 * 2**1.5, 2**-6 * 2**3])


@pytest.mark.parametrize(
    ("sigma", "last_whole"), [(1, 5), (1 + 1e-9, 4), (1 - 1e-9, 5), (2**1.5, 4), (8, 3)]
)
def test_k_star_at_exact_powers_of_two(sigma, last_whole):
    f = bf.fit(np.zeros(4096), sigma, model=bf.Besov(1, 2, radius=1))
    assert np.count_nonzero(f.thresholds == 0) == last_whole + 1


def test_step_0_needs_a_stated_radius(normal):
    y = 1000 + 300 * normal(256, 256)
    assert not bf.fit(y, 256, model=bf.Besov(1.5, 2, radius=1)).grid().any()
    assert bf.fit(y, 255.9, model=bf.Besov(1.5, 2, radius=1)).grid().any()
    assert bf.fit(y, 300, model=bf.Besov(1.5, 2)).grid().mean() == pytest.approx(1000, abs=5)


def test_no_noise_gives_the_finest_least_squares(normal):
    y = normal(64)
    lines = [np.polyval(np.polyfit(range(4), leaf, 1), range(4)) for leaf in y.reshape(-1, 4)]
    np.testing.assert_allclose(
        bf.fit(y, 0, model=bf.Besov(1.5, 2)).grid(), np.ravel(lines), atol=1e-12
    )
