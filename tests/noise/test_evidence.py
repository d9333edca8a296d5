"""What the core measures and fits for the blind estimate, against plain NumPy."""

import noise_atoms
import numpy as np
import pytest
from scipy import ndimage

import besovfit as bf
from besovfit import _core
from besovfit._noise import judges
from besovfit._noise.excerpt import Excerpt, selections
from besovfit.reference._levels import basis

SHAPES = {1: (2048,), 2: (128, 160), 3: (24, 32, 24)}
dimensions = pytest.mark.parametrize("d", SHAPES)


def examined(y):
    excerpt = Excerpt(y.shape, y)
    (whole,) = excerpt.in_core()
    return _core.examine_noise([whole], shape=whole.shape)


def band_energies(y, side, width):
    """As (leaf, band), for leaves that tile the means of cells."""
    d = y.ndim
    cells = y.reshape([m for n in y.shape for m in (n // width, width)])
    means = cells.mean(axis=tuple(range(1, 2 * d, 2)))
    terms = means.reshape([m for n in means.shape for m in (n // side, side)])
    for axis in range(d):
        terms = np.tensordot(terms, basis(side, side), (axis + 1, 0))
    squares, bands = terms.reshape(-1, side**d) ** 2 * width**d, noise_atoms.band_of_term(d)
    return np.transpose([squares[:, bands == b].mean(axis=1) for b in range(bands.max() + 1)])


@dimensions
def test_the_leaves_energies_on_every_level(d, normal):
    y = 1e6 + normal(*SHAPES[d]).cumsum(axis=-1)
    for table, width in zip(examined(y)["leaves"], noise_atoms.WIDTHS[d], strict=True):
        expected = band_energies(y, noise_atoms.SIDES[d], width)
        np.testing.assert_allclose(table[:, 4:], expected, rtol=2e-3, atol=1e-3)


@dimensions
def test_the_evidence_ignores_units_offset_and_sign(d, normal):
    mean = 30 + 25 * np.sin(np.indices(SHAPES[d]).sum(axis=0) / 17)
    y = mean + np.sqrt(mean) * normal(*SHAPES[d])
    np.testing.assert_allclose(examined(7 - 3e-9 * y)["inputs"], examined(y)["inputs"], atol=5e-3)


@pytest.mark.parametrize("period", [2.2, 3.1, 5.3, 11])
def test_the_floor_between_tones_is_the_noises(period, normal):
    tones = sum(np.sin(2 * np.pi * np.arange(4000) / (period * k)) for k in (1, 1.31, 1.9))
    found = examined(tones + 0.01 * normal(4000))
    between_tones = found["reference"] * 2 ** found["white_levels"][6]
    assert np.sqrt(between_tones) == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("missing", [0, 0.02])
def test_the_differences_at_a_cycles_period_show_the_noise(missing, normal):
    noise = 0.05 * normal(400)
    y = np.resize(normal(9), 400) + noise
    y[np.random.default_rng(0).random(y.size) < missing] = np.nan
    found = examined(y)
    least = min(np.nanvar(y[k:] - y[:-k], ddof=1) / 2 for k in range(1, 25))
    assert np.sqrt(least) == pytest.approx(noise.std(), rel=0.1)
    # It is the first of 13 inputs, before the lines' 27 and the last 9.
    # Large ones count by their root.
    level = np.log2(least / found["reference"] + 2**-14)
    assert found["inputs"][-49] == pytest.approx(level / np.sqrt(1 + abs(level) / 2), abs=0.02)


@dimensions
def test_the_files_hold_the_atoms_that_the_training_defines(d):
    record = np.load(judges.FOLDER / f"judge-{d}.npy")
    np.testing.assert_allclose(record["atoms"].T, noise_atoms.atoms(d), atol=1e-12)
    np.testing.assert_allclose(record["spectra"], noise_atoms.spectra(d), rtol=1e-5)


def test_an_atoms_spectrum_is_what_the_leaves_show_of_such_noise(normal):
    y = ndimage.gaussian_filter(normal(2**15), noise_atoms.BLURS[1][2], mode="wrap")
    shown = np.concatenate([table[:, 4:].mean(axis=0) for table in examined(y / y.std())["leaves"]])
    np.testing.assert_allclose(shown, noise_atoms.spectra(1)[3, :-1], rtol=0.25)


def test_a_network_of_another_shape_is_refused(normal):
    record = np.load(judges.FOLDER / "judge-1.npy")
    wrong = _core.Judge(layers=[record["layer1"]], atoms=record["atoms"], spectra=record["spectra"])
    findings = np.empty((), _core.finding_type)
    with pytest.raises(ValueError, match="does not suit"):
        _core.blind_noise([normal(1, 99)], shape=(1, 99), judge=wrong, findings=findings, threads=1)


@pytest.mark.parametrize(
    "shape", [(10**9,), (10**5, 10**5), (3, 10**7), (5000, 900, 900), (90,) * 4, (20,) * 6]
)
def test_the_excerpt_is_bounded_and_inside(shape):
    parts = selections(shape)
    assert sum(np.prod([len(along) for along in part]) for part in parts) < 140_000
    for part in parts:
        assert all(((along >= 0) & (along < n)).all() for along, n in zip(part, shape, strict=True))


def test_runs_between_gaps_keep_polynomials_and_white_noise(normal):
    x = np.arange(40_000.0)
    observed = np.random.default_rng(0).random(x.size) < 0.3

    def energies(y):
        """As (run, degree less one)."""
        gapped = np.where(observed, y, np.nan)[None]
        return _core.examine_noise([gapped], shape=gapped.shape, in_runs=True)["leaves"][0][:, 4:]

    of_parabola = energies(3 * x + (x / 100) ** 2)
    assert (of_parabola[:, 2:] < 1e-12 * of_parabola[:, :1]).all()
    np.testing.assert_allclose(energies(normal(x.size)).mean(axis=0), 1, atol=0.15)
    assert float(
        bf.estimate_noise(np.where(observed, x + normal(x.size), np.nan))
    ) == pytest.approx(1, rel=0.06)
