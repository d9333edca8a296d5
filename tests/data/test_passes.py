"""The core's passes over every sample, against NumPy's, for any type, layout and number of axes."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from besovfit._data import passes
from besovfit._data.passes import Finishing

SHAPES = (1,), (5,), (70_001,), (3, 40_000), (211, 173), (9, 1, 50, 90), (2, 3) * 4 + (7, 2)


@st.composite
def arrays(draw, types=("f4", "f8", "c8", "c16", "i2", "u1")):
    """With gaps where the type can have them, and with its axes in memory in any order."""
    shape, dtype = draw(st.sampled_from(SHAPES)), np.dtype(draw(st.sampled_from(types)))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    values = rng.integers(0, 100, shape).astype(dtype)
    if dtype.kind == "c":
        values.imag = rng.integers(-50, 50, shape)
    if dtype.kind in "fc":
        gaps = rng.random(shape) < draw(st.sampled_from([0, 0.3, 0.9999]))
        values[gaps] *= np.nan
    order = rng.permutation(len(shape))
    values = values.transpose(order).copy().transpose(np.argsort(order))
    return np.flip(values) if draw(st.booleans()) else values


def mask_for(values):
    return np.random.default_rng(1).random(values.shape) < 0.4


threads = st.sampled_from([1, 3])


@given(arrays(), st.booleans(), threads)
def test_scan(values, has_mask, threads):
    mask = mask_for(values) if has_mask else None
    seen = values[~mask] if has_mask else values.ravel()
    numbers = np.concatenate([seen.real, seen.imag] if values.dtype.kind == "c" else [seen])
    observed = numbers[~np.isnan(numbers)].astype(float)
    expected = observed.min(initial=np.inf), observed.max(initial=-np.inf), np.isnan(seen).any()
    assert passes.scan(values, threads, mask) == expected


@given(arrays(), st.sampled_from([1, 10, 10**6]))
def test_first_observed(values, count):
    expected = np.flatnonzero(~np.isnan(values))[:count]
    np.testing.assert_array_equal(passes.first_observed(values, count), expected)


@given(arrays(), threads)
def test_mark_gaps(values, threads):
    mask = mask_for(values)
    expected = np.where(mask, np.nan, values)
    for marks in mask, np.where(mask, np.nan, 0):
        result = passes.mark_gaps(values, marks, threads=threads)
        np.testing.assert_array_equal(result, expected)
        np.testing.assert_array_equal(np.isnan(result.real), np.isnan(expected))


@given(arrays(), st.integers(0, 9), threads)
def test_take(values, axis, threads):
    axis %= values.ndim
    sources = np.flatnonzero(np.random.default_rng(2).random(values.shape[axis]) < 0.8)
    sources = np.insert(sources, [len(sources) // 2] * 3, -1)
    absent = (sources < 0).reshape((-1,) + (1,) * (values.ndim - 1 - axis))
    expected = np.where(absent, np.nan, np.take(values, sources, axis))
    np.testing.assert_array_equal(passes.take(values, sources, axis, threads), expected)


@given(arrays(("f8", "c16")), threads)
def test_sum_of_products(values, threads):
    first, last = np.arange(values.shape[-1]) / 8, np.full((1,) * values.ndim, -3.0)
    terms = [[values, first], [np.flip(values), last]]
    result = passes.sum_of_products(terms, Finishing(scale=2), values.dtype, threads)
    np.testing.assert_array_equal(result, 2 * (values * first + np.flip(values) * last))


def test_finishing_clips_and_rounds():
    values = np.linspace(-20, 20, 1001)
    result = passes.sum_of_products([[values]], Finishing(False, 10, -50.2, 900), np.dtype("i1"))
    np.testing.assert_array_equal(result, np.rint(10 * values).clip(-50, 127))


@pytest.mark.parametrize("chunks", [(7, 100), (50, 13)])
def test_dask_arrays_get_the_same(chunks, normal):
    values, factor = normal(50, 100), normal(50, 1)
    values[3, 4] = np.nan
    lazy, sources = da.from_array(values, chunks), np.array([0, 1, -1, 5, -1, -1, 30])
    assert passes.scan(lazy) == passes.scan(values)
    for call in (
        lambda y: passes.mark_gaps(y, factor > 0),
        lambda y: passes.take(y, sources, 0),
        lambda y: passes.sum_of_products([[y, factor]], Finishing(), np.dtype("f4")),
    ):
        assert isinstance(call(lazy), da.Array)
        np.testing.assert_array_equal(call(lazy), call(values), strict=True)
