"""The correlations that the estimate mixes, and the variance that each gives a leaf's bands."""

import functools

import numpy as np

from besovfit.reference._noise import overlaps

# By the number of axes: the lags that are kept, the side of a leaf, and the widths of its levels.
LAGS, SIDES, WIDTHS = (
    {1: 64, 2: 20, 3: 7},
    {1: 8, 2: 8, 3: 4},
    {1: (1, 4, 16), 2: (1, 4), 3: (1, 2)},
)
# Of Gaussian blurs, in samples; and of those after a difference, which leaves out the lowest
# frequencies as back projection and sharpening do.
BLURS = {
    1: (0.45, 0.65, 0.9, 1.3, 1.9, 2.8, 4.5, 8),
    2: (0.45, 0.65, 0.95, 1.4, 2.2, 3.6),
    3: (0.5, 0.8, 1.25),
}
SHARPENED = {1: (0.1, 0.8, 1.6), 2: (0.1, 0.8), 3: (0.1,)}
RUNNING_MEANS = {1: (2, 3, 4, 5, 7, 10), 2: (), 3: ()}


def atoms(d: int) -> np.ndarray:
    """As (atom, lag). Each is a kernel's correlation with itself, and so is positive definite."""
    lags = LAGS[d]
    x = np.arange(lags) - lags // 2

    def blur(width: float) -> np.ndarray:
        return np.exp(-((x / width) ** 2) / 2)

    kernels = [x == 0, *map(blur, BLURS[d]), *(np.diff(blur(width)) for width in SHARPENED[d])]
    kernels += [np.ones(length) for length in RUNNING_MEANS[d]]
    padded = [np.pad(kernel * 1.0, (0, lags - len(kernel))) for kernel in kernels]
    correlations = np.array([np.correlate(each, each, "full")[lags - 1 :] for each in padded])
    return correlations / correlations[:, :1]


@functools.cache
def band_of_term(d: int) -> np.ndarray:
    """As in cpp/noise/leaves.cpp, in row-major order; -1 for the constant."""
    degrees = np.indices((SIDES[d],) * d).reshape(d, -1)
    pairs = np.ravel_multi_index(degrees // 2, (SIDES[d] // 2,) * d)
    bands = {1: degrees[0] - 1, 2: pairs, 3: 2 * pairs + (degrees % 2).sum(0) // 2}[d]
    return np.where(degrees.any(axis=0), bands, -1)


def spectra(d: int) -> np.ndarray:
    """As (product of atoms, band of each level), and last for the mean of a coarsest leaf."""
    bands, columns = band_of_term(d), []
    for width in WIDTHS[d]:
        along = atoms(d) @ overlaps(SIDES[d], width, LAGS[d])
        terms = functools.reduce(np.kron, [along] * d)
        columns += [terms[:, bands == band].mean(axis=1) for band in range(bands.max() + 1)]
    return np.maximum(np.transpose([*columns, terms[:, 0]]), 1e-6)
