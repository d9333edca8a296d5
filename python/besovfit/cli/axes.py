"""Which axes of a field are smoothed: space, time and the bands of a cube; or what was asked."""

from collections.abc import Sequence

import numpy as np

from besovfit._data import checks
from besovfit._data.coordinates import is_gapless, sampling
from besovfit._io.errors import Refusal
from besovfit._io.options import InputOptions, Recipe
from besovfit._io.source import FEWEST_BANDS, MOST_COLOURS, AxisChoice, Field, Role

# An axis that lacks a third of its grid's places, or more, is a list of levels.
MOST_PLACES_PER_SAMPLE = 1.5


def _axis(field: Field, word: str) -> int:
    axis = field.find_axis(word)
    if axis is None:
        raise Refusal(f"there is no axis {word!r}; the axes are {', '.join(field.dims)}")
    return axis


def _lists_levels(field: Field, axis: int) -> bool:
    """Whether its coordinates are far from any grid, as pressure levels are."""
    x = field.coordinates.get(axis)
    if x is None or is_gapless(x):
        return False
    places = sampling(x, x.size, "").places if np.isfinite(x).all() else None
    return places is None or places.max() >= MOST_PLACES_PER_SAMPLE * x.size


def _without_levels(field: Field, space: list[int], orders: int) -> list[int]:
    """Maps at a list of levels are taken one by one, unless a derivative has an order for each
    axis. One with fewer `orders` leaves out any uneven axis."""
    if 0 < orders < len(space):
        return [axis for axis in space if not _lists_levels(field, axis)] or space
    is_stack = len(space) > 2 and not orders and _lists_levels(field, space[0])
    return space[1:] if is_stack else space


def _by_roles(
    field: Field, channel: int | None, options: InputOptions, orders: int
) -> tuple[int, ...]:
    unsure = options.channel_axis is None and field.roles[-1] is Role.UNKNOWN
    if unsure and channel is None and checks.looks_like_channels(field.shape):
        every = [str(axis) for axis in range(field.ndim)]
        raise Refusal(
            f"the last axis of the shape {field.shape} looks like colours or columns. Pass "
            f"--channel-axis -1 for colours, --axes {','.join(every[:-1])} to treat each on its "
            f"own, or --axes {','.join(every)} to smooth across it"
        )
    long = [axis for axis, size in enumerate(field.shape) if size > 1 and axis != channel]
    space = [axis for axis in long if field.roles[axis] in (Role.SPACE, Role.UNKNOWN)]
    if len(space) > 1 and not options.even:
        space = _without_levels(field, space, orders)
    time = [axis for axis in long if field.roles[axis] is Role.TIME]
    time = time or [axis for axis in long if field.roles[axis] is Role.SERIES]
    if long and not space + time:
        raise Refusal(f"none of the axes {', '.join(field.dims)} is space or time: pass --axes")
    single = [axis for axis, size in enumerate(field.shape) if size == 1 and axis != channel][:1]
    return tuple(space or time or single)


def _channel(field: Field, smoothed: Sequence[int], options: InputOptions) -> int | None:
    if options.channel_axis is None:
        channels = [axis for axis, role in enumerate(field.roles) if role is Role.CHANNEL]
        return next((axis for axis in reversed(channels) if axis not in smoothed), None)
    return None if options.channel_axis.lower() == "none" else _axis(field, options.channel_axis)


def frame_by_frame(field: Field, options: InputOptions, recipe: Recipe) -> AxisChoice:
    """Space alone, or time if that is all there is. Bands are channels."""
    if not field.ndim or 0 in field.shape:
        raise Refusal(f"there is no array of samples in it: the shape is {field.shape}")
    stated = tuple(_axis(field, word) for word in options.axes)
    channel = _channel(field, stated, options)
    orders = len(recipe.derivative or ())
    return AxisChoice(stated or _by_roles(field, channel, options, orders), channel)


def _repeats_the_scene(field: Field, axis: int, options: InputOptions) -> bool:
    role, size = field.roles[axis], field.shape[axis]
    if role is Role.CHANNEL:
        return size >= FEWEST_BANDS and field.alpha is None and options.channel_axis is None
    return role in (Role.TIME, Role.SERIES) and size > MOST_COLOURS


def choose(field: Field, options: InputOptions, recipe: Recipe) -> AxisChoice:
    """A time-lapse or a cube is taken whole, as the library takes an array, unless the options
    speak of its frames: by a derivative's orders, or by a sigma for each band."""
    narrow = frame_by_frame(field, options, recipe)
    stated = narrow.channel if options.channel_axis else None
    more = {a for a in range(field.ndim) if a != stated and _repeats_the_scene(field, a, options)}
    if isinstance(recipe.sigma, Sequence) and len(recipe.sigma) > 1:
        more.discard(narrow.channel)
    # An axis of one sample is no batch to the library, but a lone column is.
    if more and not recipe.derivative and not field.labels:
        more |= {a for a, size in enumerate(field.shape) if size == 1 and a != stated}
    smoothed = tuple(sorted({*narrow.smoothed, *more}))
    is_by_frame = len(recipe.derivative or ()) == len(narrow.smoothed)
    if options.axes or is_by_frame or len(smoothed) > checks.MAX_AXES:
        return narrow
    return AxisChoice(smoothed, _channel(field, smoothed, options))


def periodic(field: Field, choice: AxisChoice, words: Sequence[str] | None) -> bool | list[int]:
    """What --periodic says of this field, as the library takes it."""
    if words is None:
        return False
    if [word.lower() for word in words] in (["all"], ["none"]):
        return True if words[0].lower() == "all" else []
    found = {word: axis for word in words if (axis := field.find_axis(word)) is not None}
    for word, axis in found.items():
        if axis not in choice.smoothed:
            raise Refusal(f"--periodic names {word!r}, which is not smoothed along: pass --axes")
    return list(found.values()) or False


def check_periodic(fields: Sequence[Field], words: Sequence[str] | None) -> None:
    for word in words or ():
        if word.lower() not in ("all", "none") and not any(f.has_axes([word]) for f in fields):
            _axis(fields[0], word)
