"""NIfTI's intents and types, as nifti1.h defines them."""

import struct
from pathlib import Path

import nibabel
import numpy as np
import pytest
from commands import check, noisy, refused, run

import besovfit as bf

# Where the header has these fields, and where the voxels begin.
INTENT, SCALING, VOXELS = 68, 112, 352

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def write(y, intent=0, scaling=(1, 0)):
    data = bytearray(nibabel.Nifti1Image(y, np.eye(4)).to_bytes())
    struct.pack_into("<h", data, INTENT, intent)
    struct.pack_into("<2f", data, SCALING, *scaling)
    Path("in.nii").write_bytes(data)


def written(dtype, shape):
    """The intent code, the type code and the voxels of the output, which is not scaled."""
    data = Path("out.nii").read_bytes()
    assert struct.unpack_from("<2f", data, SCALING) == (1, 0)
    voxels = np.frombuffer(data, dtype, offset=VOXELS).reshape(shape, order="F")
    return *struct.unpack_from("<2h", data, INTENT), voxels


@pytest.mark.parametrize(
    ("intent", "cause"), [(1002, "labels"), (1003, "labels"), (1009, "triangles"), (2002, "node")]
)
def test_what_is_no_measurement_is_refused(intent, cause):
    write(noisy((8, 9, 10), np.int16), intent)
    assert cause in refused("denoise in.nii out.nii")
    assert cause in refused("noise in.nii")
    assert not Path("out.nii").exists()


def test_a_statistic_is_denoised_and_its_derivative_is_none():
    y = noisy((8, 9, 10))
    write(y, intent=5)
    run("denoise in.nii out.nii")
    assert written("<f4", y.shape)[0] == 5
    run("denoise in.nii out.nii --derivative 1,0,0 --force")
    assert written("<f4", y.shape)[0] == 0


def test_scaling_applies_to_both_parts_of_a_complex_number():
    y = (noisy((8, 9, 10)) - 1j * noisy((10, 9, 8)).T).astype(np.complex64)
    write(y, scaling=(2, 50))
    run("denoise in.nii out.nii --sigma 10")
    check(written("<c8", y.shape)[2], 2 * y + 50 + 50j, sigma=10)


@pytest.mark.parametrize(("names", "code"), [("RGB", 128), ("RGBA", 2304)])
def test_colours(names, code):
    y = noisy((8, 9, 10, len(names)), np.uint8)
    write(y.view([(name, "u1") for name in names])[..., 0], scaling=(2, 50))
    wanted = np.concatenate([bf.denoise(y[..., :3], channel_axis=-1), y[..., 3:]], -1)
    assert "along x, y, z, channels c" in run("denoise in.nii out.nii")
    _, found_code, voxels = written("u1", (len(names), 8, 9, 10))
    assert found_code == code
    np.testing.assert_allclose(np.moveaxis(voxels, 0, -1), wanted, atol=0.51)

    run("denoise in.nii out.nii --dtype float32 --force")
    intent, _, voxels = written("<f4", y.shape)
    assert (intent, nibabel.load("out.nii").shape) == (1007, (8, 9, 10, 1, len(names)))
    np.testing.assert_allclose(voxels, wanted, atol=0.01)


def test_alpha_along_the_fifth_axis_is_kept():
    y = noisy((8, 9, 10, 1, 4))
    write(y, intent=2004)
    run("denoise in.nii out.nii")
    intent, _, voxels = written("<f4", y.shape)
    assert intent == 2004
    np.testing.assert_array_equal(voxels[..., 3], y[..., 3])
    check(voxels[..., 0, :3], y[..., 0, :3], channel_axis=-1)
