"""Signals that are smooth as a whole, and those that only nearly are."""

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from support import rms

import besovfit as bf


@pytest.mark.parametrize("n", [20, 45, 150])
@pytest.mark.parametrize("is_even", [True, False])
def test_a_wave_is_better_than_by_a_smoothing_spline(n, is_even, normal):
    t = np.arange(n) + (0 if is_even else 0.15 * normal(n))
    y = np.sin(7 * t / n) + 0.05 * normal(6, n)
    splines = [make_smoothing_spline(t, row) for row in y]
    for nu in 0, 1:
        truth = (7 / n) ** nu * np.sin(7 * t / n + nu * np.pi / 2)
        peer = rms([spline(t, nu) - truth for spline in splines])
        assert rms(bf.derivative(y, nu, t, 0.05, axes=1) - truth) < peer


def test_a_faint_peak_on_a_smooth_curve_stays(normal):
    t = np.arange(60)
    wave, peak = 20 * np.sin(t / 10), 5 * np.exp(-((t - 25) ** 2) / 4)
    kept = bf.denoise(wave + peak + normal(200, 60), 1, axes=1).mean(axis=0) - wave
    assert kept[25] > 0.75 * peak[25]


def test_a_gap_at_the_end_is_filled_tamely(normal):
    y = np.where(np.arange(60) < 25, normal(100, 60), np.nan)
    assert rms(bf.denoise(y, 1, axes=1, fill=True)[:, -1]) < 3
