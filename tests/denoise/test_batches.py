"""Items of a batch go side by side through the core. None may feel its neighbours."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import scene

import besovfit as bf
from besovfit._denoise import memory

KINDS = "plain", "scattered gaps", "one long gap", "correlated", "counts", "rising", "constant"


def item(kind, shape, seed):
    generator = np.random.default_rng(seed)
    clean, noise = scene(shape, sigma=0), generator.standard_normal(shape)
    place = np.indices(shape)[-1] / shape[-1]
    match kind:
        case "scattered gaps":
            return np.where(generator.random(shape) < 0.3, np.nan, clean + noise)
        case "one long gap":
            return np.where(abs(place - generator.uniform(0.3, 0.7)) < 0.15, np.nan, clean + noise)
        case "correlated":
            return clean + 2 * ndimage.gaussian_filter(noise, 0.8)
        case "counts":
            return generator.poisson(4 * (clean + 6)).astype(float)
        case "rising":
            return clean + noise * 5**place / 2
        case "constant":
            return np.full(shape, 3.0)
    return clean + noise


def batch(kinds, shape):
    return np.stack([item(kind, shape, seed) for seed, kind in enumerate(kinds)])


def own_axes(shape):
    return tuple(range(1, len(shape) + 1))


mixtures = st.lists(st.sampled_from(KINDS), min_size=2, max_size=21)
item_shapes = st.sampled_from(
    [(12,), (33,), (100,), (257,), (700,), (13, 18), (40, 31), (9, 8, 11)]
)


@given(mixtures, item_shapes, st.booleans())
def test_any_mixture_gets_what_each_item_would_alone(kinds, shape, fill):
    y = batch(kinds, shape)
    together = bf.denoise(y, axes=own_axes(shape), fill=fill)
    np.testing.assert_allclose(together, [bf.denoise(each, fill=fill) for each in y], atol=1e-4)


@given(mixtures, item_shapes)
def test_each_item_has_the_noise_map_that_it_has_alone(kinds, shape):
    y = batch(kinds, shape)
    together = bf.estimate_noise(y, axes=own_axes(shape)).map(y)
    np.testing.assert_allclose(together, [bf.estimate_noise(a).map(a) for a in y], rtol=1e-5)


@given(mixtures, item_shapes)
def test_each_item_follows_its_own_sigma_map(kinds, shape):
    y = batch(kinds, shape)
    sigma = np.random.default_rng(0).uniform(0.5, 3, y.shape)
    alone = [bf.denoise(*pair) for pair in zip(y, sigma, strict=True)]
    np.testing.assert_allclose(bf.denoise(y, sigma, axes=own_axes(shape)), alone, atol=1e-4)


@pytest.mark.parametrize("shape", [(60,), (400,), (24, 30)])
def test_channels_are_rotated_as_they_would_be_alone(shape):
    y = np.stack([batch([kind] * 3, shape) * (1 + k) for k, kind in enumerate(KINDS * 2)])
    together = bf.denoise(y, axes=tuple(range(2, y.ndim)), channel_axis=1)
    np.testing.assert_allclose(together, [bf.denoise(a, channel_axis=0) for a in y], atol=1e-3)


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
def test_slabs_make_no_difference(axis, told, monkeypatch):
    y = np.moveaxis(batch(KINDS * 30, (90,)), 1, axis).copy()
    sigma = bf.estimate_noise(y, axes=axis) if told else None
    whole = bf.denoise(y, sigma, axes=axis)
    monkeypatch.setattr(memory, "SLAB", 100)
    np.testing.assert_allclose(bf.denoise(y, sigma, axes=axis), whole, atol=1e-4)


def test_a_wide_table_of_mixed_types_keeps_its_columns_in_order():
    y = batch(KINDS[:4] * 10, (80,)).T
    frame = pd.DataFrame(y).astype(dict.fromkeys(range(0, 40, 3), np.float32))
    result = bf.denoise(frame)
    assert result.columns.equals(frame.columns)
    for name in frame:
        np.testing.assert_allclose(result[name], bf.denoise(frame[name].to_numpy(float)), atol=1e-4)
