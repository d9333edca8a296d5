"""The exponents of `fit_scattered`, where the sites are drawn at random."""

import math

import numpy as np
import page

import besovfit as bf

# d, s, p and q; k* at the first m; then log2 of m with noise, and without. With noise each step
# moves k* by one, as in `exponents`.
CASES = [
    (1, 1, 2, 2, 3, range(8, 18, 3), range(8, 15, 2)),
    (1, 1.5, 1, 2, 3, range(8, 21, 4), range(8, 15, 2)),
    (2, 1, math.inf, 1, 2, range(8, 21, 4), range(8, 15, 2)),
    (2, 2, 1.5, 2, 2, range(8, 21, 6), range(8, 15, 2)),
    (3, 1.5, 4, 2, 1, range(6, 19, 6), range(9, 16, 3)),
]
PILOTS, REPEATS, LARGE = 2, 12, 2**14


def risk(model: bf.Besov, m: int, sigma: float, d: int, q: float) -> float:
    """As `besovfit.theory.risk`, but each draw has new sites."""

    def error(function: bf.theory.Bumps, seed: int) -> float:
        rng = np.random.default_rng([m, seed])
        points = rng.random((m, d) if d > 1 else m)
        values = function(points) + sigma * rng.standard_normal(m)
        estimate = bf.fit_scattered(points, values, bounds=[(0, 1)] * d)
        return bf.theory.lq_error(estimate, function, q, budget=512)

    pilots, repeats = (1, 3) if m > LARGE else (PILOTS, REPEATS)
    worst = max(
        bf.theory.hard_cases(model, m, sigma, d=d, q=q),
        key=lambda function: sum(error(function, seed) for seed in range(pilots)),
    )
    return float(np.mean([error(worst, pilots + seed) for seed in range(repeats)]))


def main() -> None:
    rows = []
    for d, s, p, q, first, noisy, noiseless in CASES:
        model = bf.Besov(s, p, radius=1)
        level = math.sqrt(2 ** (noisy[0] - (2 * s + d) * (first - 0.5)))
        for sigma, powers in (level, noisy), (0, noiseless):
            m = 2 ** np.array(powers)
            risks = np.array([risk(model, int(each), sigma, d, q) for each in m])
            # Without noise the widest hole decides, unless q < p.
            exponent = -np.polyfit(
                np.log(m if sigma or q < p else m / np.log(m)), np.log(risks), 1
            )[0]
            predicted = s / (2 * s + d) if sigma else s / d - max(1 / p - 1 / q, 0)
            shares = risks / bf.minimax_rate(m, sigma, model, d=d, q=q)
            rows.append(
                [
                    *page.parameters(d, s, p, q),
                    f"{sigma:.2g}",
                    f"2^{powers[0]} to 2^{powers[-1]}",
                    f"{predicted:.3f}",
                    f"{exponent:.3f}",
                    f"{shares.min():.2g} to {shares.max():.2g}",
                ]
            )
            print(rows[-1], flush=True)
    header = [*"dspq", "sigma", "m", "predicted", "fit_scattered", "risk / rate"]
    page.table("sites", header, rows)
