"""The JSON that `besovfit noise` writes and `--noise` reads: an object for each file, with a record
for each of its arrays."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from besovfit._data.labels.passing import Passed, listed
from besovfit._data.layout import resolve
from besovfit._io.errors import Refusal, blaming, naming
from besovfit._io.source import AxisChoice, Field
from besovfit._noise import Noise
from besovfit._noise.fields import broadcasts

# Beside the whole noise, these of its fields stand at the top of a record.
PARTS = "sigma", "gain", "offset", "correlation", "speckle", "tails", "rounding", "field", "rician"
Choices = tuple[AxisChoice, AxisChoice]  # for a field as a whole, and frame by frame


def record(
    field: Field, choice: AxisChoice, shared_axis: str | None, noise: Noise, summary: str
) -> dict[str, object]:
    whole = noise.to_dict()
    return {
        "name": field.name,
        "shape": field.shape,
        "dims": field.dims,
        "axes": [field.dims[axis] for axis in choice.smoothed],
        "channel_axis": None if choice.channel is None else field.dims[choice.channel],
        "shared_axis": shared_axis,
        **({"columns": list(field.labels)} if field.labels else {}),
        "summary": summary,
        **{part: whole[part] for part in PARTS},
        "noise": whole,
    }


def line(path: Path, records: list[dict[str, object]], passed: Passed) -> str:
    left_out = {str(name): reason for name, reason in passed.items()}
    return json.dumps({"file": str(path), "arrays": records, "left_out": left_out})


class _Record(NamedTuple):
    noise: Noise
    name: str = ""
    columns: Sequence[str] = ()
    dims: Sequence[str] = ()
    axes: Sequence[str] = ()


class _Described(NamedTuple):
    file: str | None  # None for a bare noise, which holds for every array
    records: list[_Record]


def _objects(data: bytes) -> Iterator[object]:
    """They may take one line each, or have been laid out for reading."""
    text, decoder, at = data.decode(json.detect_encoding(data)).rstrip(), json.JSONDecoder(), 0
    while at < len(text):
        found, at = decoder.raw_decode(text, len(text) - len(text[at:].lstrip()))
        yield found


def _record(values: object) -> _Record:
    if not isinstance(values, dict):
        raise TypeError("its arrays must be objects")
    parts = {part: values[part] for part in PARTS if part in values}
    whole = values.get("noise", parts)  # which 0.1.0 did not write
    noise = Noise.from_dict(whole)
    for part in parts:
        if parts[part] != whole.get(part):
            raise Refusal(f'"{part}" differs from the one under "noise": change both, or delete it')
    names = ([str(name) for name in values.get(key, ())] for key in ("columns", "dims", "axes"))
    return _Record(noise, str(values.get("name", "")), *names)


def _described(values: object) -> _Described:
    if isinstance(values, dict) and values.get("arrays"):
        return _Described(str(values.get("file", "")), list(map(_record, values["arrays"])))
    if isinstance(values, dict) and "sigma" in values:
        return _Described(None, [_Record(Noise.from_dict(values))])
    raise TypeError('it has neither "arrays" nor "sigma"')


def _record_of(field: Field, fields: Sequence[Field], records: list[_Record]) -> _Record:
    if len(records) == len(fields) == 1:
        (only,) = records
        if not (only.name and field.name) or (only.columns and field.labels):
            return only
    named = [each for each in records if each.name == field.name]
    if not named:
        known = listed(each.name or "an array without a name" for each in records)
        wanted = repr(field.name) if field.name else "an array without a name"
        raise Refusal(f"it describes {known}, and not {wanted}")
    # The stations of a ragged array may share a name, and then come in one order.
    namesakes = [id(each) for each in fields if each.name == field.name]
    if len(named) != len(namesakes):
        raise Refusal(f"it describes {len(named)} arrays {field.name!r}, not {len(namesakes)}")
    return named[namesakes.index(id(field))]


def _of_columns(found: _Record, labels: Sequence[str]) -> Noise:
    if not found.columns or not labels or list(found.columns) == list(labels):
        return found.noise
    for label in labels:
        if label not in found.columns:
            raise Refusal(
                f"it describes the columns {listed(found.columns)}, and not {label!r}: "
                "choose among them with --columns"
            )
        if found.columns.count(label) > 1:
            raise Refusal(f"it describes several columns named {label!r}")
    is_by_column = found.noise.shape and "column" not in found.axes
    return found.noise[list(map(found.columns.index, labels))] if is_by_column else found.noise


def _counted(items: Sequence[int]) -> str:
    return f"{' x '.join(map(str, items))} channels or items" if items else "one array"


def _has_axes(noise: Noise) -> bool:
    tables = noise.correlation, noise.field, noise.profile
    return bool(noise.shape) or any(table is not None for table in tables)


def _suited(found: _Record, field: Field, choice: AxisChoice) -> Noise:
    noise, along = _of_columns(found, field.labels), {field.dims[at] for at in choice.smoothed}
    if _has_axes(noise) and tuple(found.dims) == field.dims and set(found.axes) != along:
        axes = ",".join(found.axes)
        raise Refusal(f"that noise was found along other axes: pass --axes {axes}")
    layout, shape = resolve(field.shape, *choice), field.measured_shape
    items, samples = (
        tuple(shape[at] for at in axes) for axes in (layout.item_axes, layout.smoothed)
    )
    if not broadcasts(noise.shape, items):
        raise Refusal(f"it describes {_counted(noise.shape)}, and the data have {_counted(items)}")
    try:
        noise.over(items, samples)
    except ValueError as error:
        raise Refusal(str(error)) from None
    return noise


def _chosen(found: _Record, field: Field, choices: Choices) -> tuple[Noise, AxisChoice]:
    whole, by_frame = choices
    if _has_axes(found.noise) and set(found.axes) != {field.dims[at] for at in whole.smoothed}:
        with contextlib.suppress(Refusal):
            return _suited(found, field, by_frame), by_frame
    return _suited(found, field, whole), whole


class NoiseFile:
    """It is read once, before any input."""

    def __init__(self, path: Path) -> None:
        self._title = f"--noise {path}"
        with naming(self._title):
            if not path.exists() or path.is_dir():
                raise Refusal("there is no such file")
            with blaming("cut short, damaged or not JSON"):
                objects = list(_objects(path.read_bytes()))
            if not objects:
                raise Refusal("the file is empty")
            with blaming("not what `besovfit noise --json` writes"):
                self._files = list(map(_described, objects))

    def _of_input(self, path: Path) -> _Described:
        """A single description holds for every input, as that of a dark frame does."""
        if len(self._files) == 1:
            return self._files[0]
        # This kind of path knows both slashes, so the file may come from another system.
        files = [(PureWindowsPath(each.file or ""), each) for each in self._files]
        found = [each for file, each in files if file.parts == PureWindowsPath(path).parts]
        found = found or [each for file, each in files if file.name == path.name]
        if len(found) != 1:
            known = listed(each.file or "a bare noise" for each in self._files)
            count = len(found) or "none"
            raise Refusal(f"it describes {known}, with {count} of them named {path.name}")
        return found[0]

    def noises(
        self, path: Path, fields: Sequence[Field], choices: Sequence[Choices]
    ) -> list[tuple[Noise, AxisChoice]]:
        """One for each field of this input, with the choice of axes that it describes."""
        with naming(self._title):
            file, records = self._of_input(path)
            found = [records[0] if file is None else _record_of(f, fields, records) for f in fields]
            return list(map(_chosen, found, fields, choices))
