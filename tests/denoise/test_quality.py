"""The library scores what docs/performance.md says, by the method of bench/quality.py."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support import benchmark, rms

import besovfit as bf
from besovfit._denoise.rules import EFFORTS

PROJECT = Path(__file__).parents[2]
# In dB, either way: a gain beyond this also means that the page must be measured again.
TOLERANCE = 0.2

quality = benchmark("quality")

efforts = pytest.mark.parametrize("effort", EFFORTS)


def documented(label):
    """The other cells of the one row of the page's Quality section that begins with this label."""
    page = (PROJECT / "docs" / "performance.md").read_text(encoding="utf-8")
    section = page.partition("\n## Quality\n")[2].partition("\n## ")[0]
    (row,) = (line for line in section.splitlines() if line.startswith(f"| {label} |"))
    return row.strip("| ").split(" | ")[1:]


@pytest.mark.parametrize("row", quality.PACKAGED)
def test_photographs_colour_and_a_volume(row):
    data = quality.packaged(row)
    found = [quality.mean_psnr(*data, effort) for effort in EFFORTS]
    assert found == pytest.approx([float(cell) for cell in documented(row)[:3]], abs=TOLERANCE)


@efforts
def test_the_four_standard_signals(effort):
    gains = quality.signal_gains(effort)
    expected = [float(cell) for cell in documented(effort)[:5]]
    assert [*gains, gains.mean()] == pytest.approx(expected, abs=TOLERANCE)


@efforts
def test_a_smooth_signal(effort):
    expected = [float(each) for each in documented(effort)[5:7]]
    found = [quality.sine_error(effort, m) for m in (2**14, 2**20)]
    assert 20 * np.log10(np.divide(found, expected)) == pytest.approx([0, 0], abs=TOLERANCE)


@efforts
def test_error_keeps_falling_on_smooth_data_and_pure_noise(effort, normal):
    for m in 2**14, 2**21:
        clean, noise = np.sin(6 * np.arange(m) / m), normal(m)
        assert rms(bf.denoise(clean + noise, effort=effort) - clean) < 8 / m**0.5
    assert rms(bf.denoise(normal(1000, 1000), effort=effort)) < 0.012


def test_weak_narrow_peaks_keep_their_area(normal):
    peak = 5 * np.exp(-((np.arange(512) - 250.3) ** 2) / 8)
    mean = bf.denoise(peak + normal(200, 512), 1, axes=1).mean(axis=0)
    assert mean[240:261].sum() == pytest.approx(peak.sum(), rel=0.06)


@pytest.mark.parametrize("shape", [(10, 96, 96), (48, 48, 16, 10), (10, 12, 12, 48, 48)])
def test_a_weak_pattern_along_a_short_axis_is_kept(shape, normal):
    axis = shape.index(10)
    anatomy = 10.0 * (ndimage.gaussian_filter(normal(*np.delete(shape, axis)), 4) > 0)
    anatomy = np.expand_dims(anatomy, axis)
    pattern = 0.2 * (-1.0) ** np.indices(shape)[axis]
    result = bf.denoise(anatomy + pattern + normal(*shape), 1)
    assert np.mean((result - anatomy) * pattern) > 0.85 * np.mean(pattern**2)
