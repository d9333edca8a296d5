"""Small seeded versions of the experiments in docs/theory.md."""

import math

import numpy as np
import pytest
import pywt

import besovfit as bf
from besovfit import theory


def estimator(name, model, q=2):
    return {
        "paper": lambda y, sigma: bf.fit(y, sigma, model=model, q=q),
        "fit": lambda y, sigma: bf.fit(y),
        "denoise": lambda y, sigma: bf.denoise(y),
        "wavelets": universal_threshold,
    }[name]


def universal_threshold(y, sigma):
    coarse, *details = pywt.wavedec(y, "db4", "periodization")
    kept = [pywt.threshold(c, sigma * math.sqrt(2 * math.log(y.size)), "hard") for c in details]
    return pywt.waverec([coarse, *kept], "db4", "periodization")


def check_exponent(study, predicted, name):
    """On small grids our own estimators start from a higher constant, and so fall faster."""
    share = study.exponent()[0] / predicted
    assert share > 0.9, name
    assert share < 1.1 or (name != "paper" and study.d > 1), name


def between_steps(m, model, d, steps):
    """The sigmas that put k* of (104) at each of `steps`, midway between its jumps."""
    return np.sqrt(m * 2 ** (-(2 * model.s + d) * (np.array(steps) - 0.5)))


@pytest.mark.parametrize(
    ("names", "d", "s", "p", "q", "side", "steps"),
    [
        ("paper fit denoise", 1, 1, 2, 2, 2**14, range(3, 9)),
        ("paper fit denoise", 1, 2, 0.75, 2, 2**14, range(3, 9)),
        ("paper fit", 1, 1.5, 2, 4, 2**14, range(3, 9)),
        ("paper fit", 2, 1, math.inf, 1, 256, range(2, 6)),
        ("paper denoise", 2, 2, 1.5, 2, 256, range(1, 4)),
        ("paper fit denoise", 3, 1.5, 4, 2, 64, range(1, 4)),
    ],
)
def test_theorem_1_4_with_noise(names, d, s, p, q, side, steps):
    model = bf.Besov(s, p, radius=1)
    sigma = between_steps(side**d, model, d, steps)
    for name in names.split():
        study = theory.risk(estimator(name, model, q), model, side**d, sigma, d=d, q=q)
        check_exponent(study, s / (2 * s + d), name)


@pytest.mark.parametrize("name", ["paper", "fit", "denoise"])
def test_theorem_1_4_at_a_fixed_sigma(name):
    model = bf.Besov(1, 2, radius=1)
    study = theory.risk(estimator(name, model), model, 2 ** np.arange(8, 18, 3), 0.5, d=1)
    assert study.exponent()[0] == pytest.approx(1 / 3, rel=0.1)


@pytest.mark.parametrize("name", ["paper", "fit"])
@pytest.mark.parametrize(
    ("d", "s", "p", "q", "sides"),
    [
        (1, 1, 2, 2, [2**8, 2**10, 2**12, 2**14, 2**16, 2**18]),
        (1, 2, 0.75, 2, [2**8, 2**11, 2**14]),
        (2, 2, 1.5, 2, [64, 128, 256]),
        (3, 0.75, math.inf, 1, [16, 32, 64]),
    ],
)
def test_theorem_1_4_without_noise(name, d, s, p, q, sides):
    model = bf.Besov(s, p, radius=1)
    m = np.array(sides) ** d
    study = theory.risk(estimator(name, model, q), model, m, 0, d=d, q=q, budget=512)
    check_exponent(study, s / d - max(1 / p - 1 / q, 0), name)


@pytest.mark.parametrize("name", ["paper", "fit"])
def test_risk_stays_in_a_band_and_bends_at_20(name):
    model = bf.Besov(1.5, 1, radius=1)
    for m in 2**6, 2**10, 2**14:
        critical = bf.critical_sigma(m, model, d=1)
        sigma = [0, critical, *np.geomspace(40 * critical, math.sqrt(m), 6)]
        risk = theory.risk(estimator(name, model), model, m, sigma, d=1).mean
        ratio = risk / bf.minimax_rate(m, sigma, model, d=1)
        assert 0.5 < ratio.min() <= ratio.max() < 8
        assert risk[1] < 2.5 * risk[0] < risk[2]


@pytest.mark.parametrize(
    ("noise", "covered"),
    [("gaussian", True), ("signs", True), (lambda rng, n: rng.standard_t(3, n) / 3**0.5, False)],
)
def test_theorem_1_1(noise, covered):
    model, m, sigma = bf.Besov(1.5, 1, radius=1), np.array([256, 1024]), np.array([0.5, 0.25])
    study = theory.risk(estimator("paper", model), model, m, sigma, d=1, repeats=300, noise=noise)
    t = np.sort(study.errors / ((sigma**2 / m) ** 0.375)[:, None])
    # (16) with alpha = 1.3, just inside (15), and one choice of constants for both points.
    assert np.all(np.arange(300, 0, -1) / 300 <= 50 * np.exp(-(t**1.3))) == covered


@pytest.mark.parametrize("name", ["paper", "fit", "denoise", "wavelets"])
def test_theorem_1_3(name):
    model, m = bf.Besov(1.5, 2, radius=1), 2**13
    for sigma in between_steps(m, model, 1, [4, 6, 8]):
        family = theory.bump_family(model, m, sigma, d=1, size=3)
        study = theory.risk(estimator(name, model), family, m, sigma, d=1)
        assert study.mean > 0.5 * (sigma**2 / m) ** 0.375


def test_remark_8_1():
    model, m, ratios = bf.Besov(1.5, 1, radius=1), 2**15, 2.0 ** np.arange(8, 23, 2)
    paper = estimator("paper", model, math.inf)
    study = theory.risk(paper, model, m, np.sqrt(m / ratios), d=1, q=math.inf)
    assert study.exponent(np.log(ratios) / ratios)[0] == pytest.approx(0.25, rel=0.1)


def test_fit_leaves_no_spikes_of_noise():
    m = 2**14
    study = theory.risk(bf.fit, theory.Bumps("zero", 1, ()), m, 1, d=1, q=math.inf, repeats=200)
    assert study.mean < 3 * math.sqrt(math.log(m) / m)


def test_faint_noise_does_not_make_fit_worse_between_the_samples():
    truth = theory.single_scale(bf.Besov(2, 1.5), 8, d=2, spike=True)
    exact, faint = (theory.lq_error(bf.fit(truth.grid(256), s), truth) for s in (0, 1e-9))
    assert faint < 2 * exact
