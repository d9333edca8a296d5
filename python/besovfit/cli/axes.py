"""Which axes of a field are smoothed: space, time and the bands of a cube; or what was asked."""

from collections.abc import Sequence

from besovfit._data import checks
from besovfit._data.coordinates import sampling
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


def on_grid(field: Field, axis: int) -> bool:
    """Whether the axis has a sample at each place of a grid, as pressure levels do not."""
    try:
        along = sampling(field.coordinates.get(axis, 1), field.shape[axis], "")
    except ValueError:
        return False
    return along.places is None or along.places[-1] < MOST_PLACES_PER_SAMPLE * field.shape[axis]


def _by_roles(field: Field, channel: int | None, options: InputOptions) -> tuple[int, ...]:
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
        space = [axis for axis in space if on_grid(field, axis)] or space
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


def frame_by_frame(field: Field, options: InputOptions) -> AxisChoice:
    """Space alone, or time if that is all there is. Bands are channels."""
    if not field.ndim or 0 in field.shape:
        raise Refusal(f"there is no array of samples in it: the shape is {field.shape}")
    stated = tuple(_axis(field, word) for word in options.axes)
    channel = _channel(field, stated, options)
    return AxisChoice(stated or _by_roles(field, channel, options), channel)


def _repeats_the_scene(field: Field, axis: int, options: InputOptions) -> bool:
    role, size = field.roles[axis], field.shape[axis]
    if role is Role.CHANNEL:
        return size >= FEWEST_BANDS and field.alpha is None and options.channel_axis is None
    return role in (Role.TIME, Role.SERIES) and size > MOST_COLOURS


def choose(field: Field, options: InputOptions, recipe: Recipe) -> AxisChoice:
    """A time-lapse or a cube is taken whole, as the library takes an array, unless the options
    speak of its frames: by a derivative's orders, or by a sigma for each band."""
    narrow = frame_by_frame(field, options)
    stated = narrow.channel if options.channel_axis else None
    more = {a for a in range(field.ndim) if a != stated and _repeats_the_scene(field, a, options)}
    if isinstance(recipe.sigma, Sequence) and len(recipe.sigma) > 1:
        more.discard(narrow.channel)
    if more and not recipe.derivative:  # an axis of one sample is no batch to the library
        more |= {a for a, size in enumerate(field.shape) if size == 1 and a != stated}
    smoothed = tuple(sorted({*narrow.smoothed, *more}))
    is_by_frame = len(recipe.derivative or ()) == len(narrow.smoothed)
    if options.axes or is_by_frame or len(smoothed) > checks.MAX_AXES:
        return narrow
    return AxisChoice(smoothed, _channel(field, smoothed, options))
