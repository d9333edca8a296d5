"""The public calls' way through labels and angles, to the bare arrays that the rest takes."""

from besovfit._api import call
from besovfit._api.call import Options
from besovfit._data import labels, output
from besovfit._data.arrays import Array
from besovfit._data.labels import frames
from besovfit._data.request import Request, is_a


def run(request: Request, options: Options) -> object:
    if options.out is not None and is_a(request.y, "xarray", "Dataset"):
        raise ValueError("out holds one array, and y is a Dataset: pass one of its variables")
    if options.out is not None and is_a(request.y, "pandas", "DataFrame"):
        return _run_frame_into(options.out, request, options)
    return labels.apply(request, lambda bare: call.run(bare, options))


def _run_frame_into(out: Array, request: Request, options: Options) -> object:
    """`out` gets every numeric column, those that pass through too, once all are done."""
    numeric = frames.numeric_columns(request.y)
    dtype = output.type_of_out(out, (len(request.y), len(numeric)), options.dtype)
    inner = options._replace(out=None, dtype=dtype)
    result = labels.apply(request, lambda bare: call.run(bare, inner))
    values = frames.values(result.iloc[:, numeric])
    out[...] = output.require_no_gaps(values, dtype) if dtype.kind in "iu" else values
    return result


def bare(request: Request, threads: int) -> Request:
    """The request for the numbers whose noise counts."""
    return labels.bare(request)
