"""GeoTIFF and the files beside an image, written and read back by GDAL."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from commands import BOTH_WAYS, check, noisy, refused, run
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

import besovfit as bf

NORTH_UP = Affine(30, 0, 5e5, 0, -20, 4e6)
SOUTH_UP = Affine(30, 0, 5e5, 0, 20, 4e6)  # GDAL stores it as a ModelTransformation
ROTATED = Affine(24, 18, 5e5, 18, -24, 4e6)
SEEN = np.add.outer(np.arange(30), np.arange(40)) > 15

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def write(y, mask=None, about=(), tags=(), **keywords):
    y = y.reshape(-1, *y.shape[-2:])
    keywords = {"transform": NORTH_UP, "crs": "EPSG:32633"} | keywords
    with rasterio.open("in.tif", "w", "GTiff", *y.shape[::-1], dtype=y.dtype, **keywords) as file:
        file.write(y)
        if mask is not None:
            file.write_mask(mask)
        for key, value in dict(about).items():
            setattr(file, key, value)
        for band, items in dict(tags).items():
            file.update_tags(band, **items)


def values(path):
    """As GDAL's users unpack them, with NaN for what it says is not there."""
    with rasterio.open(path) as file:
        stored = file.read(masked=True).astype(float).filled(np.nan)
        return (stored.T * file.scales + file.offsets).T.squeeze()


def plane(transform):
    """Rises by 0.1 to the east and 0.3 to the north."""
    rows, columns = np.indices((30, 40))
    return 0.1 * transform.a * columns + 0.3 * transform.e * rows


@pytest.mark.parametrize("transform", [NORTH_UP, SOUTH_UP])
@pytest.mark.parametrize(
    "keywords", [{}, {"profile": "BASELINE"}, {"profile": "BASELINE", "tfw": "YES"}]
)
def test_slopes_follow_the_map_wherever_it_is_stated(transform, keywords):
    write(plane(transform), transform=transform, **keywords)
    if "tfw" in keywords:
        Path("in.tif.aux.xml").unlink(missing_ok=True)
    for nu, slope in ("0,1", 0.1), ("1,0", 0.3):
        run(f"denoise in.tif out.tif --derivative {nu} --force")
        np.testing.assert_allclose(values("out.tif"), slope, rtol=1e-6)
    with rasterio.open("out.tif") as file:
        assert file.transform == transform


def test_a_grid_askew_is_denoised_and_has_no_slope_along_the_map():
    y = noisy((30, 40))
    write(y, transform=ROTATED)
    assert "rotated or sheared" in refused("denoise in.tif out.tif --derivative 0,1")
    run("denoise in.tif along.tif --derivative 0,1 --spacing 30")
    run("denoise in.tif out.tif")
    with rasterio.open("out.tif") as file:
        assert (file.transform, file.crs) == (ROTATED, "EPSG:32633")
    points = [GroundControlPoint(r, c, 30 * c, -30 * r) for r, c in ((0, 0), (0, 9), (9, 0))]
    write(y, transform=None, gcps=points)
    assert "control points" in refused("denoise in.tif other.tif --derivative 0,1")


@BOTH_WAYS
@pytest.mark.parametrize("keywords", [{}, {"interleave": "band"}, {"profile": "GeoTIFF"}])
def test_each_band_has_its_scale_offset_and_unit(how, keywords):
    y = noisy((2, 30, 40), np.int16)
    y[0, :4, :5] = -9999
    about = {"scales": (0.5, 2), "offsets": (100, -7), "units": ("m", "°C")}
    write(y, about=about, tags={1: {"scale_factor": 0.5}}, nodata=-9999, **keywords)
    before = values("in.tif")
    run(f"denoise in.tif out.tif --sigma 3,10 {how}")
    check(values("out.tif"), before, sigma=[3, 10], channel_axis=0)
    run(f"denoise in.tif slope.tif --sigma 3,10 --derivative 0,2 {how}")
    wanted = bf.derivative(before, (0, 2), (-20, 30), [3, 10], channel_axis=0)
    np.testing.assert_allclose(values("slope.tif"), wanted, atol=1e-5)
    with rasterio.open("out.tif") as out, rasterio.open("slope.tif") as slope:
        assert (out.units, slope.units) == (("m", "°C"), ("m/m^2", "°C/m^2"))
        assert (out.nodata, out.tags(1)) == (-9999, {})


