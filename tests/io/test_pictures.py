"""A picture looks the same in another format, or is refused."""

from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from commands import noisy, refused, run
from PIL import Image, ImageOps

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def shown(path, mode):
    with Image.open(path) as image:
        return np.array(ImageOps.exif_transpose(image).convert(mode))


def test_white_is_zero():
    y = noisy((12, 16), np.uint8)
    tifffile.imwrite("in.tif", y, photometric="miniswhite")
    assert "converted, as 0 is white" in run("denoise in.tif out.png --sigma 0")
    np.testing.assert_array_equal(shown("out.png", "L"), shown("in.tif", "L"))
    run("denoise in.tif out.tif --sigma 0 --dtype uint8")
    np.testing.assert_array_equal(shown("out.tif", "L"), 255 - y)
    run("denoise in.tif out.nii --sigma 0")
    np.testing.assert_allclose(nibabel.load("out.nii").get_fdata().T, 255 - y, atol=0.01)
    assert "as stored: 0 is white" in run("denoise in.tif out.npy --sigma 0")
    np.testing.assert_allclose(np.load("out.npy"), y, atol=0.01)
    tifffile.imwrite("in.tif", y.astype(np.float32), photometric="miniswhite")
    assert "0 is white" in refused("denoise in.tif other.png --dtype uint8")


def test_colours_that_png_lacks():
    y = noisy((12, 16, 4), np.uint8)
    tifffile.imwrite("in.tif", y, photometric="separated")
    assert "CMYK" in refused("denoise in.tif out.png")
    run("denoise in.tif out.tif --sigma 0 --dtype uint8")
    np.testing.assert_array_equal(shown("out.tif", "CMYK"), y)
    tifffile.imwrite("in.tif", y, photometric="rgb", extrasamples=["unspecified"])
    assert "alpha" in refused("denoise in.tif out.png")


@pytest.mark.parametrize("mode", ["YCbCr", "LAB"])
def test_colours_that_cannot_be_averaged(mode):
    Image.frombytes(mode, (16, 12), noisy((12, 16, 3), np.uint8).tobytes()).save("in.tif")
    for ending in "png", "tif", "npy":
        assert "convert it to RGB" in refused(f"denoise in.tif out.{ending}")


def test_jpeg_in_tiff_is_rgb():
    tifffile.imwrite("in.tif", noisy((16, 16, 3), np.uint8), compression="jpeg")
    run("denoise in.tif out.png --sigma 0")
    np.testing.assert_array_equal(shown("out.png", "RGB"), shown("in.tif", "RGB"))


def test_associated_alpha_is_divided_out():
    y = np.full((12, 16, 4), (10, 20, 30, 51), np.uint8)
    y[:3] = 0
    tifffile.imwrite("in.tif", y, photometric="rgb", extrasamples=["assocalpha"])
    run("denoise in.tif out.png")
    np.testing.assert_array_equal(shown("out.png", "RGBA"), y * (5, 5, 5, 1))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation):
    y, exif = noisy((12, 16, 3), np.uint8), Image.Exif()
    exif[274] = orientation
    Image.fromarray(y).save("in.png", exif=exif)
    tifffile.imwrite("in.tif", y, extratags=[(274, "H", 1, orientation, True)])
    run("denoise in.tif out.png --sigma 0")
    run("denoise in.png out.tif --sigma 0 --dtype uint8")
    run("denoise in.png same.png --sigma 0")
    for name in "out.png", "out.tif", "same.png":
        np.testing.assert_array_equal(shown(name, "RGB"), shown("in.png", "RGB"))


def test_transparent_pixels_keep_their_colours_and_stain_no_others():
    y = noisy((30, 40, 4), np.uint8)
    y[:10, :15] = 255, 0, 255, 0
    Image.fromarray(y).save("in.png")
    run("denoise in.png out.png --sigma 5")
    hidden = y[..., 3:] == 0
    wanted = bf.denoise(np.where(hidden, np.nan, y[..., :3]), 5, channel_axis=-1)
    wanted = np.where(hidden, y[..., :3], wanted)
    np.testing.assert_allclose(shown("out.png", "RGB"), wanted, atol=0.51)
    run("denoise in.png slope.npy --derivative 0,1")
    np.testing.assert_array_equal(np.isnan(np.load("slope.npy")[..., :1]), hidden)


@pytest.mark.parametrize("name", ["in.png", "in.tif", "in.nii.gz"])
def test_a_flipped_bit_fails_the_checksum(name):
    y = np.random.default_rng(0).integers(0, 256, (150, 150), np.uint8)
    Path("in.png").write_bytes(imagecodecs.png_encode(y))
    tifffile.imwrite("in.tif", y, compression="zlib")
    nibabel.Nifti1Image(y, np.eye(4)).to_filename("in.nii.gz")
    whole = Path(name).read_bytes()
    for place in -10_000, -20, -3:
        damaged = bytearray(whole)
        damaged[place] ^= 1
        for data in damaged, whole[:place]:
            Path(name).write_bytes(data)
            assert "damaged" in refused(f"denoise {name} out/")
            assert "damaged" in refused(f"noise {name}")
    assert not list(Path("out").iterdir())
