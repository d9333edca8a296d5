"""Chooses what the pipelines are handed for an array: the back end for memory, or that for Dask.

Dask is optional, so `_dask` is imported only here, and only for a Dask array.
"""

import dataclasses

import numpy as np

from besovfit._data.arrays import Array, all_missing, is_lazy
from besovfit._data.gaps import require_finite
from besovfit._data.samples import Samples
from besovfit._denoise import memory
from besovfit._denoise.sharing.choice import Reader
from besovfit._denoise.sites import Smoother
from besovfit._fit.backend import Backend, InMemory
from besovfit._fit.blocks import kept_in_memory
from besovfit._fit.compression import Compressor
from besovfit._noise.excerpt import Excerpt


def excerpt_of(samples: Samples, threads: int) -> Excerpt:
    """Refuses samples that are infinite anywhere, or all gaps."""
    values, d = samples.values, len(samples.shape)
    if not is_lazy(values):
        require_finite(samples.as_given(samples.layout.restore(values), threads), threads)
        return Excerpt.of(samples)
    from besovfit._dask.excerpt import gathered

    excerpt = gathered(values, d)
    if np.isnan(excerpt.real_parts()[0].scattered()).all():
        raise all_missing()
    return dataclasses.replace(excerpt, has_channels=samples.layout.has_channels)


def reader(y: Array, threads: int) -> Reader:
    if not is_lazy(y):
        return Reader.in_memory(threads)
    from besovfit._dask.stacks import READER

    return READER


def smoother(y: Array) -> Smoother:
    if not is_lazy(y):
        return memory.smooth
    from besovfit._dask.denoise import smooth

    return smooth


def compressor(y: Array) -> Compressor:
    if not is_lazy(y):
        return kept_in_memory
    from besovfit._dask.spline import kept_in_blocks

    return kept_in_blocks


def fit_backend(y: Array, threads: int) -> Backend:
    if not is_lazy(y):
        return InMemory(threads)
    from besovfit._dask.fit import InBlocks

    return InBlocks(threads)
