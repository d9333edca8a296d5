"""The kinds of scene, and the shapes that each comes in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from . import images, signals
from .trial import Array, Picture, Shape

Painter = Callable[[Shape, Generator], Array]


@dataclass(frozen=True)
class Scene:
    name: str
    paint: Painter
    shapes: tuple[Shape, ...]
    is_held_out: bool = False
    has_own_noise: bool = False  # of over 2% of its deviation, so it is no truth for fainter noise


def picture(paint: Painter, shape: Shape, generator: Generator) -> Picture:
    """Made fit to be a rate of counts. What is so already keeps its zero, and so its range."""
    values = paint(shape, generator)
    if values.min() < 0:
        values = values - values.min() + 0.1 * np.ptp(values)
    return Picture(values / values.max(), len(shape))


SHORT = (20,), (45,), (150,), (1000,)
MEDIUM = (120,), (700,), (3000,)
LONG = (600,), (4000,)
TINY = (12, 16), (40, 50), (96, 96)
IMAGE = (64, 80), (128, 112)
PHOTO = ((128, 128),)
VOLUME = (16, 24, 24), (28, 30, 32)
MOVIE = (10, 40, 40), (30, 28, 32)

DEMONSTRATIONS = "Doppler", "Bumps", "Piece-Regular"
PHOTOGRAPHS = "camera", "coins", "moon", "brick", "text", "grass", "gravel", "immunohistochemistry"
GRAINY = "moon", "brick"

SCENES = [
    Scene("trend", signals.trend, SHORT),
    Scene("growth", signals.growth, SHORT),
    Scene("decay", signals.decay, SHORT),
    Scene("steps", signals.steps, ((40,), *MEDIUM)),
    Scene("sparse peaks", partial(signals.peaks, apart=150, width=3), MEDIUM),
    Scene("crowded peaks", partial(signals.peaks, apart=8, width=1.7), LONG),
    Scene("chromatogram", signals.chromatogram, LONG),
    Scene("fast tone", partial(signals.tone, period=3.3), MEDIUM),
    Scene("slow tone", partial(signals.tone, period=21.4), MEDIUM),
    Scene("several tones", signals.tones, LONG),
    Scene("ringing", signals.ringing, LONG),
    Scene("chirp", signals.chirp, LONG),
    Scene("bursts", signals.bursts, LONG),
    Scene("weekly", signals.weekly, ((70,), (365,), (1500,))),
    Scene("square wave", signals.square_wave, LONG),
    Scene("random walk", signals.random_walk, LONG),
    Scene("decades", signals.decades, LONG),
    Scene("hills", images.hills, TINY),
    Scene("discs", images.discs, IMAGE),
    Scene("filaments", images.filaments, IMAGE),
    Scene("stars", images.stars, IMAGE),
    Scene("lattice", images.lattice, IMAGE),
    Scene("grating", partial(images.grating, period=3.7), IMAGE),
    Scene("colours", images.colours, ((64, 64),)),
    Scene("mosaic", images.mosaic, IMAGE),
    Scene("drawing", images.drawing, IMAGE),
    Scene("writing", images.writing, IMAGE),
    Scene("phantom", images.phantom, IMAGE + VOLUME),
    Scene("glare", images.glare, IMAGE),
    Scene("balls", images.discs, VOLUME),
    Scene("vessels", images.filaments, VOLUME),
    Scene("crystal", images.lattice, VOLUME),
    Scene("masked", images.masked, VOLUME),
    Scene("drifting movie", images.drifting, MOVIE),
    Scene("flashing movie", images.flashing, MOVIE),
    Scene("Lorenz", signals.lorenz, ((300,), (2000,)), True),
    Scene("Bessel", signals.bessel, ((60,), *LONG), True),
    Scene("electrocardiogram", signals.electrocardiogram, ((1024,),), True, True),
    *(
        Scene(name, partial(signals.demonstration, name=name), ((512,), (2048,)), True)
        for name in DEMONSTRATIONS
    ),
    Scene("Mandelbrot", partial(images.fractal, is_julia=False), IMAGE, True),
    Scene("Julia", partial(images.fractal, is_julia=True), IMAGE, True),
    Scene("Voronoi", images.voronoi, IMAGE + VOLUME, True),
    Scene("zone plate", images.zone_plate, IMAGE, True),
    Scene("spiral", images.spiral, IMAGE, True),
    Scene("Airy", images.airy, IMAGE + VOLUME, True),
    *(
        Scene(name, partial(images.photograph, name=name), PHOTO, True, name in GRAINY)
        for name in PHOTOGRAPHS
    ),
]

# These meet only a few noises, since each costs as much as a hundred of the others.
LARGE_SCENES = [
    Scene("large several tones", signals.tones, ((1_000_000,),)),
    Scene("large steps", signals.steps, ((100_000,),)),
    Scene("large stars", images.stars, ((1000, 1000),)),
    Scene("large masked", images.masked, ((100, 100, 100),)),
    Scene("large camera", partial(images.photograph, name="camera"), ((512, 512),), True, True),
]