def test_an_output_is_not_scaled_again_by_a_file_beside_it():
    write(noisy((30, 40), np.int16), about={"scales": (0.5,)}, profile="GeoTIFF")
    assert "in.tif.aux.xml" in refused("denoise in.tif in.tif --force")


@pytest.mark.parametrize("internal", [True, False])
@pytest.mark.parametrize("how", ["", "--chunks 24", "--dtype uint16", "--dtype uint16 --chunks 24"])
def test_masked_pixels_are_gaps(internal, how):
    y = noisy((2, 30, 40), np.uint16)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal):
        write(np.where(SEEN, y, 60000).astype(np.uint16), SEEN)
    assert Path("in.tif.msk").exists() != internal
    run(f"denoise in.tif out.tif --sigma 5 {how}")
    wanted = bf.denoise(np.where(SEEN, y, np.nan), 5, channel_axis=0)
    np.testing.assert_allclose(values("out.tif"), wanted, atol=0.51 if "dtype" in how else 0.01)
    np.testing.assert_array_equal(tifffile.imread("out.tif")[~SEEN], 60000)
    run(f"denoise in.tif filled.tif --sigma 5 --fill {how}")
    assert np.abs(values("filled.tif") - 100).max() < 60


@pytest.mark.parametrize("how", ["", "--chunks 24", "--dtype uint8", "--dtype uint8 --chunks 24"])
def test_transparent_pixels_are_gaps(how):
    y = noisy((3, 30, 40), np.uint8)
    write(np.uint8([*np.where(SEEN, y, 7), 255 * SEEN]), photometric="RGB", alpha="YES")
    run(f"denoise in.tif out.tif --sigma 5 {how}")
    wanted = bf.denoise(np.where(SEEN, y, np.nan), 5, channel_axis=0)
    np.testing.assert_allclose(values("out.tif")[:3], wanted, atol=0.51 if "dtype" in how else 0.01)
    np.testing.assert_array_equal(tifffile.imread("out.tif")[~SEEN], [(7, 7, 7, 0)] * (~SEEN).sum())


@pytest.mark.parametrize(
    ("dtype", "nodata", "how"),
    [
        ("int16", -9999, "--dtype int16"),
        ("float32", -9999, "--dtype int16"),
        ("float64", np.finfo(float).min, "--dtype float32"),
        ("float32", np.finfo(np.float32).min, ""),
        ("float32", np.nan, ""),
        ("int32", 2**31 - 1, "--dtype float32"),
        ("uint32", 2**32 - 1, ""),
    ],
)
def test_gaps_stay_gaps_in_any_type(dtype, nodata, how):
    y = noisy((30, 40), dtype)
    write(np.where(SEEN, y, np.array(nodata, dtype)), nodata=nodata)
    run(f"denoise in.tif out.tif --sigma 5 {how}")
    wanted = bf.denoise(np.where(SEEN, y, np.nan), 5)
    np.testing.assert_allclose(values("out.tif"), wanted, atol=0.51 if "int" in how else 0.01)


@pytest.mark.parametrize("how", ["", "--chunks 24", "--dtype uint8", "--dtype uint8 --chunks 24"])
@pytest.mark.parametrize("nodata", [0, 255])
def test_no_result_is_taken_for_the_no_data_value(how, nodata):
    write(np.where(SEEN, 100, nodata).astype(np.uint8), nodata=nodata)
    limits = "255 300" if nodata else "-1 0"
    run(f"denoise in.tif out.tif --clip {limits} {how}")
    wanted = np.where(SEEN, nodata, np.nan)
    np.testing.assert_allclose(values("out.tif"), wanted, atol=1 if "dtype" in how else 0.001)


