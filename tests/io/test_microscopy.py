"""ImageJ's calibrations, OME's descriptions of planes, and Micro-Manager's acquisitions."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from commands import BOTH_WAYS, check, noisy, refused, run
from microscope import SCHEMA, acquire, name_of
from PIL import Image, ImageSequence

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def write_imagej(y, lines, **keywords):
    about = "\n".join(["ImageJ=1.54", *lines.split(), ""]).encode("latin-1")
    tifffile.imwrite("in.tif", y, description=about, metadata=None, **keywords)


def description(path):
    with Image.open(path) as image:
        return image.tag_v2[270]


# Each function's coefficients, and what ImageJ makes of the sample 100.
CALIBRATIONS = {
    0: ((3, 0.1), 13),
    1: ((1, 0.02, 0.001), 13),
    2: ((1, 0.02, 0.001, 1e-6), 14),
    3: ((1, 0.02, 0.001, 1e-6, 2e-8), 16),
    4: ((2, 0.01), 2 * math.e),
    5: ((2, 0.5), 20),
    6: ((2, 0.1), 2 * math.log(10)),
    7: ((1, 2, 50, 11), 9),
    8: ((96, 3, 0.5, 4), 6 / math.e),
    9: ((1, 2, 90), 1 + 2 * math.log(10)),
    10: ((20, 2, 3, 120), 6),
    11: ((2, 0.01, 5), 2 / math.e + 5),
    12: ((1, 5, 80, 20), 1 + 4 / math.sqrt(math.e)),
    13: ((2, 0.01, 5), 7 - 2 / math.e),
    21: ((), math.log10(2.55)),
}


@pytest.mark.parametrize("function", CALIBRATIONS)
def test_every_imagej_calibration_is_applied(function):
    coefficients, value = CALIBRATIONS[function]
    lines = " ".join(f"c{i}={c}" for i, c in enumerate(coefficients))
    write_imagej(np.full((8, 8), 100, np.uint8), f"cf={function} {lines} vunit=Gy min=0 max=255")
    run("denoise in.tif out.tif")
    np.testing.assert_allclose(tifffile.imread("out.tif"), value, rtol=1e-6)
    assert description("out.tif").split() == ["ImageJ=1.54", "vunit=Gy", "images=1"]


@pytest.mark.parametrize(
    ("dtype", "lines", "keywords", "value"),
    [
        (np.uint8, "cf=0 c0=-200 c1=1 zeroclip=true", {}, 0),
        (np.uint8, "cf=21", {"photometric": "miniswhite"}, math.log10(255 / 155)),
        (np.int16, "cf=0 c0=-32768 c1=1", {}, 100),
        (np.int16, "cf=5 c0=1 c1=0.5", {}, math.sqrt(32868)),
        (np.float32, "cf=0 c0=5 c1=2", {}, 100),
        (np.uint16, "cf=22", {}, 100),
    ],
)
def test_calibrations_hold_where_imagej_applies_them(dtype, lines, keywords, value):
    write_imagej(np.full((8, 8), 100, dtype), f"{lines} vunit=Gy", **keywords)
    run("denoise in.tif out.tif")
    np.testing.assert_allclose(tifffile.imread("out.tif"), value, rtol=1e-6)


@BOTH_WAYS
def test_the_derivative_of_a_dose(how):
    y = noisy((32, 40), np.uint16)
    write_imagej(y, "cf=1 c0=1 c1=0.02 c2=0.001 vunit=Gy unit=mm", resolution=(4, 4))
    run(f"denoise in.tif out.tif --derivative 0,1 --sigma 1 {how}")
    wanted = bf.derivative(1 + 0.02 * y + 0.001 * y**2.0, (0, 1), 0.25, 1)
    np.testing.assert_allclose(tifffile.imread("out.tif"), wanted, atol=1e-3)
    assert "vunit=Gy/mm\n" in description("out.tif")


@BOTH_WAYS
def test_steps_too_fine_for_float32_keep_their_calibration(how):
    y = noisy((32, 40), np.uint16)
    write_imagej(y, "cf=0 c0=101325 c1=1e-4 vunit=Pa")
    assert "stored as uint16" in run(f"denoise in.tif out.tif --sigma 5e-4 {how}")
    np.testing.assert_allclose(tifffile.imread("out.tif"), bf.denoise(y, 5), atol=0.51)
    assert "cf=0\nc0=101325\nc1=1e-4\n" in description("out.tif")
    assert "cannot hold float64" in refused("denoise in.tif other.tif --dtype float64")


def test_an_unknown_calibration_is_refused():
    write_imagej(noisy((8, 8), np.uint8), "cf=17 c0=1 c1=2")
    assert "function 17" in refused("denoise in.tif out.tif")


@BOTH_WAYS
def test_a_hyperstack_past_the_classic_size_has_one_page_of_tags(how, monkeypatch):
    monkeypatch.setattr("besovfit._io.formats.tiff.writing.CLASSIC_BYTES", 0)
    y = noisy((6, 12, 14), np.uint16)
    tifffile.imwrite("in.tif", y, imagej=True, metadata={"axes": "TYX"})
    run(f"denoise in.tif out.tif --sigma 5 {how}")
    with tifffile.TiffFile("out.tif") as file:
        assert (len(file.pages), file.is_bigtiff, file.series[0].axes) == (1, False, "TYX")
        check(file.asarray(), y, sigma=5)


@pytest.mark.parametrize("written", ["µm", r"\u00B5m"])
def test_micrometres_are_escaped_once(written):
    write_imagej(noisy((8, 8)), f"unit={written}")
    run("denoise in.tif once.tif")
    run("denoise once.tif twice.tif")
    assert "unit=\\u00B5m\n" in description("once.tif")
    assert description("twice.tif") == description("once.tif")


def by_its_xml(path):
    """The Image elements, and their pixels along frame, slice and channel, as the XML has them."""
    with Image.open(path) as file:
        images = ElementTree.fromstring(file.tag_v2[270].encode("latin-1")).findall("{*}Image")
        pages = np.array([np.array(page) for page in ImageSequence.Iterator(file)])
    arrays = []
    for pixels in (image.find("{*}Pixels") for image in images):
        (data,) = pixels.findall("{*}TiffData")
        order = pixels.get("DimensionOrder")[::-1]
        own = pages[int(data.get("IFD")) :][: int(data.get("PlaneCount"))]
        own = own.reshape([int(pixels.get(f"Size{axis}")) for axis in order])
        arrays.append(own.transpose([order.index(axis) for axis in "TZCYX"]))
    return images, np.array(arrays)


def planes(positions, frames, slices=3, channels=2):
    shape = positions, frames, slices, channels
    return noisy((*shape, 12, 14), np.uint16) + 100 * np.arange(
        math.prod(shape), dtype=np.uint16
    ).reshape(*shape, 1, 1)


@pytest.mark.parametrize("slices_first", [True, False])
@pytest.mark.parametrize("positions", [1, 2])
@BOTH_WAYS
def test_micro_manager_planes_are_where_the_xml_says(slices_first, positions, how):
    y = planes(positions, 2)
    acquire(y, slices_first, one_file=True)
    assert "own settings are left out" in run(f"denoise {name_of(0)} out.tif --sigma 0 {how}")
    images, found = by_its_xml("out.tif")
    np.testing.assert_allclose(found, y, atol=0.01)
    assert [image.get("Name") for image in images] == ["Pos0", "Pos1"][:positions]
    assert len(images[-1].findall(".//{*}Plane")) == 12


@pytest.mark.parametrize("binary_only", [True, False])
def test_positions_in_several_files(binary_only):
    y = planes(2, 2)
    acquire(y, binary_only=binary_only)
    assert "read from 2 files" in run(f"denoise {name_of(1)} out.tif --sigma 0")
    images, found = by_its_xml("out.tif")
    np.testing.assert_allclose(found, y, atol=0.01)
    assert [c.get("Name") for c in images[1].iterfind(".//{*}Channel")] == ["DAPI", "FITC"]
    Path(name_of(0)).unlink()
    assert f"{name_of(0)}, which is not beside it" in refused(f"denoise {name_of(1)} other.tif")


@pytest.mark.parametrize(("positions", "stop"), [(1, 12), (1, 8), (2, 15)])
@pytest.mark.parametrize("closed", [True, False])
@BOTH_WAYS
def test_an_acquisition_stopped_early(positions, stop, closed, how):
    y = planes(positions, 5)
    acquire(y, slices_first=False, stop=stop, closed=closed)
    said = run(f"denoise {name_of(0)} out.tif --sigma 0 {how}")
    assert f"{stop} of the {30 * positions} planned planes" in said
    wanted = y[:, :2].swapaxes(0, 1).astype(float).reshape(-1, 12, 14)
    wanted[stop:] = np.nan
    images, found = by_its_xml("out.tif")
    np.testing.assert_allclose(found.swapaxes(0, 1).reshape(wanted.shape), wanted, atol=0.01)
    assert images[0].find("{*}Pixels").get("PhysicalSizeX") == "0.25"


def test_pages_that_micro_manager_wrote_and_that_are_gone():
    acquire(planes(1, 2))
    whole = Path(name_of(0)).read_bytes()
    for lost in 100, 1000:
        Path(name_of(0)).write_bytes(whole[:-lost])
        assert "cut short" in refused(f"denoise {name_of(0)} out.tif")


def test_the_report_of_streamed_positions_and_colours():
    acquire(planes(2, 1), one_file=True)
    tifffile.imwrite("in.tif", noisy((12, 14, 3), np.uint8), imagej=True)
    run(f"denoise {name_of(0)} in.tif out --sigma 5 --chunks 24 --report r.svg")
    assert len(list(Path().glob("r-*.svg"))) == 2


def ome_xml(data, sizes='SizeZ="3" SizeC="2" SizeT="1"', more=""):
    return (
        f'<OME xmlns="{SCHEMA}">{more}<Image ID="Image:0" Name="mine"><Pixels ID="Pixels:0" '
        f'DimensionOrder="XYZCT" SizeX="14" SizeY="12" {sizes} Type="uint16">{data}</Pixels>'
        "</Image></OME>"
    )


def write_pages(name, y, xml, **keywords):
    pages = y.reshape(-1, 12, 14)
    tifffile.imwrite(name, pages, description=xml, photometric="minisblack", ome=False, **keywords)


@pytest.mark.parametrize("metadata", [None, {}])
def test_ome_planes_stored_in_another_order(metadata):
    y = planes(1, 1)
    data = (f'<TiffData IFD="{i}" FirstZ="{i // 2}" FirstC="{i % 2}"/>' for i in range(6))
    write_pages("in.tif", y, ome_xml("".join(data)), metadata=metadata)
    assert "along z, y, x, channels c" in run("denoise in.tif out.tif --sigma 0")
    np.testing.assert_allclose(by_its_xml("out.tif")[1], y, atol=0.01)


def test_ome_planes_never_acquired_are_gaps_and_lost_ones_are_refused():
    y = planes(1, 1, 3, 1)
    sizes = 'SizeZ="4" SizeC="1" SizeT="9"'
    write_pages("in.tif", y, ome_xml('<TiffData PlaneCount="3"/>', sizes), metadata=None)
    assert "3 of the 36 planned planes" in run("denoise in.tif out.tif --sigma 0")
    wanted = np.concatenate([y, np.full_like(y[:, :, :1], np.nan, float)], 2)
    np.testing.assert_allclose(by_its_xml("out.tif")[1], wanted, atol=0.01)
    elsewhere = '<TiffData FirstZ="3" PlaneCount="1"><UUID FileName="b.tif">b</UUID></TiffData>'
    for data in '<TiffData PlaneCount="4"/>', f'<TiffData PlaneCount="3"/>{elsewhere}':
        write_pages("in.tif", y, ome_xml(data, sizes), metadata=None)
        assert "damaged" in refused("denoise in.tif other.tif")


def test_binary_only_takes_its_metadata_from_the_companion():
    y = planes(1, 1)
    pointer = '<BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:all"/>'
    own = f'<OME xmlns="{SCHEMA}" UUID="urn:uuid:in">{pointer}</OME>'
    write_pages("in.tif", y.swapaxes(2, 3), own, metadata=None)
    assert "none in all.companion.ome describes" in run("denoise in.tif alone.tif")

    data = '<TiffData PlaneCount="6"><UUID FileName="{0}.tif">urn:uuid:{0}</UUID></TiffData>'
    other = f'<Image ID="Image:1"><Pixels>{data.format("other")}</Pixels></Image>'
    wells = '<Plate><Well><WellSample><ImageRef ID="Image:1"/></WellSample></Well></Plate>'
    Path("all.companion.ome").write_text(ome_xml(data.format("in"), more=wells + other))
    run("denoise in.tif out.tif --sigma 0")
    (image,), found = by_its_xml("out.tif")
    np.testing.assert_allclose(found, y, atol=0.01)
    assert image.get("Name") == "mine"
    assert "Image:1" not in description("out.tif")
