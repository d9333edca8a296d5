"""The noise of a call: the whole blind estimate, or what a stated noise still needs."""

import numpy as np

from besovfit._noise import between_channels, blind
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.magnitudes import with_noise
from besovfit._noise.model import Noise, with_profile


def estimate(excerpt: Excerpt, threads: int, correlated: bool | None = None) -> Estimated:
    """That of each item by itself, and then how any channels vary together."""
    odds = 0.0 if correlated is None else blind.CORRELATED if correlated else blind.WHITE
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
        with_noise(of_part, noise, part)
    return Estimated(noise, magnitudes)
