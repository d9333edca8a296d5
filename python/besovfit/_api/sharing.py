"""Which axes a call of `denoise` would use as shared ones, without the work of the call."""

import contextlib

from besovfit._api import backends, call
from besovfit._data import labels
from besovfit._data.arrays import is_lazy
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._denoise import sharing
from besovfit._noise.rician import as_additive
from besovfit._noise.stated import as_noise


class _Begun(Exception):
    """The first samples are done, so every choice has been made."""


def _stop_once_begun(fraction: float) -> None:
    if fraction:
        raise _Begun


def shared_axes(request: Request, options: call.Options) -> list[int]:
    """One for each member of the batch that has one."""
    bare = labels.bare(request)
    with sharing.watching() as axes:
        if is_lazy(bare.y):
            samples = Samples.of(bare, threads=1)
            noise = as_noise(bare.sigma, samples, threads=1)
            plan = call.plan_of(samples, options, None)
            backends.announce_lazily(samples, noise and as_additive(noise), plan)
        else:
            with contextlib.suppress(_Begun):
                call.run(bare, options._replace(progress=_stop_once_begun))
    return axes
