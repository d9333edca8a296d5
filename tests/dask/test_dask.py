import os
import re
import subprocess
import sys
import time

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage
from support import scene

import besovfit as bf
from besovfit._dask import levels

IMAGE = scene((601, 550))
HOLED = np.where(ndimage.gaussian_filter(scene((601, 550)), 9) > 7, np.nan, IMAGE)
COLOUR = IMAGE[..., None] * [1, 2, 3] + 3 * np.random.default_rng(1).standard_normal((601, 550, 3))
PATCHY = COLOUR.copy()
PATCHY[250:330, 7:40, 1] = np.nan
UNEVEN = ((250, 7, 344), (300, 250))

CASES = {
    "thin chunks": (scene((3, 130, 257)), (1, 50, 100), {}),
    "one slice thick": (scene((70, 90, 80)).astype("f4"), (1, 90, 80), {"effort": "fast"}),
    "long signal": (scene((300_001,)), 70_000, {}),
    "best": (IMAGE, UNEVEN, {"effort": "best"}),
    "counts": (np.random.default_rng(0).poisson(9 * np.abs(scene((601, 550), 0)) + 1), UNEVEN, {}),
    "correlated": (ndimage.uniform_filter(IMAGE, 3), UNEVEN, {}),
    "gaps": (HOLED, UNEVEN, {}),
    "filled": (HOLED, UNEVEN, {"fill": True, "sigma": 0, "dtype": "i2", "clip": (0, 9)}),
    "masked": (np.ma.masked_invalid(HOLED), UNEVEN, {}),
    "sigma map": (IMAGE, UNEVEN, {"sigma": 1 + np.abs(IMAGE) / 9}),
    "complex": (IMAGE + 1j * IMAGE[::-1], UNEVEN, {}),
    "channels": (COLOUR, (*UNEVEN, 1), {"channel_axis": -1}),
    "channel gaps": (PATCHY, (*UNEVEN, 3), {"channel_axis": -1}),
    "batch": (COLOUR, (*UNEVEN, 2), {"axes": (0, 1), "sigma": bf.Noise([1, 2, 3])}),
    "small items": (IMAGE, (100, 200), {"axes": 1}),
}


def refuse(*_, **__):
    raise AssertionError("something was computed")


def assert_same(lazy, expected):
    assert lazy.dtype == expected.dtype
    result = lazy.compute()
    np.testing.assert_array_equal(np.ma.getmaskarray(result), np.ma.getmaskarray(expected))
    np.testing.assert_allclose(np.asarray(result), np.asarray(expected), rtol=0, atol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_is_lazy_and_equals_the_result_in_memory(case):
    y, chunks, options = CASES[case]
    source = da.from_array(y, chunks)
    with dask.config.set(scheduler=refuse):
        lazy = bf.denoise(source, **options)
    assert lazy.chunks == source.chunks
    assert_same(lazy, bf.denoise(y, **options))


@pytest.mark.parametrize("y", [HOLED, scene((300_001,))])
def test_a_large_top_is_reduced_in_blocks_too(y, monkeypatch):
    monkeypatch.setattr(levels, "COARSE_BLOCK", 3000)
    source = da.from_array(y, [n // 2 for n in y.shape])
    assert_same(bf.derivative(source, (1,) * y.ndim), bf.derivative(y, (1,) * y.ndim))


def test_xarray_with_uneven_coordinates_and_missing_rows():
    field = xr.DataArray(IMAGE, {"y": np.r_[0:300, 305:606], "x": np.geomspace(1, 9, 550)})
    lazy = bf.derivative(field.chunk(280), {"x": 2}, sigma=1)
    assert_same(lazy.data, bf.derivative(field, {"x": 2}, sigma=1).values)


def test_noise_is_the_same():
    y = np.stack([IMAGE, ndimage.uniform_filter(IMAGE, 3)])
    found, expected = (
        bf.estimate_noise(v, axes=(1, 2)) for v in (da.from_array(y, (1, 97, 200)), y)
    )
    np.testing.assert_array_equal(found.sigma, expected.sigma)
    np.testing.assert_array_equal(found.correlation, expected.correlation)


@pytest.mark.parametrize("model", [None, bf.Besov(2, 2)])
@pytest.mark.parametrize("y", [IMAGE, HOLED, (IMAGE + 1j * IMAGE[::-1])[:, :9]])
def test_fit_gives_the_same_estimate(y, model):
    found, expected = bf.fit(da.from_array(y, (100, 260)), model=model), bf.fit(y, model=model)
    assert (found.order, found.sigma) == (expected.order, expected.sigma)
    np.testing.assert_allclose(found.grid(), expected.grid(), rtol=0, atol=1e-10)


def test_bad_data_are_reported():
    with pytest.raises(ValueError, match="all NaN"):
        bf.denoise(da.full((600, 600), np.nan, chunks=300)).compute()
    with pytest.raises(ValueError, match="infinite"):
        bf.denoise(da.from_array(np.where(IMAGE > 13, np.inf, IMAGE), 300)).compute()


def test_integers_cannot_hold_gaps():
    with pytest.raises(ValueError, match="cannot hold"):
        bf.denoise(da.from_array(HOLED, 300), dtype="i2").compute()


def test_on_a_cluster_that_loses_a_worker(tmp_path):
    from distributed import Client, LocalCluster

    def read(block, block_id):
        # The second reading of one chunk ends its worker, which by then holds coarse blocks.
        if block_id == (1, 1):
            if (tmp_path / "read").exists() and not (tmp_path / "ended").exists():
                (tmp_path / "ended").touch()
                os._exit(1)
            (tmp_path / "read").touch()
        time.sleep(0.01)
        return block

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        source = da.from_array(HOLED, 300)
        assert_same(bf.denoise(source.persist()), bf.denoise(HOLED))
        assert_same(bf.denoise(source.map_blocks(read, meta=source._meta)), bf.denoise(HOLED))
    assert (tmp_path / "ended").exists()


def test_query_planning_is_refused_by_name():
    code = "import besovfit, dask.array; besovfit.denoise(dask.array.ones(99))"
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert re.search(rb"TypeError: .*array.query-planning", done.stderr)


def test_a_masked_sigma_is_masked_in_chunks_too():
    sigma = da.from_array(np.ma.masked_greater(1 + np.abs(IMAGE), 13), 300)
    with pytest.raises(ValueError, match="sigma is NaN or masked"):
        bf.denoise(da.from_array(IMAGE, 300), sigma).compute()


def test_one_item_is_computed_without_the_others():
    read = set()

    def note(block, block_id):
        read.add(block_id[0])
        return block

    source = da.from_array(np.stack([IMAGE] * 3), (1, -1, -1))
    lazy = bf.denoise(source.map_blocks(note, meta=source._meta), axes=(1, 2))
    lazy[0].compute(scheduler="synchronous")
    assert read == {0}


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("axes", [(0, 1), 1])
def test_chunks_without_samples(dtype, axes):
    y = (9 * scene((900, 400))).astype(dtype)
    rows = np.arange(900) // 300 != 1
    lazy = da.from_array(y, (300, 400))[da.from_array(rows, 300)].compute_chunk_sizes()
    assert 0 in lazy.chunks[0]
    np.testing.assert_allclose(
        bf.denoise(lazy, axes=axes), bf.denoise(y[rows], axes=axes), atol=1e-4
    )
    np.testing.assert_allclose(bf.fit(lazy).grid(), bf.fit(y[rows]).grid(), atol=1e-4)
