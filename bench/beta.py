"""How the error of the paper's estimator depends on beta, which the paper leaves open."""

import itertools

import numpy as np
import pywt.data
import skimage.data

import besovfit as bf

STEPS = (0.25, 0.5, 1, 2, 3, 5)  # above d/2, where the interval is unbounded
SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)  # of the interval, where it is bounded


def main() -> None:
    rng = np.random.default_rng(0)
    x = np.arange(1024) / 1024
    cases = [pywt.data.demo_signal(n, 2**16) for n in ("Blocks", "Bumps", "HeaviSine", "Doppler")]
    cases += [np.sin(6 * np.arange(2**16) / 2**16), np.sin(6 * x) * np.cos(9 * x[:, None])]
    cases += [skimage.data.camera(), skimage.data.moon(), skimage.data.retina()[..., 1]]
    for p, title, choices in (2, "beta - d/2", STEPS), (1, "share", SHARES):
        ratios = []
        for clean, excess, noise in itertools.product(cases, (0.25, 0.9, 1.5), (0.1, 0.3, 1, 3)):
            d, sigma = clean.ndim, noise * clean.std()
            model = bf.Besov(d / p + excess, p)
            betas = d / 2 + np.array(choices) * (model.s - d / 2 if p == 1 else 1)
            y = clean + sigma * rng.standard_normal(clean.shape)
            fits = (bf.fit(y, sigma, model=model, beta=beta) for beta in betas)
            errors = np.array([np.std(f.grid() - clean) for f in fits])
            ratios.append(errors / errors.min())
        print(f"p = {p}, q = 2. {title}, then the error over the least: mean, worst")
        for choice, column in zip(choices, np.transpose(ratios), strict=True):
            print(f"{choice:8g}   {column.mean():.2f}  {column.max():.2f}")


if __name__ == "__main__":
    main()
