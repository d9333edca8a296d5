"""From the estimated means of magnitudes to their amplitudes: see cpp/passes/rician.hpp."""

from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data import lazy
from besovfit._data.arrays import Array, DType, Shape, is_lazy, item_of
from besovfit._data.output import Result
from besovfit._data.passes import Finishing
from besovfit._noise import Noise
from besovfit._noise.model import for_items, with_profile


class Floor(NamedTuple):
    """That of arrays with the axes (items..., smoothed...)."""

    noise: Noise
    shape: Shape  # of one item

    def remove(
        self, means: Array, result: Result, threads: int, samples: Array | None = None
    ) -> None:
        """In memory, and perhaps in place. Given the samples, it takes the bias off those."""
        self._fill((0,) * means.ndim, means, samples, self.noise.profile, result, threads)

    def lazily_removed(
        self, means: Array, finishing: Finishing, dtype: DType, samples: Array | None = None
    ) -> Array:
        """The same for a Dask array."""
        assert is_lazy(means)
        given = {"samples": samples, "profile": self.noise.profile}
        beside = {name: array for name, array in given.items() if array is not None}
        names, bare = list(beside), self._replace(noise=with_profile(self.noise, None))

        def of_chunk(origin: Shape, means: Array, *others: Array) -> Array:
            chunks = dict(zip(names, others, strict=True))
            result = Result(np.empty(means.shape, dtype), finishing)
            bare._fill(origin, means, chunks.get("samples"), chunks.get("profile"), result, 1)
            return result.values

        return lazy.with_origins(of_chunk, dtype, means, *beside.values())

    def _fill(
        self,
        origin: Shape,
        means: Array,
        samples: Array | None,
        profile: Array | None,
        result: Result,
        threads: int,
    ) -> None:
        """Over a box that begins at `origin`."""
        lead, ndim = means.ndim - len(self.shape), means.ndim
        items = tuple(slice(a, a + n) for a, n in zip(origin, means.shape[:lead], strict=False))
        noise = for_items(with_profile(self.noise, None), items)
        flat = [] if noise.flat is None else [noise.flat[..., 0], noise.flat[..., 1]]
        sigma, *flat = (
            np.broadcast_to(np.expand_dims(each, tuple(range(-len(self.shape), 0))), means.shape)
            for each in (noise.sigma, *flat)
        )
        factors = [sigma] if profile is None else [sigma, profile]
        # A pass takes one field, and only so many axes.
        apart = max(ndim - _core.most_axes_of_a_pass, 0) if noise.field is None else lead
        for index in np.ndindex(means.shape[:apart]):
            _core.remove_floor(
                means=means[index],
                samples=None if samples is None else samples[index],
                factors=[each[index] for each in factors],
                flat=[each[index] for each in flat],
                field=None if noise.field is None else item_of(noise.field, index),
                shape=self.shape,
                origin=origin[lead:],
                finishing=result.finishing.in_core(),
                result=result.values[index],
                threads=threads,
            )
