"""Which axes of a field are smoothed: space; time if that is all there is; or what was asked."""

from besovfit._data import checks
from besovfit._data.coordinates import sampling
from besovfit._io.errors import Refusal
from besovfit._io.options import InputOptions
from besovfit._io.source import AxisChoice, Field, Role

# An axis that lacks a third of its grid's places, or more, is a list of levels.
MOST_PLACES_PER_SAMPLE = 1.5


def _axis(field: Field, word: str) -> int:
    axis = field.find_axis(word)
    if axis is None:
        raise Refusal(f"there is no axis {word!r}; the axes are {', '.join(field.dims)}")
    return axis


def _on_grid(field: Field, axis: int) -> bool:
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
        space = [axis for axis in space if _on_grid(field, axis)] or space
    time = [axis for axis in long if field.roles[axis] is Role.TIME]
    if long and not space + time:
        raise Refusal(f"none of the axes {', '.join(field.dims)} is space or time: pass --axes")
    single = [axis for axis, size in enumerate(field.shape) if size == 1 and axis != channel][:1]
    return tuple(space or time or single)


def choose(field: Field, options: InputOptions) -> AxisChoice:
    if not field.ndim or 0 in field.shape:
        raise Refusal(f"there is no array of samples in it: the shape is {field.shape}")
    stated = tuple(_axis(field, word) for word in options.axes)
    if options.channel_axis is None:
        channels = [axis for axis, role in enumerate(field.roles) if role is Role.CHANNEL]
        channel = next((axis for axis in reversed(channels) if axis not in stated), None)
    elif options.channel_axis.lower() == "none":
        channel = None
    else:
        channel = _axis(field, options.channel_axis)
    return AxisChoice(stated or _by_roles(field, channel, options), channel)
