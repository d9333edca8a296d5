"""The public calls' way through labels and angles, to the bare arrays that the rest takes."""

from dataclasses import replace

from besovfit._api import angles, call
from besovfit._api.call import Options
from besovfit._data import labels, output
from besovfit._data.arrays import Array
from besovfit._data.labels import frames, pandas_objects
from besovfit._data.request import Request, is_a


def run(request: Request, options: Options) -> object:
    if options.out is not None and is_a(request.y, "xarray", "Dataset"):
        raise ValueError("out holds one array, and y is a Dataset: pass one of its variables")
    if options.out is not None and is_a(request.y, "pandas", "DataFrame"):
        return _run_frame_into(options.out, request, options)
    return labels.apply(request, lambda bare: _run_bare(bare, options))


def _run_frame_into(out: Array, request: Request, options: Options) -> object:
    """`out` gets every numeric column, those that pass through too, once all are done."""
    numeric = frames.numeric_columns(request.y)
    dtype = output.type_of_out(out, (len(request.y), len(numeric)), options.dtype)
    inner = options._replace(out=None, dtype=dtype)
    result = labels.apply(request, lambda bare: _run_bare(bare, inner))
    values = frames.values(result.iloc[:, numeric])
    out[...] = output.require_no_gaps(values, dtype) if dtype.kind in "iu" else values
    return result


def _run_bare(request: Request, options: Options) -> Array:
    if request.circle:
        return angles.run(request, request.circle, options)
    return call.run(request, options)


def bare(request: Request, threads: int) -> Request:
    """The request for the numbers whose noise counts."""
    request = labels.bare(request)
    return angles.as_numbers(request, request.circle, threads) if request.circle else request


def for_fit(request: Request, threads: int) -> Request:
    """The request for the numbers that one function of all their axes is to follow."""
    if is_a(request.y, "pandas", "DataFrame"):
        request = pandas_objects.as_signal(request)
    else:
        request = labels.bare(request)
    if request.axes is not None:  # the labels have left out a dimension
        raise ValueError(
            "y has a dimension that lists stations, members or the nodes of a mesh, and fit gives "
            "one function: select one of them, or pass y.values to fit across them"
        )
    if not request.circle:
        return request
    lifted = angles.unwrapped(replace(request, axes=range(request.y.ndim)), request.circle, threads)
    return replace(lifted, axes=None)
