"""The tools of besovfit.theory, against closed forms and brute force."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest

import besovfit as bf
from besovfit import theory

MODELS = [
    (1, 2**14, bf.Besov(0.75, 2)),
    (1, 2**14, bf.Besov(2, 0.75, radius=5)),
    (2, 512, bf.Besov(1.5, 2)),
    (3, 128, bf.Besov(1.5, math.inf)),
]


def noisy(clean, sigma):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)


def test_submodules_load_on_first_use_and_without_matplotlib():
    script = """
import sys
sys.modules["matplotlib"] = None
import besovfit as bf
assert "besovfit.theory" not in sys.modules and not hasattr(bf, "theorem")
assert callable(bf.reference.fit)
try:
    bf.theory.plot_estimate(bf.fit([1.0, 2.0], 0))
except ImportError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "pip install matplotlib" in run.stdout


@pytest.mark.parametrize("make", [theory.spread, theory.spiky])
@pytest.mark.parametrize(("d", "side", "model"), MODELS)
def test_functions_have_the_stated_smoothness_and_radius(make, d, side, model):
    y = make(model, d=d).grid(side)
    assert theory.estimate_smoothness(y, model.p, 0).s == pytest.approx(model.s, rel=0.1)
    assert theory.seminorm(y, model, 0) == pytest.approx(model.radius or 1, rel=0.1)


def test_a_spike_is_less_smooth_in_a_stronger_norm():
    y = theory.spiky(bf.Besov(1.5, 1), d=1).grid(2**16)
    assert theory.estimate_smoothness(y, math.inf, 0).s == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_points_and_grids_agree(d):
    points = np.moveaxis(np.indices((5,) * d) / 5, 0, -1)
    for f in theory.spread(bf.Besov(3, 2), d=d), theory.spiky(bf.Besov(3, 2), d=d):
        np.testing.assert_allclose(f(points[:, 0] if d == 1 else points), f.grid(5))
        assert np.ptp(f.grid(5)) > 0


@pytest.mark.parametrize(("d", "side", "model"), MODELS)
def test_hard_cases_lie_on_the_edge_of_the_class(d, side, model):
    for f in theory.hard_cases(model, side**d, 3.0, d=d)[1:]:
        assert theory.seminorm(f.grid(side), model, 0) == pytest.approx(model.radius or 1, rel=0.15)


def test_the_family_is_separated_and_has_the_width_of_141():
    model = bf.Besov(1, 4)
    family = theory.bump_family(model, 64**2, 1.0, d=2)
    assert [f.layers[0].count for f in family] == [8] * 8  # epsilon is 1/8 exactly
    for f, g in itertools.combinations([f.grid(64) for f in family], 2):
        assert np.linalg.norm(f - g) >= np.linalg.norm(f) * (1 - 1e-12)


@pytest.mark.parametrize(("d", "p", "q"), [(1, 1, 2), (1, 2, 1), (2, 2, math.inf), (2, 3, 2)])
def test_the_pair_agrees_at_the_sites_and_differs_by_the_rate(d, p, q):
    model, ratios = bf.Besov(1.5, p), []
    for side in 8, 24, 64:
        f, g = theory.fooling_pair(model, side**d, d=d, q=q)
        assert not np.any([f.grid(side), g.grid(side)])
        size = theory.lq_error(bf.fit(f.grid(side), 0), f, q)
        ratios.append(size / bf.minimax_rate(side**d, 0, model, d=d, q=q))
    assert ratios[0] > 0.5
    np.testing.assert_allclose(ratios, ratios[0], rtol=0.01)


@pytest.mark.parametrize("q", [1, 2, 3.5, math.inf])
def test_error_in_closed_form_on_a_shifted_box(q):
    f = bf.fit(np.ones((20, 12)), 0, spacing=(0.1, -0.25), origin=(0, 3))
    exact = 6 if q == math.inf else 6 * (6 / (q + 1) ** 2) ** (1 / q)
    found = theory.lq_error(f, lambda x: 1 + x[:, 0] * x[:, 1], q)
    assert found == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("q", [1, 2, math.inf])
@pytest.mark.parametrize("model", [None, bf.Besov(2, 2)])
def test_error_matches_a_fine_sum(q, model):
    truth = theory.spiky(bf.Besov(2, 1), d=1)
    f = bf.fit(noisy(truth.grid(300), 0.1), 0.1, model=model)
    x = (np.arange(300_000) + 0.5) / 300_000
    exact = np.linalg.norm(f(x) - truth(x), q) / x.size ** (1 / q)
    assert theory.lq_error(f, truth, q) == pytest.approx(exact, rel=0.03)
    assert theory.lq_error(f, lambda x: truth(x), q, nodes=12) == pytest.approx(exact, rel=0.005)


@pytest.mark.parametrize("count", [2**9, 2**11, 2**14])
def test_a_budget_does_not_miss_a_spike_among_many_cells(count):
    model = bf.Besov(1.5, 1, radius=1)
    truth = theory.single_scale(model, count, d=1, spike=True)
    f = bf.fit(noisy(truth.grid(2**14), 1e-6), 0, model=model)
    assert theory.lq_error(f, truth, budget=64) == pytest.approx(
        theory.lq_error(f, truth), rel=0.02
    )


