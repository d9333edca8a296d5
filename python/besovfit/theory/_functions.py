"""Test functions of known smoothness, and those of the lower bound in section 6."""

import functools
import math

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array
from besovfit._fit import schedule
from besovfit._fit.model import Besov, check_parameters
from besovfit.theory._bumps import Bumps, Layer, bump
from besovfit.theory._smoothness import seminorm

# The series stop this many halvings past a grid of 2^DEPTH samples.
DEPTH, BEYOND = 24, 2
# Random signs repeat after about this many bumps.
SIGNS = 2**16
# Seminorms are measured on at most 2^MEASURED samples.
MEASURED = 21


def grid_side(m: float, d: int) -> int:
    """The samples along each axis of the grid (14) that has m in all."""
    count = checks.number(m, "m")
    side = round(count ** (1 / d)) if 1 <= count < math.inf else 0
    if side < 1 or side**d != count:
        raise ValueError(f"m counts the samples of a grid, so it must be side**{d}, not {m}")
    return side


def _layer(model: Besov, d: int, count: int, spike: bool, rng: np.random.Generator) -> Layer:
    """With the height at which its seminorm does not depend on `count`."""
    if spike:
        # Near a third, a point that no dyadic boundary ever reaches.
        return Layer(count, count ** (d / model.p - model.s), np.ones((1,) * d), count // 3)
    period = min(count, round(SIGNS ** (1 / d)))
    return Layer(count, count**-model.s, rng.choice([-1.0, 1.0], (period,) * d))


def _series(model: Besov, d: int, levels: int, spike: bool, seed: int) -> Bumps:
    rng = np.random.default_rng(seed)
    layers = tuple(_layer(model, d, 2**k, spike, rng) for k in range(levels))
    return Bumps("spiky" if spike else "spread", d, layers)


@functools.lru_cache(maxsize=256)
def _gamma(model: Besov, d: int, series: bool = False, spike: bool = False) -> float:
    """The factor, gamma in (143), that brings one bump or a whole series to the model's radius."""
    # Measure on as many axes as leave three levels to see. The rest only scale the L_p norm.
    axes = min(d, 3, MEASURED // (schedule.choose_order(model, None) + 3))
    depth = min(MEASURED // axes, 14)  # 2^14 samples are plenty on one axis
    samples = _series(model, axes, depth if series else 1, spike, 0).grid(2**depth)
    along = 1 if model.p == math.inf else np.mean(bump(np.arange(256) / 256) ** model.p)
    size = seminorm(samples, model, 0, threads=1) * math.pow(along, (d - axes) / model.p)
    return (model.radius or 1.0) / size


def _whole_series(model: Besov, d: int, spike: bool, seed: int) -> Bumps:
    check_parameters(model, d, 1)
    return _series(model, d, DEPTH // d + BEYOND, spike, seed) * _gamma(model, d, True, spike)


def spread(model: Besov, *, d: int, seed: int = 0) -> Bumps:
    """A function that is equally rough everywhere, with a seminorm near the model's radius.

    Level k has 2^(kd) bumps of height 2^(-ks) and random sign, so the smoothness is s in every L_p.

    Examples
    --------
    >>> import besovfit as bf
    >>> model = bf.Besov(1.5, 2)
    >>> round(bf.theory.seminorm(bf.theory.spread(model, d=1).grid(4096), model, 0), 1)
    1.0
    """
    return _whole_series(model, d, False, seed)


def spiky(model: Besov, *, d: int) -> Bumps:
    """A function that is rough at one point, with a seminorm near the model's radius.

    Level k has one bump of height 2^(-k(s - d/p)), so the smoothness is s in L_p, and only
    s - d/p + d/q in L_q.

    Examples
    --------
    >>> import besovfit as bf
    >>> bf.theory.spiky(bf.Besov(2.5, 0.5), d=1).grid(64).shape
    (64,)
    """
    return _whole_series(model, d, True, 0)


def single_scale(model: Besov, count: int, *, d: int, spike: bool = False, seed: int = 0) -> Bumps:
    """The bumps (143) of width 1 / `count`: all of them with random signs, or one `spike`.

    They are as high as the model's radius allows.

    Examples
    --------
    >>> import besovfit as bf
    >>> wide, narrow = (bf.theory.single_scale(bf.Besov(2, 2), n, d=1) for n in (4, 8))
    >>> float(abs(wide(1 / 8) / narrow(1 / 16)))
    4.0
    """
    check_parameters(model, d, 1)
    count = checks.integer(count, "count", 1)
    layer = _layer(model, d, count, spike, np.random.default_rng(seed))
    name = f"{'a spike' if spike else 'bumps'} of width 1/{count}"
    return Bumps(name, d, (layer,)) * _gamma(model, d)


def bump_family(
    model: Besov, m: int, sigma: float, *, d: int, size: int = 8, seed: int = 0
) -> list[Bumps]:
    """Up to `size` members of the family (144), which noise of `sigma` on m samples confuses.

    The bumps have the width of (141), and any two members differ in a quarter of their signs
    or more. There are fewer than `size` only if the bumps are too few for that.

    Examples
    --------
    >>> import besovfit as bf
    >>> bf.theory.bump_family(bf.Besov(1, 2), 4096, 1.0, d=1, size=1)
    [Bumps(name='member 0, of width 1/16', d=1, constant=0.0)]
    """
    check_parameters(model, d, 1)
    side, size = grid_side(m, d), checks.integer(size, "size", 1)
    noise = checks.noise_level(sigma) / (model.radius or 1.0)
    width = (noise**2 / m) ** (1 / (2 * model.s + d))
    if width * side < 1:
        raise ValueError(
            f"at sigma = {sigma:g} the bumps would be narrower than the grid's step. There the "
            "lower bound comes from fooling_pair"
        )
    count = math.ceil((1 - 1e-12) / width)
    rng = np.random.default_rng(seed)
    chosen: list[Array] = []
    for _ in range(20 * size):  # few draws are refused, unless the bumps are too few
        signs = rng.choice([-1.0, 1.0], (count,) * d)
        if len(chosen) < size and all(np.mean(signs != other) >= 0.25 for other in chosen):
            chosen.append(signs)
    height = _gamma(model, d) * count**-model.s
    return [
        Bumps(f"member {i}, of width 1/{count}", d, (Layer(count, height, signs),))
        for i, signs in enumerate(chosen)
    ]


def fooling_pair(model: Besov, m: int, *, d: int, q: float = 2) -> tuple[Bumps, Bumps]:
    """Two functions of the class that agree at all m data sites and are far apart in L_q: (135).

    Examples
    --------
    >>> import besovfit as bf
    >>> f, g = bf.theory.fooling_pair(bf.Besov(1.5, 1), 64, d=1)
    >>> bool((f.grid(64) == g.grid(64)).all()), bool((f.grid(128) == g.grid(128)).all())
    (True, False)
    """
    q = check_parameters(model, d, q)
    between = single_scale(model, grid_side(m, d), d=d, spike=model.p < q)
    return between, -1 * between


def hard_cases(model: Besov, m: int, sigma: float, *, d: int, q: float = 2) -> list[Bumps]:
    """Functions of the class among which an estimator should find its worst, for this m and sigma.

    They are a constant, and `single_scale` at the dyadic widths around the one that is lost in
    the noise or between the samples. Spikes join in where they can be the worst: if p < q.

    Examples
    --------
    >>> import besovfit as bf
    >>> bf.theory.hard_cases(bf.Besov(1.5, 1), 1024, 0, d=1)[-1].name
    'a spike of width 1/1024'
    """
    q = check_parameters(model, d, q)
    depth, sigma = (grid_side(m, d) - 1).bit_length(), checks.noise_level(sigma)
    # The L_2 norm of the widest bump's samples, in units of the noise: 0.6 along each axis.
    strength = _gamma(model, d) * math.sqrt(m) * 0.6**d / sigma if sigma else math.inf
    # The paper's finest level is n - r, and a bump has features three levels below its own.
    unresolved = depth - schedule.choose_order(model, None) - 3
    cases = [Bumps("a constant", d, (), model.radius or 1.0)]
    for spike in (False, True) if model.p < q else (False,):
        decay = model.s + d / 2 - spike * d / model.p
        lost = round(min(max(math.log2(strength), 0) / decay, depth))
        first = unresolved if lost + 1 >= depth else lost - 3
        for level in range(max(first, 0), min(lost + 1, depth) + 1):
            cases.append(single_scale(model, 2**level, d=d, spike=spike))
    return cases
