"""Which axes of a field are smoothed: space; time if that is all there is; or what was asked."""

from besovfit._data import checks
from besovfit._data import coordinates as _coordinates
from besovfit._io.errors import Refusal
from besovfit._io.source import AxisChoice, Field, Role
from besovfit.cli.options import InputOptions


def _axis(field: Field, word: str) -> int:
    axis = field.find_axis(word)
    if axis is None:
        raise Refusal(f"there is no axis {word!r}; the axes are {', '.join(field.dims)}")
    return axis


def _on_grid(field: Field, axis: int) -> bool:
    """Whether the axis has a sample at each place of a grid, as pressure levels do not."""
    try:
        along = _coordinates.sampling(field.coordinates.get(axis, 1), field.shape[axis], "")
    except ValueError:
        return False
    return along.places is None or along.places[-1] < 1.5 * field.shape[axis]


def choose(field: Field, options: InputOptions) -> AxisChoice:
    if not field.ndim or 0 in field.shape:
        raise Refusal(f"there is no array of samples in it: the shape is {field.shape}")
    stated = tuple(_axis(field, word) for word in options.selection.axes)
    if options.channel_axis is None:
        channels = [a for a, role in enumerate(field.roles) if role is Role.CHANNEL]
        channel = next((a for a in reversed(channels) if a not in stated), None)
    elif options.channel_axis.lower() == "none":
        channel = None
    else:
        channel = _axis(field, options.channel_axis)
    if stated:
        return AxisChoice(stated, channel)

    unsure = options.channel_axis is None and field.roles[-1] is Role.UNKNOWN
    if unsure and channel is None and checks.looks_like_channels(field.shape):
        every = [str(a) for a in range(field.ndim)]
        raise Refusal(
            f"the last axis of the shape {field.shape} looks like colours or columns. Pass "
            f"--channel-axis -1 for colours, --axes {','.join(every[:-1])} to treat each on its "
            f"own, or --axes {','.join(every)} to smooth across it"
        )
    long = [a for a, n in enumerate(field.shape) if n > 1 and a != channel]
    space = [a for a in long if field.roles[a] in (Role.SPACE, Role.UNKNOWN)]
    if len(space) > 1 and not options.selection.even:
        space = [a for a in space if _on_grid(field, a)] or space
    time = [a for a in long if field.roles[a] is Role.TIME]
    if long and not space + time:
        raise Refusal(f"none of the axes {', '.join(field.dims)} is space or time: pass --axes")
    single = [a for a, n in enumerate(field.shape) if n == 1 and a != channel][:1]
    return AxisChoice(tuple(space or time or single), channel)
