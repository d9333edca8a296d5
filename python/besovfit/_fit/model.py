"""The model class: a ball of a Besov space, and the paper's conditions on its parameters."""

import math
from dataclasses import dataclass

from besovfit._data import checks


@dataclass(frozen=True)
class Besov:
    """The functions with `s` derivatives in L_p, up to a norm of `radius`.

    Parameters
    ----------
    s : float
        The smoothness, above zero. In d dimensions it must exceed d / p.
    p : float
        How evenly the function is smooth: above zero, and possibly infinite. A small p allows a few
        rough places, such as cusps and narrow peaks.
    radius : float, optional
        In the data's units. If left out, `fit` estimates it and the rate functions take it as 1.

    Examples
    --------
    >>> import besovfit as bf
    >>> bf.Besov(s=1.5, p=2)
    Besov(s=1.5, p=2.0, radius=None)
    """

    s: float
    p: float
    radius: float | None = None

    def __post_init__(self) -> None:
        for name in ("s", "p") if self.radius is None else ("s", "p", "radius"):
            value = checks.number(getattr(self, name), name)
            if value <= 0 or (value == math.inf and name != "p"):
                bound = "" if name == "p" else " and finite"
                raise ValueError(f"{name} must be above zero{bound}, not {value}")
            object.__setattr__(self, name, value)


def check_parameters(model: Besov, d: int, q: float) -> float:
    """Checks that the paper covers this model, dimension and norm. Returns q."""
    if not isinstance(model, Besov):
        raise TypeError(f"model must be a Besov(s, p), not {model!r}")
    d = checks.integer(d, "d", 1)
    if model.s <= d / model.p:
        raise ValueError(
            f"the model must satisfy s > d/p, condition (2), for samples to mean anything; "
            f"here s = {model.s:g} and d/p = {d}/{model.p:g} = {d / model.p:g}"
        )
    return norm_index(q)


def norm_index(q: float) -> float:
    q = checks.number(q, "q")
    if q < 1:
        raise ValueError(f"the error is measured in L_q, which needs q >= 1, not q = {q:g}")
    return q


def is_primary(model: Besov, d: int, q: float) -> bool:
    """Condition (11), which an infinite q never meets."""
    return q < model.p + 2 * model.s * model.p / d


def least_order(model: Besov) -> int:
    """The paper's r: the smallest integer above s."""
    return math.floor(model.s) + 1
