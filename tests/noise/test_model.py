"""`Noise` as a value: nothing hidden, whole in a dictionary, and with a map."""

import dataclasses
import json
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import ndimage
from support import scene

import besovfit as bf

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"


def colours(kind):
    """Three channels that vary together, under a noise that fills some of the fields."""
    rng = np.random.default_rng(0)
    clean = (scene((160, 170), 0)[..., None] + 8) * [10, 8, 13]
    white = rng.standard_normal(clean.shape)
    return {
        "white": clean + 3 * white,
        "saturated": np.minimum(clean + 3 * white, 150),
        "counts": 2.0 * rng.poisson(clean),
        "correlated": clean + 12 * ndimage.gaussian_filter(white, (0.8, 0.8, 0)),
    }[kind]


KINDS = "white", "saturated", "counts", "correlated"


def through_json(noise):
    return bf.Noise.from_dict(json.loads(json.dumps(noise.to_dict(), allow_nan=False)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{"channel_axis": -1}, {"axes": (0, 1)}])
def test_its_fields_are_all_that_a_blind_call_knows(kind, options):
    y = colours(kind)
    noise = bf.estimate_noise(y, **options)
    fields = {field.name: getattr(noise, field.name) for field in dataclasses.fields(noise)}
    assert not any(name.startswith("_") for name in fields)
    assert fields.keys() == vars(noise).keys() == noise.to_dict().keys()
    for copy in through_json(noise), bf.Noise(**fields), pickle.loads(pickle.dumps(noise)):
        assert copy == noise
        assert hash(copy) == hash(noise)
        assert repr(copy) == repr(noise)
        np.testing.assert_array_equal(bf.denoise(y, copy, **options), bf.denoise(y, **options))
    assert noise[:] == noise
    assert through_json(noise[1:]) == noise[1:] != noise


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "needs the field 'sigma'"),
        ({"sigma": 1, "gian": 2}, "no field 'gian'"),
        ([1.0], "dictionary"),
        ({"sigma": "1"}, "sigma must hold numbers"),
        ({"sigma": [1, 2], "flat": [1, 2, 3]}, "flat must have the shape"),
        ({"sigma": [1, 2], "item_axes": [0, 1]}, "item_axes"),
        ({"sigma": [1, 2], "components": {"rotation": [[1]]}}, "needs the field 'noise'"),
        ({"sigma": [1, 2], "components": {"rotation": [1], "noise": {"sigma": 1}}}, "do not suit"),
        ({"sigma": 1, "profile": [1, -1]}, "not negative"),
        ({"sigma": 1, "gain": 1, "profile": [1, 2]}, "beside a gain"),
        ({"sigma": 1, "speckle": 1, "profile": [1, 2]}, "beside a gain or speckle"),
        ({"sigma": 1, "speckle": -1}, "speckle must not be negative"),
        ({"sigma": 1, "tails": float("inf")}, "tails must be real and finite"),
        ({"sigma": [1, 2], "rounding": [1, 2, 3]}, "must have one shape"),
        ({"sigma": 1, "field": [1, -1]}, "field must not be negative"),
        ({"sigma": 1, "field": []}, "field needs the axes"),
        ({"sigma": [1, 2], "field": [1, 2]}, "field needs the axes"),
        ({"sigma": [1, 2], "profile": [1, 2]}, "profile needs the axes"),
    ],
)
def test_a_bad_dictionary_names_the_cause(values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bf.Noise.from_dict(values)


@pytest.mark.parametrize("wrap", [np.asarray, lambda y: da.from_array(y, (90, 100, 3))])
@pytest.mark.parametrize("options", [{"channel_axis": -1}, {"axes": (0, 1)}])
def test_sigma_times_a_profile_is_a_sigma_map(wrap, options):
    y, sigma = colours("white"), np.array([2.0, 4.0, 8.0])
    profile = np.linspace(0.5, 2, 170) * np.ones((160, 1))
    y[:9], profile[:9] = np.nan, np.nan
    noise = through_json(bf.Noise(sigma, profile=profile[None]))
    sigma_map = profile[..., None] * sigma
    np.testing.assert_array_equal(noise.map(wrap(y)), sigma_map)
    expected = bf.denoise(y, sigma_map, **options)
    np.testing.assert_allclose(bf.denoise(wrap(y), noise, **options), expected, rtol=1e-9)
    np.testing.assert_allclose(bf.denoise(y[..., 1], noise[1]), bf.denoise(y[..., 1], 4 * profile))
    assert bf.fit(y[..., 1], noise[1]).sigma == 8


def test_the_map_lays_a_profile_as_denoise_does():
    y, profile = scene((30, 30, 30)), np.linspace(1, 2, 900).reshape(30, 30)
    noise = bf.Noise(2, profile=profile)
    for options in {"axes": (0, 1)}, {"channel_axis": 1}, {"axes": (1, 2)}:
        told = bf.denoise(y, noise.map(y, **options), **options)
        np.testing.assert_array_equal(bf.denoise(y, noise, **options), told)


@pytest.mark.parametrize("index", [np.s_[:2], np.s_[1], np.s_[..., 2], np.s_[1:, ..., ::2]])
def test_the_map_of_some_items(index, normal):
    y = normal(60, 4, 4) * np.geomspace(1, 99, 16).reshape(4, 4)
    noise = bf.estimate_noise(y.transpose(1, 0, 2), axes=1)
    part = np.moveaxis(y, 0, -1)[(*np.index_exp[index], slice(None))]
    along = 0 if index == np.s_[1] else 1
    found = noise[index].map(np.moveaxis(part, -1, along))
    np.testing.assert_allclose(found.mean(along), noise.sigma[index])


def test_speckle_tails_rounding_and_a_field_are_part_of_the_value():
    noise = bf.Noise([1, 2], speckle=0.1, tails=[0, 3], rounding=0.5, field=[[1, 2, 3]])
    assert through_json(noise) == pickle.loads(pickle.dumps(noise)) == noise
    assert noise[1] == bf.Noise(2, speckle=0.1, tails=3, rounding=0.5, field=[1, 2, 3])
    text = " ".join(repr(noise[1]).split())
    for words in "speckle of 10%", "1 to 3 times", "kurtosis of 3", "steps of 0.5":
        assert words in text
    for each in bf.Noise(1, speckle=0.1), bf.Noise(1, field=[1, 2]):
        with pytest.raises(ValueError, match="one sigma does not describe"):
            float(each)
    assert float(bf.Noise(2, tails=3, rounding=1)) == 2


def test_speckle_grows_on_the_side_of_the_gain():
    np.testing.assert_allclose(bf.Noise(3, offset=2, speckle=0.5).std([-6, 2, 10]), [3, 3, 5])
    np.testing.assert_allclose(bf.Noise(1, -1, 2, speckle=0.5).std([-6, 2, 10]), [5, 1, 1])


@pytest.mark.parametrize("wrap", [np.asarray, lambda y: da.from_array(y, (1, 7, 9))])
@pytest.mark.parametrize("shape", [(20, 30), (2, 3)])
def test_the_map_interpolates_a_field_in_variance(shape, wrap):
    field = np.random.default_rng(0).uniform(0, 2, (2, 4, 5))
    noise, y = bf.Noise([1, 3], field=field, item_axes=(0,)), np.zeros((2, *shape))
    knots = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) / shape * [4, 5] - 0.5
    places = np.moveaxis(knots.clip(0, [3, 4]), -1, 0)
    variances = [ndimage.map_coordinates(each**2, places, order=1) for each in field]
    np.testing.assert_allclose(noise.map(wrap(y)), np.sqrt(variances) * [[[1]], [[3]]])
    assert bf.fit(y[1], noise[1]).sigma == 3 * field[1].max()


