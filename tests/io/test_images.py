"""TIFF, PNG and NIfTI keep their metadata, and damaged files are refused."""

import struct
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
import xarray
from commands import BOTH_WAYS, check, noisy, refused, run
from PIL import Image

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@BOTH_WAYS
def test_imagej_hyperstack(how):
    y = noisy((2, 6, 2, 32, 40), np.uint16)
    about = {"axes": "TZCYX", "spacing": 2.5, "unit": "um", "finterval": 3.0, "Info": "mine"}
    tifffile.imwrite("in.tif", y, imagej=True, resolution=(4, 4), metadata=about, byteorder=">")
    assert "along z, y, x, each t on its own, channels c" in run(f"denoise in.tif out.tif {how}")
    with tifffile.TiffFile("out.tif") as file:
        assert (file.series[0].axes, file.series[0].dtype) == ("TZCYX", np.float32)
        assert about.items() - file.imagej_metadata.items() == {("axes", "TZCYX")}
        assert file.pages[0].resolution == (4, 4)
        check(file.asarray(), y, axes=(1, 3, 4), channel_axis=2)
    run(f"denoise in.tif slope.tif --derivative 1,0,1 --sigma 5 {how}")
    wanted = bf.derivative(y, (1, 0, 1), (2.5, 0.25, 0.25), 5, axes=(1, 3, 4), channel_axis=2)
    np.testing.assert_allclose(tifffile.imread("slope.tif"), wanted, atol=0.01)


