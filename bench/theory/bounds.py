"""Theorem 1.1, Theorem 1.3, Remark 8.1, and the case of nothing but noise."""

import functools
import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import page
import pywt
from estimators import ours
from skimage.restoration import denoise_wavelet

import besovfit as bf

NOISES = {
    "Gaussian": "gaussian",
    "random signs (sub-Gaussian)": "signs",
    "Student's t, 3 degrees (not covered)": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
}


def tail() -> None:
    model, repeats = bf.Besov(1.5, 1, radius=1), 5000
    paper = next(iter(ours(model, 2).values()))
    m, sigma = np.array([256, 4096, 4096]), np.array([0.5, 2, 0.125])
    epsilon = (sigma**2 / m) ** (model.s / (2 * model.s + 1))
    survival = np.arange(repeats, 0, -1) / repeats
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.2), sharey=True)
    rows = []
    for (name, noise), ax in zip(NOISES.items(), axes, strict=True):
        study = bf.theory.risk(paper, model, m, sigma, d=1, repeats=repeats, noise=noise)
        for count, level, t in zip(m, sigma, study.errors / epsilon[:, None], strict=True):
            ax.semilogy(np.sort(t), survival, label=rf"m = {count}, $\sigma$ = {level:g}")
            quantiles = np.quantile(t, [0.5, 0.9, 0.99, 0.999, 1])
            rows.append([name, count, f"{level:g}", *(f"{x:.2f}" for x in quantiles)])
        ax.set(title=name, xlabel="t", xlim=(0, 10))
    axes[0].set_ylabel(r"P(error > t $\varepsilon$)")
    axes[0].legend()
    page.save(figure, "tail")
    page.table("tail", ["noise", "m", "sigma", "median", "90%", "99%", "99.9%", "largest"], rows)


def _universal(y: np.ndarray, sigma: float) -> np.ndarray:
    coarse, *details = pywt.wavedec(y, "sym8", "periodization")
    limit = sigma * math.sqrt(2 * math.log(y.size))
    kept = [pywt.threshold(level, limit, "hard") for level in details]
    return pywt.waverec([coarse, *kept], "sym8", "periodization")


def _bayes_shrink(y: np.ndarray, sigma: float) -> np.ndarray:
    depth = pywt.dwt_max_level(y.size, "sym8")
    return denoise_wavelet(y, sigma, "sym8", wavelet_levels=depth, rescale_sigma=False)


def _posterior_mean(member: bf.theory.Bumps, y: np.ndarray, sigma: float) -> np.ndarray:
    """Knows all but the signs. No estimator has a lower mean square over random signs."""
    shape = np.abs(member.grid(y.size))
    bump = np.arange(y.size) * member.layers[0].count // y.size
    return np.tanh(np.bincount(bump, y * shape) / sigma**2)[bump] * shape


def lower() -> None:
    model, m = bf.Besov(1.5, 2, radius=1), 2**16
    ratios = (2.0 ** np.arange(3.5, 10)) ** (2 * model.s + 1)  # m / sigma^2
    epsilon = ratios ** (-model.s / (2 * model.s + 1))
    risks: dict[str, list[float]] = {}
    for sigma in np.sqrt(m / ratios):
        family = bf.theory.bump_family(model, m, sigma, d=1, size=4)
        estimators = ours(model, 2) | {
            "wavelets, universal threshold": _universal,
            "wavelets, BayesShrink": _bayes_shrink,
            "told all but the signs": functools.partial(_posterior_mean, family[0]),
        }
        for name, estimator in estimators.items():
            study = bf.theory.risk(estimator, family, m, sigma, d=1, repeats=32)
            risks.setdefault(name, []).append(float(study.mean))
    figure, ax = plt.subplots(figsize=(7.5, 3.2))
    rows = []
    for name, values in risks.items():
        share = values / epsilon
        ax.semilogx(ratios, share, "o-", ms=3, label=name)
        exponent = -np.polyfit(np.log(ratios), np.log(values), 1)[0]
        rows.append([name, f"{share.min():.2f} to {share.max():.2f}", f"{exponent:.3f}"])
    ax.set(xlabel=r"$m / \sigma^2$", ylabel=r"risk / $\varepsilon$", ylim=(0, None))
    figure.legend(loc="outside right center")
    page.save(figure, "lower")
    page.table("lower", ["estimator", "risk / ε", "exponent"], rows)

    rows, counts = [], 2 ** np.array([6, 12, 18])
    for p, q in (2, 2), (1, 2), (1, math.inf):
        model, row = bf.Besov(1.5, p, radius=1), page.parameters(p, q)
        for m in counts:
            f, _ = bf.theory.fooling_pair(model, m, d=1, q=q)
            half = bf.theory.lq_error(bf.fit(f.grid(m), 0), f, q)
            row.append(f"{half / bf.minimax_rate(m, 0, model, d=1, q=q):.3f}")
        rows.append(row)
    page.table("pair", ["p", "q", *(f"m = {m:,}" for m in counts)], rows)


def outside() -> None:
    model, m = bf.Besov(1.5, 1, radius=1), 2**18
    ratios = 2.0 ** np.arange(8, 29, 2)
    sigma = np.sqrt(m / ratios)
    rate = bf.minimax_rate(m, sigma, model, d=1, q=math.inf)
    figure, ax = plt.subplots(figsize=(7.5, 3.4))
    rows = []
    for name, estimator in ours(model, math.inf).items():
        study = bf.theory.risk(estimator, model, m, sigma, d=1, q=math.inf, repeats=16)
        name = "fit with the model" if not rows else name
        bf.theory.plot_risk(study, ax=ax, label=name)
        exponent, error = study.exponent(np.log(ratios) / ratios)
        share = study.mean / rate
        rows.append(
            [name, f"{exponent:.3f} ± {error:.3f}", f"{share.min():.2g} to {share.max():.2g}"]
        )
    ax.plot(sigma, rate, "k--", lw=1, label="the rate (162)")
    ax.plot(sigma, ratios ** (-model.s / (2 * model.s + 1)), "k:", label="the noise term of (19)")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    page.save(figure, "outside")
    page.table("outside", ["estimator", "exponent", "risk / rate"], rows)


def pure_noise() -> None:
    powers, rows = np.array([12, 18]), []
    for d, name in itertools.product((1, 2, 3), list(ours(bf.Besov(1, 2), 2))[1:]):
        estimator, zero = ours(bf.Besov(1, 2), 2)[name], bf.theory.Bumps("zero", d, ())
        risks = [
            bf.theory.risk(estimator, zero, 2**powers, 1, d=d, q=q, repeats=100).mean
            for q in (2, 4, math.inf)
        ]
        for power, errors in zip(powers, np.transpose(risks), strict=True):
            rows.append([d, name, f"2^{power}", *(f"{e * 2 ** (power / 2):.1f}" for e in errors)])
    page.table("pure-noise", ["d", "estimator", "m", "q = 2", "q = 4", "q = ∞"], rows)
