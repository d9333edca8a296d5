"""A quick part of `python bench/blind` holds what is reached, and shows the floors that are not."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import fft, stats

import besovfit as bf

pytest.importorskip("pywt")
pytest.importorskip("skimage")
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2])
    from bench.blind import images, matrix, noises, report, scenes, trial

SMALL = [case for case in matrix.cases() if math.prod(case.shape) < 20_000]


@pytest.fixture(scope="module")
def scores():
    # A stride that is prime to the length of a row meets every kind of noise.
    return {case: trial.measure(case.trial(), case.draws()) for case in SMALL[::7]}


NOT_YET = pytest.mark.xfail(reason="The floor is not reached: see docs/performance.md.")


def test_no_result_is_worse_than_its_input(scores):
    assert not {case.name: score.blind for case, score in scores.items() if score.is_harmed}


def test_noise_free_input_is_kept(scores):
    assert not {case.name: score.change for case, score in scores.items() if score.is_changed}


@pytest.mark.parametrize("share", [0.83, pytest.param(trial.SHARE_NEAR_TOLD, marks=NOT_YET)])
def test_blind_calls_come_near_told_ones(share, scores):
    short = {case.name: score for case, score in scores.items() if score.is_short}
    assert report.summary(scores).near_told >= share, short


def test_white_noise_loses_little(scores):
    assert report.summary(scores).white_loss <= trial.MOST_WHITE_LOSS


def grain(name):
    """Of the quarter of a photograph's leaves that are flattest by their coarse terms: the size of
    their fine terms over the picture's deviation, the excess kurtosis of those, and how much their
    energy scatters between leaves, over what that of Gaussian noise does."""
    values = images.photograph((128, 128), None, name)
    leaves = values.reshape(16, 8, 16, 8).swapaxes(1, 2).reshape(-1, 8, 8)
    terms, degrees = fft.dctn(leaves, axes=(1, 2), norm="ortho"), np.indices((8, 8)).sum(axis=0)
    coarse = np.sum(terms[:, (degrees > 0) & (degrees < 4)] ** 2, axis=1)
    fine = terms[coarse <= np.quantile(coarse, 0.25)][:, degrees >= 4]
    even = fine / np.sqrt(np.mean(fine**2, axis=0))
    scatter = np.log(np.mean(even**2, axis=1)).std() / math.sqrt(2 / even.shape[1])
    return fine.std() / values.std(), stats.kurtosis(even.ravel()), scatter


def test_the_bricks_have_a_noise_of_their_own():
    size, kurtosis, scatter = grain("brick")
    assert size > trial.MOST_CHANGE
    assert abs(kurtosis) < 0.25  # three standard errors
    assert scatter < 1.5


@pytest.mark.parametrize("name", ["grass", "gravel"])
def test_the_other_textures_can_be_told_from_noise(name):
    _, kurtosis, scatter = grain(name)
    assert kurtosis > 1
    assert scatter > 2.5
    assert name not in scenes.GRAINY


@pytest.mark.parametrize("kind", noises.NOISES, ids=lambda kind: kind.name)
def test_each_noise_has_the_mean_and_the_level_that_it_states(kind):
    generator = np.random.default_rng(0)
    made = kind.apply(scenes.picture(images.hills, (40, 40), generator))
    truth, told = made.truth.values, made.told
    errors = np.array([made.draw(generator) for _ in range(100)]) - truth
    errors /= told.map(truth) if isinstance(told, bf.Noise) else told
    assert abs(np.nanmean(errors)) < 0.05
    assert np.nanstd(errors) == pytest.approx(1, abs=0.05)
    if getattr(told, "correlation", None) is not None:
        assert np.mean(errors[..., 1:] * errors[..., :-1]) == pytest.approx(
            told.correlation[0, 1], abs=0.05
        )
