"""Kinds of integer column, each a function of a random generator and the row numbers."""

import numpy as np


def _wave(g, i):
    return np.sin(g.uniform(0, 6) + g.uniform(5, 20) * i / i.size)


def _held(g, i, levels, rows):
    return g.choice(levels, i.size)[np.cumsum(g.random(i.size) < 1 / rows)]


def _heartbeat(g, i):
    beat = i % 25
    return 1024 + 300 * (beat == 5) - 60 * (beat == 6) + 40 * np.exp(-((beat - 14) ** 2) / 8)


MEASURED = {
    "ADC counts": lambda g, i: g.normal(2000 + 500 * _wave(g, i), 8),
    "a quiet ADC": lambda g, i: g.normal(512, g.uniform(0.7, 4), i.size),
    "an ADC in steps of 16": lambda g, i: 16 * np.rint(g.normal(90 + 2 * _wave(g, i), 1.5)),
    "an ADC in millivolts": lambda g, i: 4.88 * np.rint(g.normal(300, 2, i.size)),
    "a saturating ADC": lambda g, i: np.minimum(g.normal(250 + 10 * _wave(g, i), 2), 255),
    "Poisson counts": lambda g, i: g.poisson(g.uniform(3, 30), i.size),
    "varying counts": lambda g, i: g.poisson(4 + 3 * _wave(g, i)),
    "a counted peak": lambda g, i: g.poisson(1 + 60 * np.exp(-((20 * i / i.size - 9) ** 2))),
    "decaying counts": lambda g, i: g.poisson(40 * np.exp(-6 * i / i.size)),
    "overdispersed counts": lambda g, i: g.negative_binomial(2, 0.25, i.size),
    "rain": lambda g, i: g.poisson(8, i.size) * (g.random(i.size) < 0.4),
    "cumulative counts": lambda g, i: np.cumsum(g.poisson(3, i.size)),
    "temperatures": lambda g, i: g.normal(20 + 5 * _wave(g, i), 1),
    "steady temperatures": lambda g, i: g.normal(20 + 1.5 * _wave(g, i), 0.3),
    "frost": lambda g, i: g.normal(3 * _wave(g, i), 0.5),
    "an ECG": lambda g, i: g.normal(_heartbeat(g, i), 3),
    "a noisy step": lambda g, i: g.normal(100 + 400 * (i > i.size / 2), 1),
    "a random walk": lambda g, i: 50 + np.cumsum(g.normal(0, 1, i.size)),
    "an encoder": lambda g, i: g.normal(2.5 * i, 0.5),
    "a sensor slower than its logger": lambda g, i: g.normal(900, 4, i.size)[i // 2],
    "counts with a fill value": lambda g, i: np.where(i % 29 == 7, -9999, g.poisson(9, i.size)),
}

CODED = {
    "a valve": lambda g, i: g.random(i.size) < g.uniform(0.1, 0.9),
    "a slow switch": lambda g, i: 255 * (_wave(g, i) > 0),
    "quality levels": lambda g, i: g.choice(4, i.size, p=g.dirichlet([2] * 4)),
    "rare faults": lambda g, i: g.choice([0, 1, 2, 4, 8], i.size, p=[0.8, *[0.05] * 4]),
    "QARTOD flags": lambda g, i: g.choice([1, 2, 3, 4, 9], i.size, p=[0.7, 0.05, 0.1, 0.1, 0.05]),
    "classes": lambda g, i: g.integers(1, g.integers(4, 9), i.size),
    "uneven classes": lambda g, i: 1 + g.choice(6, i.size, p=g.dirichlet([1] * 6)),
    "ratings with a code for no answer": lambda g, i: g.choice(
        [1, 2, 3, 4, 5, -99], i.size, p=[0.08, 0.2, 0.4, 0.2, 0.08, 0.04]
    ),
    "stations": lambda g, i: g.choice([101, 205, 999], i.size, p=g.dirichlet([5] * 3)),
    "stations in blocks": lambda g, i: np.sort(g.choice(900, 5, False))[5 * i // i.size],
    "many stations": lambda g, i: g.choice(g.choice(90_000, 2 + i.size // 20, False), i.size),
    "HTTP codes": lambda g, i: g.choice([200, 200, 200, 200, 301, 304, 404, 500], i.size),
    "held states": lambda g, i: _held(g, i, 6, g.uniform(5, 20)),
    "settings": lambda g, i: _held(g, i, [10, 20, 50, 100], 10),
    "a counter": lambda g, i: g.integers(1000) + g.choice([-1, 1, 10]) * i,
    "a counter with lost rows": lambda g, i: i + np.cumsum(g.random(i.size) < 0.03),
    "a counter that wraps": lambda g, i: (i + 250) % 256,
    "trials": lambda g, i: i // g.integers(2, 12),
    "a cyclic channel": lambda g, i: i % g.integers(3, 11),
    "channels in any order": lambda g, i: np.resize(g.permutation(8), i.size),
}
