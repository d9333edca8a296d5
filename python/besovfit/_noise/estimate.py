"""The noise of a call: the whole blind estimate, or what a stated noise still needs."""

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import between_channels, blind, many_channels
from besovfit._noise.blind import Estimated
from besovfit._noise.channels import FEWEST_SHARING
from besovfit._noise.excerpt import SCATTERED_SAMPLES, Excerpt, Index
from besovfit._noise.magnitudes import with_noise
from besovfit._noise.model import Noise, for_items, unchecked, with_profile
from besovfit._noise.stack import AT_ONCE


def _is_stack(excerpt: Excerpt) -> bool:
    return excerpt.has_channels and excerpt.items[-1] >= FEWEST_SHARING


def odds_stated(correlated: bool | None) -> float:
    return 0.0 if correlated is None else blind.CORRELATED if correlated else blind.WHITE


def estimate(excerpt: Excerpt, threads: int, correlated: bool | None = None) -> Estimated:
    """That of each item by itself, and then how any channels vary together."""
    odds = odds_stated(correlated)
    if _is_stack(excerpt):
        return many_channels.estimate(excerpt, threads, odds)
    noise, magnitudes = blind.of_each_item(excerpt, threads, odds)
    if excerpt.has_channels:
        evidence = between_channels.odds_of_colour(noise)
        if correlated is None and evidence.any():
            for_each = np.broadcast_to(evidence[..., None], noise.shape)
            noise, magnitudes = blind.of_each_item(excerpt, threads, for_each)
        noise = between_channels.jointly(noise, excerpt, magnitudes[0], threads, odds)
    return Estimated(noise, magnitudes)


def known(stated: Noise | None, excerpt: Excerpt, threads: int) -> Estimated:
    """What is stated, without its profile, or else the estimate; and with complete magnitudes."""
    parts = excerpt.real_parts()
    if stated is None:
        noise, magnitudes = estimate(excerpt, threads)
    else:
        noise, magnitudes = with_profile(stated, None), [part.magnitudes(threads) for part in parts]
    for of_part, part in zip(magnitudes, parts, strict=True):
        if _is_stack(excerpt):
            _in_runs(of_part, noise, part)
        else:
            with_noise(of_part, noise, part)
    return Estimated(noise, magnitudes)


def _in_runs(magnitudes: Array, noise: Noise, excerpt: Excerpt) -> None:
    """As `with_noise`, whose scattered samples of all the channels might outweigh a stack."""
    step, batch = AT_ONCE // SCATTERED_SAMPLES, [slice(None)] * (magnitudes.ndim - 1)
    law = unchecked(**vars(noise) | dict.fromkeys(("correlation", "field", "components")))
    for first in range(0, magnitudes.shape[-1], step):
        run: Index = (*batch, slice(first, first + step))
        with_noise(magnitudes[run], for_items(law, run), excerpt[run])