def test_gaps_that_integers_cannot_mark_are_refused():
    write(np.where(SEEN, 100, -9999).astype(np.int16), nodata=-9999)
    assert "uint8" in refused("denoise in.tif out.tif --dtype uint8")
    assert "int16" in refused("denoise in.tif out.npy --dtype int16")


@pytest.mark.parametrize("compress", ["lerc", "lerc_zstd"])
def test_gaps_in_lerc_are_not_read_as_zeros(compress):
    y = noisy((60, 80), np.float32)
    write(y, compress=compress)
    run("denoise in.tif whole.tif")
    check(values("whole.tif"), y)
    y[40:45, :5] = np.nan
    write(y, compress=compress)
    assert "LERC" in refused("denoise in.tif out.tif")


def test_maps_of_classes_are_refused():
    classes = noisy((30, 40), np.uint8) // 20
    write(classes, tags={1: {"LAYER_TYPE": "thematic"}})
    assert "labels" in refused("denoise in.tif out.tif")
    write(classes)
    names = "<CategoryNames><Category>forest</Category></CategoryNames>"
    Path("in.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{names}</PAMRasterBand></PAMDataset>'
    )
    assert "labels" in refused("denoise in.tif out.tif")
    write(classes, photometric="palette")
    assert "labels" in refused("denoise in.tif out.tif")
    assert not Path("out.tif").exists()


@BOTH_WAYS
def test_bands_of_classes_and_flags_pass_through(how):
    y = noisy((4, 30, 40), np.uint16)
    about = {"descriptions": ("cover", "red", "QA_PIXEL", "green")}
    write(y, about=about, tags={1: {"LAYER_TYPE": "thematic"}})
    assert "cover (labels), QA_PIXEL (flags)" in run(f"denoise in.tif out.tif {how}")
    np.testing.assert_array_equal(values("out.tif")[::2], y[::2])
    check(values("out.tif")[1::2], y[1::2], channel_axis=0)
    assert "QA_PIXEL (flags) is left out" in run(f"denoise in.tif out.npy {how}")


def test_a_series_that_is_not_chosen_stays_packed():
    y, xml = noisy((8, 9), np.int16), '<Item name="SCALE" sample="0" role="scale">2</Item>'
    tags = [(42112, "s", 0, f"<GDALMetadata>{xml}</GDALMetadata>", True)]
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(y.T, extratags=tags)
        writer.write(y, extratags=tags)
    run("denoise in.tif out.tif --variables series0")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.pages[1].asarray(), y, strict=True)
        assert [xml in page.tags.valueof(42112, "") for page in file.pages] == [False, True]


def test_pages_that_are_packed_differently_are_refused():
    with tifffile.TiffWriter("in.tif") as writer:
        for nodata in "0", "1":
            writer.write(noisy((8, 8)), metadata=None, extratags=[(42113, "s", 0, nodata, True)])
    assert "pages differ" in refused("denoise in.tif out.tif")


def test_what_lies_beside_an_image_and_is_not_kept_is_named():
    Image.fromarray(np.uint8(3 * np.indices((30, 40))[1])).save("in.png")
    Path("in.pgw").write_text("30\n0\n0\n-20\n500015\n3999990\n")
    Path("in.prj").write_text("")
    said = run("denoise in.png slope.npy --derivative 0,1")
    assert "in.prj is not carried over; in.pgw is not carried over" in said
    np.testing.assert_allclose(np.load("slope.npy"), 0.1, rtol=1e-4)
    write(noisy((30, 40)), profile="BASELINE")
    assert "coordinate system in in.tif.aux.xml is not" in run("denoise in.tif out.tif")