def test_a_field_must_suit_the_axes():
    for call in bf.denoise, bf.fit, lambda y, noise: noise.map(y):
        with pytest.raises(ValueError, match="field of shape"):
            call(np.ones((20, 30)), bf.Noise(1, field=[1, 2]))


def test_a_level_of_zero_says_what_follows_and_why():
    text = " ".join(repr(bf.Noise(0)).split())
    assert "No noise" not in text
    assert "nothing is removed" in text
    assert "10 samples" in text


def test_correlated_is_one_of_three_values():
    with pytest.raises(TypeError, match="correlated must be None, True or False"):
        bf.estimate_noise(np.ones(50), correlated="yes")


def test_each_items_correlation_starts_with_one():
    with pytest.raises(ValueError, match="each item must start with 1"):
        bf.denoise(np.ones((2, 99)), bf.Noise([1, 1], correlation=[[1, 0.5], [0.2, 0.1]]), axes=1)


def test_a_profile_must_suit_the_samples():
    for profile in np.ones(29), np.ones((2, 20, 30)):
        noise = bf.Noise(1, profile=profile)
        for call in bf.denoise, lambda y, noise: noise.map(y):
            with pytest.raises(ValueError, match="profile of shape"):
                call(np.ones((20, 30)), noise)


def test_the_map_follows_the_law_and_is_zero_where_samples_are_flat():
    y = np.array([[0, 10, 100, np.nan, 255]], np.float32)
    noise = bf.Noise(2, gain=0.5, offset=10, flat=[np.nan, 255])
    np.testing.assert_allclose(noise.map(y), [[2, 2, 7, np.nan, 0]])
    np.testing.assert_allclose(noise.std(y[0, :3]), [2, 2, 7])
    np.testing.assert_array_equal(bf.Noise(3).map(np.ma.masked_equal([1, 2], 2)), [3, np.nan])
    np.testing.assert_array_equal(bf.Noise(3).map([1j, np.nan]), [3, np.nan])


