"""Stores estimates, and what they answer, with the besovfit that is installed.

Run it once at each release, as `python make.py FOLDER`. What it wrote is never written again.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np

import besovfit as bf


def estimates():
    rng = np.random.default_rng(0)

    def noisy(*shape):
        index = np.indices(shape)
        return np.sin(index.sum(0) / 5) + 2 * (index[0] > 6) + 0.1 * rng.standard_normal(shape)

    holed = noisy(12, 14)
    holed[3:6, 4:9] = np.nan
    return {
        "signal": bf.fit(noisy(100), spacing=-0.5, origin=7),
        "paper": bf.fit(noisy(256), 0.1, model=bf.Besov(1.5, 1), q=1.5),
        "infinite-indices": bf.fit(noisy(64), model=bf.Besov(2, np.inf, radius=9), q=np.inf),
        "turned-axes": bf.fit(noisy(24, 5).astype("f4"), spacing=(1, 2), origin=(3, 4)),
        "complex": bf.fit(noisy(50) + 1j * noisy(50)[::-1]),
        "gaps": bf.fit(holed, 0.1),
        "volume": bf.fit(noisy(17, 9, 10), 0.1, model=bf.Besov(1.8, 2)),
    }


def answers(f):
    """Numbers from every part of an estimate, as lists of real ones."""
    point = f.bounds @ [0.6, 0.4]
    values = {
        "grid": f.grid().ravel()[::7],
        "value": f(point),
        "slope": f(point, np.eye(len(f.shape), dtype=int)[0]),
        "integral": f.integral(),
        "coefficients": f.coefficients(1),
        "cells": [len(f.cells()), f.cells().sum()],
        "bounds": f.bounds,
        "thresholds": f.thresholds,
        "settings": [f.sigma, f.order, f.q, f.beta or 0, f.n_coefficients],
    }
    return {k: np.ravel([np.real(v), np.imag(v)]).tolist() for k, v in values.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, f in estimates().items():
        f.save(folder / f"{name}.npz")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(f))
        (folder / f"{name}.json").write_text(json.dumps({"repr": repr(f), **answers(f)}) + "\n")
