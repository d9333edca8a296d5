"""The paper's estimator: agreement, speed and memory. Needs about 10 GB of memory.

python bench/fit.py [--no-sanitizers]
"""

import itertools
import os
import subprocess
import sys

import numpy as np
import sanitizers
from common import seconds
from memory import extra_memory
from scipy.interpolate import RegularGridInterpolator
from scipy.signal import savgol_filter

import besovfit as bf
from besovfit import _core, reference

SIGMA = 0.1
SHAPES = {(2**24,): (2**24 + 12345,), (4096,) * 2: (4099, 4093), (256,) * 3: (257, 251, 263)}


def data(shape: tuple[int, ...]) -> np.ndarray:
    y = np.random.default_rng(0).standard_normal(shape)
    y *= SIGMA
    if len(shape) == 1:  # in pieces, to stay within memory at 2^29
        for start in range(0, y.size, 2**22):
            y[start : start + 2**22] += np.sin(
                6 / y.size * np.arange(start, min(start + 2**22, y.size))
            )
        return y
    return y + sum(np.sin(6 * x) for x in np.ix_(*(np.arange(n) / n for n in shape)))


def fitting(y: np.ndarray, model: bf.Besov, threads: int = 2):
    return lambda: bf.fit(y, SIGMA, model=model, threads=threads).grid()


def agreement() -> None:
    worst, same = 0.0, True
    for shape in (2**17,), (100_003,), (512, 512), (301, 517), (65, 70, 67), (9, 17, 12, 20):
        for order in range(1, 9):
            y, model = data(shape), bf.Besov(order - 0.3, np.inf, radius=1)
            one, *others = (fitting(y, model, threads)() for threads in (1, 2, 7))
            worst = max(worst, np.abs(one - reference.fit(y, SIGMA, model=model)).max())
            same &= all(np.array_equal(one, other) for other in others)
    print(f"{_core.instruction_set}: within {worst:.1e} of the reference; threads agree: {same}")


def speed() -> None:
    print(
        "m = 2^24: time over y.copy(), with the radius estimated; gain on the reference; odd shape"
    )
    for dtype, (shape, odd_shape) in itertools.product(("float64", "float32"), SHAPES.items()):
        y, odd = data(shape).astype(dtype), data(odd_shape).astype(dtype)
        for order in 2, 3:
            model, free = bf.Besov(order - 0.1, 2, radius=1), bf.Besov(order - 0.1, 2)
            copy, ours, blind, uneven = seconds(
                y.copy, fitting(y, model), fitting(y, free), fitting(odd, model)
            )
            (plain,) = seconds(
                lambda y=y, model=model: reference.fit(y, SIGMA, model=model), budget=0.3
            )
            print(
                f"  {dtype} d={y.ndim} r={order}: "
                f"{ours / copy:.2f} {blind / copy:.2f}; {plain / ours:.1f}; "
                f"{uneven / odd.size / ours * y.size:.2f}"
            )


def scaling() -> None:
    model, times = bf.Besov(2.5, 2, radius=1), {}
    for power in 22, 24, 26, 29:
        times[power] = seconds(fitting(data((2**power,)), model))[0] / 2**power
    print(
        "Time a sample over that at 2^22:",
        {f"2^{p}": round(t / times[22], 2) for p, t in times.items()},
    )
    statement = "bf.fit(y, 1, model=bf.Besov(2.5, 2, 1)).grid()"
    print(
        "Memory beyond input and output:",
        [f"{extra_memory(statement, s, 'float64'):.0%}" for s in SHAPES],
    )
    y = data((1024,))
    peer, *ours = seconds(
        lambda: savgol_filter(y, 31, 3),
        fitting(y, model),
        fitting(y, bf.Besov(2.5, 2)),
        lambda: bf.fit(y).grid(),
    )
    print(
        "1,024 samples over savgol_filter (radius stated, estimated, no model):",
        np.round(np.divide(ours, peer), 2),
    )


def evaluation() -> None:
    print("Gain on RegularGridInterpolator at 10^6 points: first call, later calls")
    for shape in (2**20,), (1024, 1024), (100, 100, 100):
        y, points = data(shape), 0.98 * np.random.default_rng(1).random((10**6, len(shape)))
        peer = RegularGridInterpolator([np.arange(n) / n for n in shape], y)
        for name, f in ("model", bf.fit(y, model=bf.Besov(2.5, 2))), ("sigma = 0", bf.fit(y, 0)):
            calls = (
                lambda g=g, x=points: g()(x)
                for g in (lambda p=peer: p, lambda f=f: bf.Estimate(f._record), lambda f=f: f)
            )
            theirs, first, later = seconds(*calls)
            print(f"  d={len(shape)}, {name}: {theirs / first:.1f}, {theirs / later:.1f}")


if __name__ == "__main__":
    if "--agreement" in sys.argv:
        sys.exit(agreement())
    for name in _core.available:
        subprocess.check_call(
            [sys.executable, __file__, "--agreement"],
            env=os.environ | {"BESOVFIT_INSTRUCTION_SET": name},
        )
    speed()
    scaling()
    evaluation()
    if "--no-sanitizers" not in sys.argv:
        sanitizers.main()
