"""The L_q distance between an estimate and a function, by Gauss rules on a refined partition."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array
from besovfit._estimate import Estimate
from besovfit._fit.model import norm_index
from besovfit.theory._bumps import PIECES, Bumps, Function, evaluate

# Points that are evaluated at once.
BATCH = 2**17
# For an estimate of unknown form.
DEFAULT_NODES = 4


def weighted_norm(values: Array, weights: Array | float, q: float) -> float:
    """(sum of weights |values|^q)^(1/q), scaled so that a large q cannot overflow."""
    sizes = np.abs(values, dtype=np.float64)
    top = float(sizes.max())
    if not math.isfinite(top):
        raise ValueError("the function or its estimate has values that are NaN or infinite")
    if q == math.inf or top == 0:
        return top
    return top * float(np.sum(weights * (sizes / top) ** q) ** (1 / q))


@functools.cache
def _quadrature(nodes: int, supremum: bool) -> tuple[Array, Array]:
    """Nodes and weights on (0, 1)."""
    if supremum:
        # Chebyshev's extrema, since polynomials peak at the ends; drawn in, to stay in the cell.
        x = -np.cos(np.linspace(0, np.pi, 2 * nodes + 1)) * (1 - 1e-6)
        return (x + 1) / 2, np.ones_like(x)
    x, weights = np.polynomial.legendre.leggauss(nodes)
    return (x + 1) / 2, weights / 2


def _children(boxes: Array) -> Array:
    d = boxes.shape[1]
    edges = np.stack([boxes[..., 0], (boxes[..., 0] + boxes[..., 1]) / 2, boxes[..., 1]], -1)
    halves = np.array(list(itertools.product([(0, 1), (1, 2)], repeat=d)))
    return np.asarray(edges[:, np.arange(d)[:, None], halves].reshape(-1, d, 2))


def _refined(
    cells: Array, function: Function, step: Array, batch: int, budget: int | None
) -> Iterator[tuple[Array, float]]:
    """Batches of boxes on which `function` is smooth, and how many boxes each stands for."""
    rng = np.random.default_rng(0)
    # Cells of one size are drawn from together, so that the few small ones are never missed.
    size = np.round(np.log2((cells[..., 1] - cells[..., 0]) / step).max(axis=1))
    pending = [(cells[size == value], 1.0) for value in np.unique(size)]
    while pending:
        boxes, share = pending.pop()
        steps = ((boxes[..., 1] - boxes[..., 0]) / step).max(axis=1)
        allowed = np.ones(len(boxes))
        if isinstance(function, Bumps):
            allowed = np.maximum(function.detail(boxes) / step.max(), 1 / PIECES)
        coarse = steps > 1.001 * allowed  # rounding must not split a box of just that width
        # Likewise those that meet the same detail, or a narrow spike would be missed.
        for width, split in itertools.product(np.unique(allowed), (False, True)):
            group, weight = boxes[(allowed == width) & (coarse == split)], share
            if budget is not None and len(group) > budget:
                weight *= len(group) / budget
                group = group[np.sort(rng.choice(len(group), budget, replace=False))]
            for start in range(0, len(group), BATCH if split else batch):
                if split:
                    pending.append((_children(group[start : start + BATCH]), weight))
                else:
                    yield group[start : start + batch], weight


def distance(
    estimate: Function,
    function: Function,
    shape: tuple[int, ...],
    q: float,
    nodes: int | None,
    budget: int | None,
) -> float:
    """As `lq_error`, but the estimate may be any function of samples of `shape` on the cube."""
    d = len(shape)
    if isinstance(estimate, Estimate):
        cells, step = estimate.cells(), np.diff(estimate.bounds)[:, 0] / shape
        # With one node fewer, they would be the zeros of the error's leading term.
        nodes = nodes or max(estimate.order + 1, 3)
    else:
        step = 1 / np.array(shape)
        corners = np.indices(shape).reshape(d, -1).T
        cells = np.stack([corners * step, (corners + 1) * step], -1)
    x, weights = _quadrature(nodes or DEFAULT_NODES, q == math.inf)
    offsets, weights = np.ix_(*[x] * d), functools.reduce(np.multiply.outer, [weights] * d)
    parts = []
    for boxes, share in _refined(cells, function, step, BATCH // weights.size + 1, budget):
        low, high = boxes.transpose(2, 1, 0).reshape(2, d, -1, *[1] * d)
        axes = [a + (b - a) * offset for a, b, offset in zip(low, high, offsets, strict=True)]
        error = evaluate(estimate, axes) - evaluate(function, axes)
        parts.append(weighted_norm(error, share * np.prod(high - low, axis=0) * weights, q))
    return weighted_norm(np.array(parts), 1.0, q)


def lq_error(
    estimate: Estimate,
    function: Function,
    q: float = 2,
    *,
    nodes: int | None = None,
    budget: int | None = None,
) -> float:
    """The L_q norm of `estimate - function` over the estimate's whole box, not just its samples.

    The estimate's cells are halved down to the sample spacing, or as far as a test function of
    this module needs, and each piece gets a Gauss rule. No rule straddles a jump of the estimate.

    Parameters
    ----------
    estimate : Estimate
    function : callable
        Takes points of shape (n, d), or (n,) in one dimension, and gives n values.
    q : float
        From 1 to infinity. The supremum is taken over twice the nodes and the pieces' ends.
    nodes : int, optional
        Along each axis of a piece; by default the order plus one. Raise it for a function that
        varies within a sample step.
    budget : int, optional
        Use at most this many pieces of each size, drawn at random. That leaves the q-th power
        unbiased and bounds the work, but can miss a spike of a function not from this module.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> zero = bf.fit(np.zeros(8), 0)  # exact at every sample
    >>> round(bf.theory.lq_error(zero, lambda x: np.sin(8 * np.pi * x), nodes=8) ** 2, 6)
    0.5
    """
    if not isinstance(estimate, Estimate):
        raise TypeError(f"estimate must come from fit, not be a {type(estimate).__name__}")
    if not callable(function):
        raise TypeError(f"function must be callable on points, not a {type(function).__name__}")
    if isinstance(function, Bumps) and not np.allclose(estimate.bounds, (0, 1)):
        raise ValueError(
            f"test functions live on the unit cube, and the estimate on {estimate.bounds.tolist()}"
        )
    nodes = None if nodes is None else checks.integer(nodes, "nodes", 1)
    budget = None if budget is None else checks.integer(budget, "budget", 1)
    return distance(estimate, function, estimate.shape, norm_index(q), nodes, budget)
