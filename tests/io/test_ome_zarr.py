"""OME-Zarr, judged by ome-zarr-models."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import zarr
from commands import check, noisy, refused, run
from ome_zarr_models import v04, v05

MODELS = {"0.4": v04, "0.5": v05}
VERSIONS = pytest.mark.parametrize("version", MODELS)
TYPES = {"t": "time", "c": "channel"}

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def group(path, version, **declared):
    if version == "0.4":
        return zarr.create_group(path, zarr_format=2, attributes=declared)
    return zarr.create_group(path, attributes={"ome": {"version": version, **declared}})


def placed(scale, origin):
    steps = [{"type": "scale", "scale": scale}]
    return steps + ([{"type": "translation", "translation": origin}] if origin else [])


def image(path, version, y, names="yx", levels=((1, 0), (2, 0.5)), **declared):
    """Each level has its scale and its origin along y and x, in pixels of 0.25."""
    lead, datasets = y.ndim - 2, []
    for k, (scale, origin) in enumerate(levels):
        shift = None if origin is None else [0] * lead + [origin / 4] * 2
        steps = placed([1] * lead + [scale / 4] * 2, shift)
        datasets.append({"path": str(k), "coordinateTransformations": steps})
    axes = [{"name": name, "type": TYPES.get(name, "space")} for name in names]
    multiscale = {"axes": axes, "datasets": datasets, "type": "nearest"}
    multiscale |= {"version": version} if version == "0.4" else {}
    made = group(path, version, multiscales=[multiscale], **declared)
    own = {"attributes": {"_ARRAY_DIMENSIONS": [*names]}}
    own = own if version == "0.4" else {"dimension_names": [*names]}
    for k, (scale, _) in enumerate(levels):
        rows, columns = (np.arange(0, n, scale).astype(int) for n in y.shape[-2:])
        chunks = (*y.shape[:-2], 12, 16)
        made.create_array(str(k), data=y[..., rows[:, None], columns], chunks=chunks, **own)


def with_labels(path, version, y, names="yx"):
    image(path, version, y, names)
    group(f"{path}/labels", version, labels=["cells"])
    image(f"{path}/labels/cells", version, y // 50, names, **{"image-label": {}})


def output(name=""):
    return zarr.open("out.zarr", path=name, mode="r")


def halved(values):
    return (values[..., ::2, :] + values[..., 1::2, :]).reshape(*values.shape[:-2], -1, 20, 2).sum(
        -1
    ) / 4


@VERSIONS
def test_levels_are_made_anew_and_labels_pass_through(version):
    y = noisy((2, 2, 6, 32, 40), np.uint16)
    y[..., :3, :3] = 0
    with_labels("in.zarr", version, y, "tczyx")
    summary = run("denoise in.zarr out.zarr")
    assert "along z, y, x, each t on its own, channels c" in summary
    assert "passed through labels/cells (labels)" in summary
    model = MODELS[version].Image.from_zarr(output())
    assert model.labels is not None
    assert model.datasets == MODELS[version].Image.from_zarr(zarr.open("in.zarr")).datasets
    assert "nearest" not in str(output().attrs.asdict())
    check(output("0")[...], y, axes=(2, 3, 4), channel_axis=1)
    np.testing.assert_allclose(output("1")[...], halved(output("0")[...]), rtol=1e-6)
    np.testing.assert_array_equal(output("labels/cells/1")[...], y[..., ::2, ::2] // 50)


@pytest.mark.parametrize(
    "levels", [[(1, None), (2, None), (4, None)], [(1, 3), (3, 4)], [(1, 0), (2.5, 0.75)]]
)
def test_a_lower_level_lies_where_its_metadata_says(levels):
    rows, columns = np.indices((61, 75), np.float64)
    image("in.zarr", "0.5", 3 * rows + columns, levels=levels)
    run("denoise in.zarr out.zarr --sigma 0 --chunks 30")
    scale, origin = levels[-1]
    found = output(str(len(levels) - 1))[...]
    rows, columns = np.indices(found.shape) * scale + (origin or 0) - (levels[0][1] or 0)
    # A cell of 2.5 pixels takes a share of some, whose centres lie up to 0.05 beside its own.
    error = 4 * 0.05 * (scale == 2.5) + 1e-9
    np.testing.assert_allclose(found[1:-1, 1:-1], (3 * rows + columns)[1:-1, 1:-1], atol=error)


def test_a_lower_level_has_a_gap_only_where_nothing_was_seen():
    y = np.full((32, 40), 7, np.float32)
    y[:5, :5] = np.nan
    image("in.zarr", "0.5", y)
    run("denoise in.zarr out.zarr")
    np.testing.assert_allclose(output("1")[...], y[1::2, 1::2])


@VERSIONS
def test_a_plate(version):
    y = noisy((32, 40), np.uint16)
    wells = [{"path": f"A/{k + 1}", "rowIndex": 0, "columnIndex": k} for k in range(2)]
    plate = {"rows": [{"name": "A"}], "columns": [{"name": "1"}, {"name": "2"}], "wells": wells}
    group("in.zarr", version, plate=plate | {"version": version})
    zarr.create_group("in.zarr/A", zarr_format=2 if version == "0.4" else 3)
    for well in wells:
        group(f"in.zarr/{well['path']}", version, well={"images": [{"path": "0"}]})
        with_labels(f"in.zarr/{well['path']}/0", version, y)
    run("denoise in.zarr out.zarr --dtype uint16")
    assert len(list(MODELS[version].HCS.from_zarr(output()).well_groups)) == 2
    MODELS[version].Image.from_zarr(output("A/2/0"))
    check(output("A/2/0/0")[...], y, dtype=np.uint16)
    np.testing.assert_array_equal(output("A/2/0/1")[...], halved(output("A/2/0/0")[...]).round())


@VERSIONS
def test_a_bioformats2raw_layout(version):
    y = noisy((32, 40), np.uint16)
    group("in.zarr", version, **{"bioformats2raw.layout": 3})
    group("in.zarr/OME", version, series=["0", "1"])
    pixels = '<Image><Pixels SignificantBits="12" SizeX="40" Type="uint16"/></Image>'
    Path("in.zarr/OME/METADATA.ome.xml").write_text(f"<OME>{2 * pixels}</OME>")
    for name in "01":
        image(f"in.zarr/{name}", version, y)
    run("denoise in.zarr out.zarr --variables 1/0")
    MODELS[version].BioFormats2Raw.from_zarr(output())
    for name in "01":
        MODELS[version].Image.from_zarr(output(name))
    np.testing.assert_array_equal(output("0/1")[...], y[::2, ::2])
    check(output("1/0")[...], y)
    kept, new = ElementTree.parse("out.zarr/OME/METADATA.ome.xml").iter("Pixels")
    assert (kept.get("Type"), new.attrib) == ("uint16", {"SizeX": "40", "Type": "float"})


@VERSIONS
def test_parts_of_a_store_are_what_the_whole_says(version):
    y = noisy((2, 32, 40), np.uint16)
    y[:, :3] = 0
    with_labels("in.zarr", version, y, "tyx")
    for part in "labels", "labels/cells", "labels/cells/0":
        assert "(labels)" in refused(f"denoise in.zarr/{part} out.zarr")
    run("denoise in.zarr/0 out.zarr")
    check(output()[...], y, axes=(1, 2))
    Path("in.zarr/labels/cells").rename("cells.zarr")
    assert "only cells.zarr (labels)" in refused("noise cells.zarr")


def with_coordinate_systems(version, y):
    axes = [{"name": name, "type": TYPES.get(name, "space")} for name in "tyx"]
    other = [{"name": name, "type": "space"} for name in "abc"]
    systems = [{"name": "stage", "axes": other}, {"name": "own", "axes": axes}]
    sequence = {"type": "sequence", "transformations": placed([1, 2, 0.5], [0, 5, 5])}
    sequence |= {"input": {"path": "0"}, "output": {"name": "own"}}
    onwards = {"type": "scale", "scale": [9, 9, 9]}
    onwards |= {"input": {"name": "own"}, "output": {"name": "stage"}}
    multiscale = {
        "coordinateSystems": systems,
        "datasets": [{"path": "0", "coordinateTransformations": [sequence]}],
        "coordinateTransformations": [onwards],
    }
    group("in.zarr", version, multiscales=[multiscale]).create_array("0", data=y)


def test_version_0_6_has_its_axes_in_a_coordinate_system():
    with_coordinate_systems("0.6", 3.0 * np.indices((6, 30, 40))[2])
    assert "along y, x, each t on its own" in run("denoise in.zarr out.zarr --derivative 0,1")
    np.testing.assert_allclose(output("0")[...], 6)
    assert output().attrs.asdict() == zarr.open("in.zarr").attrs.asdict()


def test_a_later_version_is_refused():
    with_coordinate_systems("0.7", noisy((6, 30, 40)))
    assert "OME-Zarr 0.7" in refused("noise in.zarr")
