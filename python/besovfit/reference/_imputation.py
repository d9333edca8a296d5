"""The first stage for gaps and sigma maps: least squares on what each leaf observed.

A leaf's difference from its parent is fitted to the observed samples, under a prior whose variance
falls with the degree. Where they say little, the fit falls back on the parent. The later stages
read it in place of the missing samples, and so meet no edge at a gap.
"""

import functools

import numpy as np

from besovfit._data.arrays import Array
from besovfit.reference._levels import Level, Method
from besovfit.reference._trees import leaf_basis


def shifts(level: Level, method: Method) -> Array:
    """Evenly along a diagonal of the leaf, which falls along every other axis."""
    leaf = np.array(method.geometry.leaf)
    trees = int(method.constants[f"{'coarse' if level.number > 1 else 'fine'}_imputing_trees"])
    directions = np.where(np.arange(len(leaf)) % 2, 1, -1)
    return np.asarray(np.outer(np.arange(trees), directions) % trees * leaf // trees)


def _prior(level: Level, method: Method) -> Array:
    """The covariance of each pair of a leaf's samples, whose variance is one on average."""
    leaf, constants = method.geometry.leaf, method.constants
    along = [np.arange(side) * max(constants["short_side_degrees"] / side, 1) for side in leaf]
    degrees = functools.reduce(np.add.outer, along).ravel()
    scale = "coarse" if level.number > 0 else "fine"
    variances = constants[f"{scale}_prior_decay"] ** degrees + constants[f"{scale}_prior_floor"]
    return np.asarray(leaf_basis(leaf) * (variances / variances.mean()) @ leaf_basis(leaf).T)


def _conjugate_gradients(matrices: Array, right: Array, steps: int) -> Array:
    """An approximate solution for each column vector of `right`."""

    def dot(a: Array, b: Array) -> Array:
        # An exact solution, such as an empty leaf's, would divide zero by zero.
        return np.asarray((a * b).sum(axis=-2, keepdims=True) + 1e-100)

    solution, left, direction = np.zeros_like(right), right, right
    for _ in range(steps):
        image = matrices @ direction
        length = dot(left, left) / dot(direction, image)
        solution, before, left = solution + length * direction, left, left - length * image
        direction = left + dot(left, left) / dot(before, before) * direction
    return solution


def misfit(
    residual: Array, trust: Array, variance: Array, level: Level, method: Method
) -> tuple[Array, Array]:
    """For arrays (leaves..., sample): the residual less its fit, and each leaf's weight.

    A complete leaf is its own fit.
    """
    constants = method.constants
    observed = trust.mean(axis=-1, keepdims=True)
    result, weight = np.zeros_like(residual), (observed + constants["imputing_weight_offset"]) ** 2
    incomplete = (observed[..., 0] > 0) & (observed[..., 0] < 1)
    residual, trust, variance = residual[incomplete], trust[incomplete], variance[incomplete]

    # The prior's variance is the mean square of what was observed.
    signal = (residual**2).sum(axis=-1) / (trust.sum(axis=-1) + constants["least_observed"])
    noise = variance / (signal[:, None] + constants["least_prior_variance"])
    noise = noise.clip(max=constants["most_imputing_noise"]) + constants["least_imputing_noise"]

    # With trusts W, prior K and noise N, the fit is K W a, where (W K W + N) a is the residual.
    to_fit = _prior(level, method) * trust[:, None, :]
    system = trust[:, :, None] * to_fit + noise[:, :, None] * np.eye(trust.shape[-1])
    if level.number > 0:
        solution = np.linalg.solve(system, residual[..., None])
    else:
        steps = int(constants["fine_solver_steps"])
        solution = _conjugate_gradients(system, residual[..., None], steps)
    result[incomplete] = residual - (to_fit @ solution)[..., 0]
    return result, weight