def test_imagej_colour_becomes_a_composite():
    y = noisy((32, 40, 3), np.uint8)
    tifffile.imwrite("in.tif", y, imagej=True)
    run("denoise in.tif out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert (file.series[0].axes, file.imagej_metadata["mode"]) == ("CYX", "composite")
        check(np.moveaxis(file.asarray(), 0, -1), y, channel_axis=-1)


def test_imagej_calibration_is_applied_and_units_are_kept():
    y = noisy((32, 40), np.uint16)
    about = "ImageJ=1.54\ncf=0\nc0=-32768.0\nc1=1.0\nunit=µm\n".encode("latin-1")
    tifffile.imwrite("in.tif", y, description=about, metadata=None)
    run("denoise in.tif out.tif --sigma 5")
    with tifffile.TiffFile("out.tif") as file:
        assert "cf" not in file.imagej_metadata
        assert "unit=\\u00B5m\n" in file.pages.first.description
        np.testing.assert_allclose(file.asarray(), bf.denoise(y, 5) - 32768, atol=0.05)


@BOTH_WAYS
def test_ome_with_two_positions(how):
    images = noisy((2, 5, 32, 40), np.uint16), noisy((2, 30, 30), np.uint8)
    with tifffile.TiffWriter("in.ome.tif") as writer:
        for y, axes in zip(images, ("CZYX", "TYX"), strict=True):
            about = {"axes": axes, "PhysicalSizeX": 0.3, "Name": f"Größe <{axes}>"}
            writer.write(y, metadata=about, compression="zlib", photometric="minisblack")
    run(f"denoise in.ome.tif out.ome.tif {how}")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert [(s.kind, s.axes) for s in file.series] == [("ome", "CZYX"), ("ome", "TYX")]
        check(file.series[0].asarray(), images[0], channel_axis=0)
        check(file.series[1].asarray(), images[1], axes=(1, 2))
        image = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"][1]
    assert image["Name"] == "Größe <TYX>"
    assert (image["Pixels"]["Type"], image["Pixels"]["PhysicalSizeX"]) == ("float", 0.3)


@BOTH_WAYS
def test_geotiff_keeps_its_place_and_its_gaps(how):
    y = noisy((40, 50), np.int16)
    y[5:9, 7:20] = -9999
    tags = [
        (33550, 12, 3, (30.0, 30.0, 0.0)),
        (33922, 12, 6, (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)),
        (34735, 3, 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
        (318, 5, 2, (1, 3, 2, 7)),
        (42113, 2, 0, "-9999"),
    ]
    tifffile.imwrite("in.tif", y, extratags=tags, byteorder=">", tile=(16, 16), metadata=None)
    run(f"denoise in.tif out.tif {how}")
    with tifffile.TiffFile("out.tif") as file:
        assert [file.pages[0].tags[tag[0]].value for tag in tags] == [tag[3] for tag in tags]
        found = file.asarray()
    np.testing.assert_array_equal(found == -9999, y == -9999)
    check(np.where(y == -9999, np.nan, found), np.where(y == -9999, np.nan, y))


@BOTH_WAYS
def test_tiff_alpha_palette_and_plain_pages(how):
    y = noisy((4, 32, 40), np.uint8)
    tifffile.imwrite("alpha.tif", y, photometric="rgb", planarconfig="separate", extrasamples=[2])
    colours = np.random.default_rng(1).integers(0, 256, (3, 256), np.uint16)
    tifffile.imwrite("palette.tif", y[0], colormap=colours * 257)
    pages = noisy((8, 32, 40), np.uint8)
    first, *others = map(Image.fromarray, pages)
    first.save("pages.tif", save_all=True, append_images=others, description="mine")
    run(f"denoise alpha.tif palette.tif pages.tif out --sigma 5 {how}")
    np.testing.assert_array_equal(tifffile.imread("out/alpha.tif")[3], y[3])
    check(tifffile.imread("out/alpha.tif")[:3], y[:3], sigma=5, channel_axis=0)
    check(tifffile.imread("out/palette.tif"), colours.T[y[0]], sigma=5, channel_axis=-1)
    check(tifffile.imread("out/pages.tif"), pages, sigma=5)
    assert tifffile.tiffcomment("out/pages.tif") == "mine"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_png_keeps_its_depth_and_alpha(dtype, channels):
    y = noisy((32, 40, channels), dtype) * dtype(1 if dtype is np.uint8 else 250)
    Path("in.png").write_bytes(imagecodecs.png_encode(y))
    run("denoise in.png out.png")
    found, colours = imagecodecs.imread("out.png"), 3 if channels > 2 else 1
    assert found.dtype == dtype
    np.testing.assert_array_equal(found[..., colours:], y[..., colours:])
    wanted = bf.denoise(y[..., :colours], channel_axis=-1)
    np.testing.assert_allclose(found[..., :colours], wanted, atol=0.6)


@pytest.mark.parametrize("mode", ["P", "L", "1"])
@pytest.mark.parametrize("clear", [{}, {"transparency": 0}])
def test_png_palettes_are_colours_and_resolution_is_kept(mode, clear):
    image = Image.fromarray(noisy((32, 40, 3), np.uint8)).convert(mode)
    image.save("in.png", dpi=(254, 254), **clear)
    run("denoise in.png out.png --sigma 0")
    with Image.open("in.png") as before, Image.open("out.png") as after:
        np.testing.assert_array_equal(after.convert("RGBA"), before.convert("RGBA"))
        assert after.info["dpi"] == (254, 254)


def test_png_to_floating_point_tiff():
    y = noisy((32, 40, 3), np.uint8)
    Image.fromarray(y).save("in.png")
    run("denoise in.png out.tif")
    check(tifffile.imread("out.tif"), y, channel_axis=-1)
    assert "write .tif" in refused("denoise in.png slope.png --derivative 0,1")


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz", "IN.NII"])
def test_nifti_scaling_affine_and_header(name):
    affine = np.array([[0, -2, 0, 10], [2, 0, 0, -5], [0, 0, 3, 7], [0, 0, 0, 1.0]])
    image = nibabel.Nifti1Image(noisy((20, 22, 10, 3)), affine, dtype=np.int16)
    image.set_qform(np.diag([2, 2, 3, 1]), "scanner")
    image.header["descrip"] = b"mine"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a note"))
    image.to_filename(name)
    before = nibabel.load(name)
    assert before.dataobj.slope != 1
    assert "along x, y, z, each t on its own" in run(f"denoise {name} out/")
    after = nibabel.load(f"out/{name}")
    check(after.get_fdata(), before.get_fdata(), axes=(0, 1, 2))
    np.testing.assert_array_equal(after.affine, affine)
    changed = {k for k in before.header if before.header[k].tobytes() != after.header[k].tobytes()}
    assert changed == {"datatype", "bitpix"}
    assert after.header.extensions == before.header.extensions


def as_dataset(y):
    return xarray.DataArray(y, dims=("z", "y", "x"), name="v")


WRITERS = {
    "a.npy": np.save,
    "a.tif": lambda path, y: tifffile.imwrite(path, y),
    "imagej.tif": lambda path, y: tifffile.imwrite(path, y, imagej=True),
    "zlib.tif": lambda path, y: tifffile.imwrite(path, y, compression="zlib", metadata=None),
    "a.ome.tif": lambda path, y: tifffile.imwrite(path, y, metadata={"axes": "ZYX"}),
    "a.png": lambda path, y: Image.fromarray(y[0].astype(np.uint8)).save(path),
    "a.nii": lambda path, y: nibabel.Nifti1Image(y, np.eye(4)).to_filename(path),
    "a.nii.gz": lambda path, y: nibabel.Nifti1Image(y, np.eye(4)).to_filename(path),
    "a.nc": lambda path, y: as_dataset(y).to_netcdf(path),
    "classic.nc": lambda path, y: as_dataset(y).to_netcdf(path, format="NETCDF3_CLASSIC"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_cut_empty_and_wrong_files(name):
    WRITERS[name](name, noisy((8, 32, 40)))
    whole = Path(name).read_bytes()
    for damaged in whole[: len(whole) * 2 // 3], whole[:60], b"<html>Not found</html>" * 40:
        Path(name).write_bytes(damaged)
        assert "cut short" in refused(f"denoise {name} out/")
    Path(name).write_bytes(b"")
    assert "empty" in refused(f"denoise {name} out/")
    assert not list(Path("out").iterdir())


def test_headers_that_declare_absurd_sizes():
    with open("a.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    WRITERS["a.png"]("a.png", noisy((1, 8, 8)))
    png = Path("a.png").read_bytes()
    Path("a.png").write_bytes(png[:16] + struct.pack(">II", 10**6, 10**6) + png[24:])
    tifffile.imwrite("a.tif", noisy((8, 8)), compression="zlib", metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages[0].tags[tag].overwrite(10**8)
    header = nibabel.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    with nibabel.openers.Opener("a.nii.gz", "wb") as file:
        header.write_to(file)
    for name, cause in ("npy", "cut"), ("png", "hold"), ("tif", "declares"), ("nii.gz", "declares"):
        assert cause in refused(f"denoise a.{name} out/")


@BOTH_WAYS
def test_a_geotiff_keeps_its_mask_and_loses_stale_statistics(how):
    y, kept = noisy((30, 40), np.uint16), '<Item name="UNITTYPE" sample="0">m</Item>'
    xml = f'<GDALMetadata><Item name="STATISTICS_MEAN" sample="0">3</Item>{kept}</GDALMetadata>'
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(y, metadata=None, extratags=[(42112, "s", 0, xml, True)])
        writer.write(y > 100, photometric="mask", subfiletype=4, metadata=None)
    run(f"denoise in.tif out.tif {how}")
    with tifffile.TiffFile("out.tif") as file:
        image, mask = file.pages
        assert image.tags.valueof(42112) == f"<GDALMetadata>{kept}</GDALMetadata>"
        assert mask.is_mask
        np.testing.assert_array_equal(mask.asarray(), y > 100, strict=True)


@pytest.mark.parametrize("how", ["", "--chunks 24", "--dtype uint8"])
def test_imagej_keeps_its_lookup_table(how):
    red = np.outer([256, 0, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite("in.tif", noisy((30, 40), np.uint8), imagej=True, colormap=red)
    run(f"denoise in.tif out.tif {how}")
    with tifffile.TiffFile("out.tif") as file:
        np.testing.assert_array_equal(file.pages.first.colormap, red)


def test_imagej_channels_of_rgb_need_bytes():
    y = noisy((2, 30, 40, 3), np.uint8)
    tifffile.imwrite("in.tif", y, imagej=True, metadata={"axes": "CYXS"})
    assert "--dtype uint8" in refused("denoise in.tif out.tif")
    run("denoise in.tif out.tif --dtype uint8")
    assert tifffile.imread("out.tif").shape == y.shape


def test_nifti_from_a_hyperstack_has_its_axes_in_nifti_order():
    metadata = {"axes": "TZCYX", "spacing": 3}
    y = noisy((3, 5, 2, 20, 24))
    tifffile.imwrite("in.tif", y, imagej=True, resolution=(2, 4), metadata=metadata)
    run("denoise in.tif out.nii")
    run("denoise in.tif out.npy")
    image = nibabel.load("out.nii")
    np.testing.assert_array_equal(image.dataobj, np.load("out.npy").transpose(4, 3, 1, 0, 2))
    assert image.header.get_zooms()[:3] == (0.5, 0.25, 3)


def test_a_narrow_volume_is_not_written_as_colours():
    tifffile.imwrite("in.tif", noisy((9, 24, 4), np.uint8), imagej=True, metadata={"axes": "ZYX"})
    assert "one image" in refused("denoise in.tif out.png")
