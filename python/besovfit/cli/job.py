"""One field and the library's calls on it."""

import math
from argparse import Namespace
from typing import Any

import numpy as np

import besovfit as bf
from besovfit.cli import axes, streaming
from besovfit.cli.errors import Refusal
from besovfit.cli.source import Field, Result, Role


class Job:
    def __init__(self, field: Field, options: Namespace, streamed: bool) -> None:
        self.field, self.options = field, options
        self.choice = axes.choose(field, options)
        if streamed:
            self._whole = streaming.lazy(
                field, streaming.chunk_shape(field, self.choice, options.chunks)
            )
        else:
            self._whole = field[...]
        self._samples = self._whole
        if field.alpha is not None:
            self._colours = max(a for a, role in enumerate(field.roles) if role is Role.CHANNEL)
            others = [c for c in range(field.shape[self._colours]) if c != field.alpha]
            self._samples = np.take(self._whole, others, self._colours)
        self._keywords: dict[str, Any] = {
            "axes": self.choice.smoothed,
            "channel_axis": self.choice.channel,
            # Streamed, the threads are Dask's.
            "threads": None if streamed else options.threads,
        }

    def _labelled(self) -> Any:
        """The samples, with the coordinates that the library's rules for uneven x apply to."""
        field = self.field
        along = {a: x for a, x in field.coordinates.items() if a in self.choice.smoothed}
        if self.options.even or not along:
            return self._samples
        if field.labels:
            import pandas

            index = pandas.Index(along[0], name=field.dims[0])
            return pandas.DataFrame(self._samples, index, copy=False)
        import xarray

        coordinates = {field.dims[a]: x for a, x in along.items()}
        return xarray.DataArray(self._samples, coordinates, field.dims)

    def is_empty(self) -> bool:
        """Whether it is all gaps. Most fields show at their first chunk that they are not."""
        data = self._samples
        if data.dtype.kind not in "fc":
            return False
        if isinstance(data, np.ndarray):
            return bool(np.isnan(data.flat[0]) and np.isnan(data).all())
        return all(bool(np.isnan(block).all()) for block in data.blocks.ravel())

    def estimate(self) -> bf.Noise:
        return bf.estimate_noise(self._labelled(), **self._keywords)

    def noise(self) -> bf.Noise:
        """What --sigma states, or else the estimate."""
        sigma = self.options.sigma
        if sigma is None:
            return self.estimate()
        last = 1 if self.field.labels else self.choice.channel
        count = 1 if last is None else self._samples.shape[last]
        if len(sigma) not in (1, count):
            raise Refusal(
                f"--sigma is a noise level in the data's units, not a width for each axis: give "
                f"one, or one for each channel or column ({count} here)"
            )
        return bf.Noise(sigma if len(sigma) > 1 else sigma[0])

    def _spacing(self) -> list[Any]:
        field, smoothed, stated = self.field, self.choice.smoothed, self.options.spacing
        if stated:
            return list(stated) * (len(smoothed) if len(stated) == 1 else 1)
        spacing: list[Any] = []
        for axis in smoothed:
            x = field.coordinates.get(axis)
            if x is None:
                spacing.append(field.steps.get(axis, 1.0))
            else:
                spacing.append(float(x[-1] - x[0]) / max(x.size - 1, 1) if self.options.even else x)
        return spacing

    def run(self, noise: bf.Noise, dtype: np.dtype[Any], progress: bool) -> Result:
        options, field = self.options, self.field
        low, high = (-math.inf, math.inf) if options.derivative else field.packing.limits
        # Outside a stated valid range, readers would take the result for a gap.
        clip = options.clip or ((low, high) if math.isfinite(min(-low, high)) else None)
        keywords: dict[str, Any] = self._keywords | {
            "sigma": noise,
            "effort": options.effort,
            "order": options.order,
            "fill": options.fill,
            "clip": clip,
            "dtype": dtype,
            "progress": progress and isinstance(self._samples, np.ndarray),
        }
        nu = {}
        if options.derivative:
            if len(options.derivative) != len(self.choice.smoothed):
                along = ", ".join(field.dims[a] for a in self.choice.smoothed)
                raise Refusal(f"--derivative needs one order for each smoothed axis: {along}")
            values = bf.derivative(
                self._labelled(), options.derivative, self._spacing(), **keywords
            )
            nu = {a: k for a, k in zip(self.choice.smoothed, options.derivative, strict=True) if k}
        else:
            values = bf.denoise(self._labelled(), **keywords)
        if hasattr(values, "attrs"):
            values = values.to_numpy() if field.labels else values.data
        return Result(field, self._with_alpha(values), nu)

    def _with_alpha(self, values: Any) -> Any:
        if self.field.alpha is None:
            return values
        at, before = self.field.alpha, (slice(None),) * self._colours
        alpha = self._whole[(*before, slice(at, at + 1))]
        if values.dtype.kind != "f":
            limits = np.iinfo(values.dtype)
            alpha = np.clip(np.rint(alpha.astype(np.float64)), limits.min, limits.max)
        parts = values[(*before, slice(at))], alpha, values[(*before, slice(at, None))]
        return np.concatenate([part.astype(values.dtype) for part in parts], self._colours)
