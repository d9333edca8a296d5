"""What `--report` chooses and draws."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from commands import BOTH_WAYS, noisy, run, scene
from matplotlib.figure import Figure
from microscope import acquire, name_of

import besovfit as bf
from besovfit.cli import report, views


@pytest.fixture(autouse=True)
def shown(in_tmp_path, monkeypatch):
    """Drawing takes most of the time, so the views are kept in its place."""
    kept = []
    monkeypatch.setattr(report, "draw", lambda path, title, views: kept.extend(views))
    return kept


@BOTH_WAYS
def test_each_channel_shows_the_frame_from_which_most_was_removed(shown, normal, how):
    levels = np.ones((7, 2, 1, 1))
    levels[1, 0], levels[5, 1] = 4, 9
    y = (scene((40, 50)) + levels * normal(7, 2, 40, 50)).astype(np.float32)
    tifffile.imwrite("in.tif", y, imagej=True, metadata={"axes": "TCYX"})
    said = run(f"denoise in.tif out.tif --axes y,x --report r.png {how}")
    assert "most was removed from t 5, c 1" in said
    assert [(view.title, view.is_most) for view in shown] == [
        ("t 5, c 1", True),
        ("t 1, c 0", False),
    ]
    np.testing.assert_array_equal(shown[0].before, y[5, 1])
    np.testing.assert_array_equal(shown[0].after, tifffile.imread("out.tif")[5, 1])
    assert shown[0].sigma.mean() == pytest.approx(9, rel=0.15)


def test_columns_are_compared_whatever_their_units(shown, normal):
    frame = pd.DataFrame({name: 1000 * (scene((300,)) + normal(300)) for name in "abcdefg"})
    frame.assign(h=scene((300,)) + 8 * normal(300)).to_csv("in.csv", index=False)
    assert "most was removed from h" in run("denoise in.csv out.csv --report r.png")
    assert len(shown) == views.MOST_ROWS


@pytest.mark.parametrize("words", ["--sigma 0", "--derivative"])
def test_without_a_difference_the_middle_item_is_shown(shown, words):
    np.save("in.npy", noisy((9, 100)))
    assert "most was" not in run(f"denoise in.npy out.npy --axes 1 --report r.png {words}")
    assert [view.title for view in shown] == ["axis 0 at 4"]


@BOTH_WAYS
@pytest.mark.parametrize("option", ["--noise n.json", "--sigma s.npy"])
def test_the_map_is_the_noises_own_within_the_crop(shown, monkeypatch, option, how):
    monkeypatch.setattr(views, "MOST_SIDE", 20)
    np.save("in.npy", y := noisy((5, 30, 40)))
    noise = bf.Noise(2, gain=0.2, field=np.arange(1.0, 13).reshape(2, 2, 3))
    Path("n.json").write_text(json.dumps(noise.to_dict()))
    np.save("s.npy", noise.map(y))
    run(f"denoise in.npy out.npy --report r.png {option} {how}")
    wanted = noise.map(np.load("out.npy")) if "--noise" in option else np.load("s.npy")
    np.testing.assert_allclose(shown[0].sigma, wanted[2, 5:25, 10:30])


def test_every_streamed_position_is_read_back(shown, normal):
    levels = np.reshape([1, 1, 9], (3, 1, 1, 1, 1, 1))
    y = (scene((20, 24)) + levels * normal(3, 2, 1, 1, 20, 24)).astype(np.uint16)
    acquire(y, one_file=True)
    for how in "", "--chunks 24":
        assert "removed from r 2" in run(f"denoise {name_of(0)} o.tif -f --report r.png {how}")
    np.testing.assert_allclose(shown[1].after, shown[0].after, atol=0.01)


@pytest.mark.parametrize("name", ["out.tif", "out.nc", "out.zarr"])
def test_another_format_is_read_back(shown, name):
    np.save("in.npy", noisy((1, 3, 1, 30, 40)))
    for how in "out.npy", f"{name} --chunks 24":
        run(f"denoise in.npy {how} --axes 3,4 --report r.png")
    np.testing.assert_allclose(shown[1].after, shown[0].after, atol=0.01)


@BOTH_WAYS
def test_a_long_time_lapse_shows_a_frame(shown, normal, how):
    y = (scene((20, 24)) + normal(60, 20, 24)).astype(np.float32)
    y[41] += 2 * normal(20, 24)
    tifffile.imwrite("in.tif", y, imagej=True, metadata={"axes": "TYX"})
    said = run(f"denoise in.tif out.tif --sigma 3 --report r.png {how}")
    assert "smoothed along t, y, x" in said
    assert "most was removed from t 41" in said
    np.testing.assert_array_equal(shown[0].before, y[41])


@pytest.mark.parametrize("step", [2, -2])
def test_a_map_has_its_coordinates_and_north_at_the_top(shown, step):
    latitudes, longitudes = step * np.arange(-15.0, 15), 100 + 0.5 * np.arange(40)
    field = xr.DataArray(noisy((30, 40)), {"lat": latitudes, "lon": longitudes}, name="heat")
    field.to_netcdf("in.nc")
    run("denoise in.nc out.nc --report check.png")
    figure = Figure()
    report._draw_row(figure.subfigures(), *shown)
    ax = figure.axes[0]
    assert latitudes[int(np.clip(ax.get_ylim()[1], 0, 29))] == latitudes.max()
    assert (ax.get_ylabel(), ax.xaxis.get_major_formatter()(10)) == ("lat", "105")