@pytest.mark.parametrize(
    "options", [{"axes": 0}, {"axes": 1}, {"axes": 1, "channel_axis": 0}, {"channel_axis": 1}]
)
def test_the_map_knows_the_axes_that_the_noise_was_estimated_along(options, normal):
    """All the axes have one length, so the shape cannot tell."""
    y = normal(40, 40, 40) * np.geomspace(1, 9, 40)[:, None]
    noise = bf.estimate_noise(y, **options)
    expected = np.moveaxis(noise.map(y), noise.item_axes, range(-len(noise.shape), 0))
    np.testing.assert_allclose(
        expected, noise.std(np.moveaxis(y, noise.item_axes, range(-len(noise.shape), 0)))
    )
    by_hand = bf.Noise(noise.sigma, noise.gain, noise.offset)
    np.testing.assert_array_equal(by_hand.map(y, **options), noise.map(y))
    with pytest.raises(ValueError, match="pass the axes and channel_axis"):
        noise.map(y[:9, :9, :9])


def test_the_map_of_labelled_objects(normal):
    table = pd.DataFrame(normal(500, 2) * [1, 10], columns=["a", "b"])
    np.testing.assert_allclose(bf.estimate_noise(table).map(table).mean(0), [1, 10], rtol=0.15)
    field = xr.DataArray(table.to_numpy().T, dims=("band", "x"))
    noise = bf.estimate_noise(field, axes="x")
    np.testing.assert_allclose(noise.map(field.chunk(100)).mean(1), [1, 10], rtol=0.15)


# Under that release's noise: the deviation of what is removed from each channel, and one sample.
REMOVED = {
    "white": [2.886, 2.921, 2.834, -0.298],
    "saturated": [1.875, 2.286, 1.508, 0.6121],
    "counts": [20.52, 18.45, 23.28, 26.26],
    "correlated": [0.02069, 0.02359, 0.02024, 0.01206],
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_noise_pickled_by_the_first_release_opens_whole(kind):
    """0.1.0 pickled what it estimated from these colours."""
    noise, y = pickle.loads((RELEASED / "noises.pkl").read_bytes())[kind], colours(kind)
    assert noise.components is not None
    assert (noise.flat is not None) == (kind == "saturated")
    assert through_json(noise) == noise
    removed = y - bf.denoise(y, noise, channel_axis=-1)
    assert [*removed.std(axis=(0, 1)), removed[40, 40, 1]] == pytest.approx(REMOVED[kind], rel=0.01)
