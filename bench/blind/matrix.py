"""The cases: every kind of scene under every kind of noise, each with seeds of its own."""

import functools
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .noises import NOISES, NONE, Kind
from .scenes import LARGE_SCENES, SCENES, Scene, picture
from .trial import Picture, Shape, Trial

# Short records get more draws, since one of them says little.
FEWEST_DRAWS, MOST_DRAWS, SAMPLES_WANTED = 3, 24, 1500


def _generator(seed: int, name: str) -> Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


@functools.cache
def _picture(scene: Scene, shape: Shape, seed: int) -> Picture:
    return picture(scene.paint, shape, _generator(seed, f"{scene.name} {shape}"))


@dataclass(frozen=True)
class Case:
    scene: Scene
    shape: Shape
    noise: Kind
    seed: int

    @property
    def is_held_out(self) -> bool:
        return self.scene.is_held_out or self.noise.is_held_out

    @property
    def name(self) -> str:
        size = "x".join(map(str, self.shape))
        name = f"{len(self.shape)}-D {self.scene.name} {size}, {self.noise.name}"
        return name + " (held-out)" * self.is_held_out

    def trial(self) -> Trial:
        return self.noise.apply(_picture(self.scene, self.shape, self.seed))

    def draws(self) -> list[Generator]:
        count = min(max(SAMPLES_WANTED // math.prod(self.shape), FEWEST_DRAWS), MOST_DRAWS)
        return _generator(self.seed, self.name).spawn(count)


def cases(seed: int = 0) -> Iterator[Case]:
    """A scene is noise-free in all its shapes, and they take turns to meet the noises."""
    for row, scene in enumerate(SCENES + LARGE_SCENES):
        if not scene.has_own_noise:
            yield from (Case(scene, shape, NONE, seed) for shape in scene.shapes)
        for turn, noise in enumerate(NOISES, row + seed):
            shape = scene.shapes[turn % len(scene.shapes)]
            is_affordable = noise.meets_large_scenes or scene not in LARGE_SCENES
            is_hidden = noise.is_faint and scene.has_own_noise
            if is_affordable and not is_hidden and len(shape) >= noise.least_dimensions:
                yield Case(scene, shape, noise, seed)