def test_seminorm_is_37_and_is_the_radius_of_fit():
    model, x = bf.Besov(1.5, 2), np.arange(1024) / 1024
    y = np.sin(9 * x) + abs(x - 0.3)
    distances = []
    for k in range(9):
        squares = np.polyfit(x[: 1024 >> k], y.reshape(2**k, -1).T, 1, full=True)[1]
        distances.append(2 ** (k * model.s) * math.sqrt(squares.sum() / 1024))
    assert theory.seminorm(y, model, 0) == pytest.approx(max(distances), rel=1e-3)
    y = noisy(y, 0.05)
    assert theory.seminorm(y, model) == bf.fit(y, model=model).model.radius


def test_seminorm_ignores_noise_but_sees_many_faint_differences():
    model = bf.Besov(1, 2)
    assert theory.seminorm(noisy(np.zeros(2**16), 1), model) == 0
    assert theory.seminorm(noisy(np.zeros((256, 256)), 1), bf.Besov(3, 0.8), 0.9) == 0
    faint = theory.single_scale(model, 512, d=1).grid(2**16)
    assert 0.5 < theory.seminorm(noisy(faint, 0.008), model) < 1.05


def test_smoothness_of_a_noisy_walk_rests_on_coarser_levels():
    walks = np.random.default_rng(1).standard_normal((20, 2**16)).cumsum(axis=1)
    exact, blurred = (
        [theory.estimate_smoothness(y, 2, s) for y in noisy(walks, s)] for s in (0, 3)
    )
    for found in exact, blurred:
        assert np.mean([each.s for each in found]) == pytest.approx(0.5, abs=0.02)
    assert blurred[0].levels[-1] < exact[0].levels[-1]
    assert not exact[0].saturated
    assert theory.estimate_smoothness(np.sin(np.arange(4096) / 300), 2, 0).saturated


@pytest.mark.parametrize("noise", ["gaussian", "signs", "uniform"])
def test_risk_of_the_mean_is_known(noise):
    def mean(y, sigma):
        return np.full(y.shape, y.mean())

    m, sigma, seen = np.array([64, 1024]), np.array([[1], [3]]), []
    options = {"d": 2, "repeats": 400, "noise": noise}
    study = theory.risk(mean, lambda x: 5, m, sigma, **options, progress=seen.append)
    unit = sigma / np.sqrt(m)
    assert np.all(abs(study.mean - unit * math.sqrt(2 / math.pi)) < 4 * study.stderr)
    np.testing.assert_allclose(study.stderr, unit * math.sqrt((1 - 2 / math.pi) / 400), rtol=0.2)
    exponent, error = study.exponent()
    assert abs(exponent - 0.5) < 4 * error < 0.05
    assert (seen[0], seen[-1], sorted(seen)) == (0, 1, seen)
    for seed in 0, 1:
        again = theory.risk(mean, lambda x: 5, m, sigma, **options, seed=seed)
        assert np.array_equal(again.errors, study.errors) == (seed == 0)


def test_risk_takes_the_worst_function_and_integrates_any_callable():
    functions = [lambda x: x**2, lambda x: x, lambda x: x**3]
    study = theory.risk(lambda y, sigma: np.zeros_like, functions, 4, 0, d=1)
    assert study.worst[()] is functions[1]
    assert (study.mean, study.stderr) == pytest.approx((3**-0.5, 0))


MODEL, LINE = bf.Besov(1.5, 2), bf.fit(np.arange(8.0), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.spread(bf.Besov(1, 1), d=1), "s > d/p"),
        (lambda: theory.spiky(MODEL, d=2)([0.5]), r"shape \(\.\.\., 2\)"),
        (lambda: theory.spiky(MODEL, d=1)(1.5), "unit cube"),
        (lambda: theory.bump_family(MODEL, 64, 0, d=1), "fooling_pair"),
        (lambda: theory.lq_error(LINE, np.sin, 0.5), "q >= 1"),
        (lambda: theory.lq_error(np.zeros(8), np.sin), "come from fit"),
        (lambda: theory.lq_error(LINE, lambda x: x[:2]), "one value for each point"),
        (lambda: theory.lq_error(LINE, lambda x: x * np.nan), "NaN"),
        (lambda: theory.lq_error(LINE, theory.spiky(MODEL, d=2)), "2 axes, not 1"),
        (lambda: theory.seminorm([1, np.nan], MODEL), "gaps"),
        (lambda: theory.seminorm([1, np.inf], MODEL, 0), "finite"),
        (lambda: theory.estimate_smoothness(noisy(np.zeros(999), 1), 2), "too noisy"),
        (lambda: theory.risk(bf.fit, MODEL, 1000, 1, d=2), r"side\*\*2"),
        (lambda: theory.risk(bf.fit, MODEL, 64, -1, d=1), "not negative"),
        (lambda: theory.risk(bf.fit, MODEL, 64, 1, d=1, noise="pink"), "gaussian, signs"),
        (lambda: theory.risk(bf.fit, np.zeros(64), 64, 1, d=1), "target must be"),
        (lambda: theory.risk(lambda y, s: y[1:], MODEL, 64, 1, d=1), r"shape \(64,\)"),
        (lambda: theory.risk(bf.fit, MODEL, 64, [0, 1], d=1).exponent(), "at all of them"),
        (lambda: theory.plot_estimate(LINE, np.zeros(9)), "fitted to shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
