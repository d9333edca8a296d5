"""Blind estimation of spatially correlated noise, and the tests that tell it from texture.

The variance of each basis function is read off the quietest leaves, and explained as a positive
mixture of short-ranged correlations.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array
from besovfit._noise.gram import gram

FEWEST_LEAVES = 24
MOST_UNEVEN = 2.5


@dataclass(frozen=True)
class Correlated:
    sigma: float
    gain: float
    offset: float
    typical: float  # the standard deviation at a typical signal
    correlation: Array  # at each lag from 0, along each axis


def power_of_two_near(values: Array) -> float:
    """A unit in which the sums of these values fit, and which rounds none of them."""
    return 2.0 ** (math.frexp(np.abs(values).max())[1] - 1)


def _along_each(array: Array, matrices: list[Array]) -> Array:
    """Multiplies each of the last axes by its matrix, from the right."""
    lead = array.ndim - len(matrices)
    for matrix in matrices:
        array = np.tensordot(array, matrix, (lead, 0))
    return array


@functools.cache
def _basis(side: int) -> Array:
    return gram(side, side, np.arange(side)) / math.sqrt(side)


@functools.cache
def _atoms(side: int) -> tuple[Array, Array]:
    """Correlations along one axis as (atom, lag), and their spectra as (atom, term).

    They are those of white noise as it is, blurred by Gaussians, and averaged over a few samples.
    """
    lags = np.arange(max(side * 3 // 4, 1))
    widths = [w for w in (0.45, 0.7, 1.0, 1.4, 2.0, 2.8) if 5 * w <= side]
    boxes = [w for w in range(2, 10) if 2 * w < side and (side > 16 or w % 2)]
    atoms = np.array(
        [lags == 0]
        + [np.exp(-((lags / w) ** 2) / 4) for w in widths]
        + [np.maximum(1 - lags / w, 0) for w in boxes]
    )
    basis = _basis(side)
    overlaps = [(2 - (lag == 0)) * (basis[lag:] * basis[: side - lag]).sum(axis=0) for lag in lags]
    return atoms, np.maximum(atoms @ overlaps, 1e-6)


def _fit_mixture(spectrum: Array, weight: Array) -> Array:
    """The most likely mixture, as its covariance at each lag."""
    atoms, spectra = zip(*map(_atoms, spectrum.shape), strict=True)
    forward, backward = list(spectra), [s.T for s in spectra]
    shares = np.ones([len(a) for a in atoms])
    shares *= np.median(spectrum / _along_each(shares, forward))
    for _ in range(60):  # multiplicative steps keep the shares positive
        fitted = _along_each(shares, forward)
        up, down = _along_each(np.stack([weight * spectrum / fitted**2, weight / fitted]), backward)
        shares *= up / down
    return _along_each(shares, list(atoms))


def estimate(leaves: Array, *, expected: bool = False) -> Correlated | None:
    """The correlated noise in sampled leaves, or None if they do not clearly show any.

    If it is `expected`, on other evidence, whatever floor the leaves have is taken for noise.
    """
    full_sides = leaves.shape[1:]
    leaves = leaves.squeeze(tuple(a for a in range(1, leaves.ndim) if leaves.shape[a] == 1))
    sides = leaves.shape[1:]
    flat = leaves.reshape(len(leaves), -1)
    flat = flat[np.isfinite(flat).all(axis=1)].astype(np.float64)
    # Zeroed and clipped areas show as repeats of the least or the largest value.
    extreme = (flat == flat.max(initial=-np.inf)) | (flat == flat.min(initial=np.inf))
    flat = flat[(extreme.mean(axis=1) < 0.25) & (flat[:, 1:] != flat[:, :1]).any(axis=1)]
    if len(flat) < FEWEST_LEAVES or flat.shape[1] < 32:
        return None
    size = power_of_two_near(flat)
    flat /= size
    means = flat.mean(axis=1)
    flat -= means[:, None]
    centre, scale = means.mean(), np.abs(flat).mean()
    means = ((means - centre) / scale).astype(np.float32)
    scaled = (flat / scale).astype(np.float32).reshape(-1, *sides)
    squares = _along_each(scaled, [_basis(n).astype(np.float32) for n in sides]) ** 2
    squares = squares.reshape(len(flat), -1)

    degree = np.indices(sides).sum(axis=0).ravel()
    # As a share of the highest along one axis.
    frequency = np.sqrt(sum(np.ix_(*((np.arange(n) / n) ** 2 for n in sides)))).ravel()
    usable = degree > 1
    low = usable & (frequency <= np.quantile(frequency[usable], 0.35 if len(sides) > 1 else 0.6))
    even = degree % 2 == 0
    spectrum = np.median(squares[:: max(1, len(squares) // 100)], axis=0) + 1e-12
    for _ in range(2):
        # Terms of even and of odd degree are independent, so each kind picks leaves for the other.
        bands = np.array([low & even, low & ~even, usable & ~low])
        energies = (
            squares @ (bands / spectrum / bands.sum(axis=1)[:, None]).T.astype(np.float32)
        ).T
        probe = (energies[0] + energies[1]) / 2
        law = _core.variance_law(
            mean=means, probe=probe, measure=energies[2].copy(), freedom=bands[2].sum()
        )
        base, gain, offset = law.base, law.gain, law.offset
        variances = base + np.maximum(gain * (means - offset), 0)
        with np.errstate(over="ignore"):  # such a leaf is not quiet
            relative = energies[:2] / variances
        floor = np.quantile(relative, 0.08, axis=1, keepdims=True)
        quiet = relative < 1.15 * floor * np.exp(2.6 * np.sqrt(2 / bands[:2].sum(axis=1)))[:, None]
        if not quiet.any(axis=1).all():  # the leaves span more than single precision does
            return None
        by_choice = (quiet / variances / quiet.sum(axis=1)[:, None]).astype(np.float32) @ squares
        spectrum = np.where(even, by_choice[1], by_choice[0]) + 1e-12

    covariance = _fit_mixture(spectrum.reshape(sides).astype(float), usable.reshape(sides))
    variance = float(covariance.flat[0])
    chosen = quiet.all(axis=0)
    whitened = squares[chosen][:, low] / spectrum[low] / variances[chosen, None]
    # A long leaf reaches lower frequencies, where a random walk and a moving average part ways.
    steps = [(0, 0.11), (0.15, 0.27)] if len(sides) == 1 else [(0, 0.19), (0.3, 0.45)]
    steps += [(0.8, 3)]
    means_by_band = [spectrum[usable & (frequency >= a) & (frequency < b)] for a, b in steps]
    if not expected and not (
        chosen.any()
        and all(band.size for band in means_by_band[1:])
        and _is_noise(
            share=float(quiet.mean()),
            kurtosis=float((whitened**2).mean() / whitened.mean() ** 2),
            prominence=math.sqrt(np.median(variances) * variance / (means.var() + scaled.var())),
            finest_fall=_finest_fall(spectrum.reshape(sides)),
            coarsest_rise=_coarsest_rise(spectrum.reshape(sides)),
            is_line=len(sides) == 1,
            bands=[float(band.mean()) if band.size else 0.0 for band in means_by_band],
        )
    ):
        return None
    # A camera's noise varies over the frame, and the quietest leaves have the least. The finest
    # terms, which signal barely reaches, tell how much more is usual; they understate it, being
    # partly rounding.
    fine = energies[2] / variances
    usual = np.median(fine) / np.median(fine[quiet.any(axis=0)])
    covariance /= variance
    variance *= float(np.clip(usual**1.5, 1, MOST_UNEVEN))
    unit = float(scale) * size
    return Correlated(
        math.sqrt(base * variance) * unit,
        gain * variance * unit,
        float(centre) * size + offset * unit if gain else 0.0,
        math.sqrt(np.median(variances) * variance) * unit,
        np.expand_dims(covariance, [a for a, n in enumerate(full_sides) if n == 1]),
    )


def _finest_fall(spectrum: Array) -> float:
    """The most that a spectrum falls over the upper part of one axis, where the others are high."""
    falls = []
    for axis, n in enumerate(spectrum.shape):
        upper = spectrum[
            tuple(slice(0 if a == axis else m // 2, None) for a, m in enumerate(spectrum.shape))
        ]
        along = np.log(np.moveaxis(upper, axis, 0)).reshape(n, -1).mean(axis=1)
        middle, top = along[n * 3 // 10 : max(n * 6 // 10, 1)], along[n * 8 // 10 :]
        falls.append(math.exp(middle.mean() - top.mean()))
    return max(falls)


def _coarsest_rise(spectrum: Array) -> float:
    """The most that a spectrum rises at its lowest terms, where one axis is high."""
    rises = [1.0]
    for axis, n in enumerate(spectrum.shape if spectrum.ndim > 1 else ()):
        across = np.log(np.moveaxis(spectrum, axis, 0)[n // 2 :]).mean(axis=0)
        degree = np.indices(across.shape).sum(axis=0)
        if degree.max() >= 2:
            rises.append(math.exp(across.flat[0] - across[degree == 2].mean()))
    return max(rises)


def _is_noise(
    share: float,
    kurtosis: float,
    prominence: float,
    finest_fall: float,
    coarsest_rise: float,
    is_line: bool,
    bands: list[float],
) -> bool:
    """Whether a floor of variation is noise. Texture taken for noise would be erased.

    `share` of the leaves lie on the floor, which has this `kurtosis`, this share of the data's
    standard deviation, and these variances from low to high frequency. The limits lie between
    camera, microscope and generated noise, and textures, photographs and smooth random fields.
    """
    low, middle, top = bands
    fall = middle / top
    steady = share >= (0.6 if is_line else 0.7)
    return (
        # Noise is everywhere, and the more of the data it would be, the surer that must be.
        share >= 0.25 + 0.5 * max(prominence - 0.25, 0)
        and kurtosis <= (3.15 if prominence > 0.5 else 3.45)
        # White noise over a texture also falls at first, but then lies flat.
        and finest_fall >= 1.6
        # Its spectrum levels off at low frequencies, where a texture's goes on rising.
        and low / middle <= (3.6 if is_line else min((4 if steady else 2) * math.sqrt(fall), 12))
        # Slices that differ from each other at every scale, as weather does, are not noise.
        and coarsest_rise <= 5
        # A slight slope is not worth the risk.
        and (steady or not is_line)
        and fall >= (1.3 if steady else 3)
        # With nothing at high frequencies and no signal above it, it is a smooth field.
        and (fall <= 300 or prominence < 0.4)
    )
