"""The names of a table's columns, and what a derivative is taken against."""

from pathlib import Path

import netCDF4
import numpy as np
import pandas
import pytest
import xarray
from commands import BOTH_WAYS, refused, run

import besovfit as bf

ROW = np.arange(120)
NOISE = np.random.default_rng(0).standard_normal((2, 120))
ENERGY = np.cumsum(np.where(ROW < 40, 10, 0.5))

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def through(columns, words):
    pandas.DataFrame(columns).to_csv("in.csv", index=False)
    summary = run(f"denoise in.csv out.csv --force {words}")
    return pandas.read_csv("out.csv"), summary


@pytest.mark.parametrize("time", ["TIME", "POSITION_T", "elapsed_seconds", "acq_time", "Zeit (s)"])
def test_a_track_is_differentiated_against_time(time):
    t = ROW / 20
    track = {"FRAME": ROW, time: t, "x": 3 * t + 0.002 * NOISE[0], "y": -t, "T": 300 - 2 * t}
    found, summary = through(track, "--derivative")
    np.testing.assert_allclose(found[["x", "y", "T"]], [[3, -1, -2]] * 120, rtol=0.01)
    np.testing.assert_array_equal(found[["FRAME", time]].T, [ROW, t])
    assert f"derivative 1 in {time}" in summary
    assert "passed through FRAME (coordinates)" in summary


def test_a_track_without_times_is_differentiated_against_its_frames():
    found, _ = through({"x": 0.3 * ROW + 0.001 * NOISE[0], "frame": ROW}, "--derivative")
    np.testing.assert_allclose(found.x, 0.3, rtol=0.01)


@pytest.mark.parametrize(
    ("x", "columns"),
    [
        ("2theta", {"2theta": 10 + ROW / 50, "time": 2 * ROW}),
        ("sample", {"sample": ROW, "distance": 2 * ROW + 0.2 * NOISE[1]}),
        ("frame_id", {"frame_id": ROW, "x": 2 * ROW + 0.2 * NOISE[1]}),
        ("freq", {"point": ROW, "freq": np.geomspace(1, 20, 120)}),
    ],
)
def test_the_choice_of_x(x, columns):
    assert f"along {x}," in through({**columns, "y": NOISE[0]}, "")[1]


def test_a_derivative_names_x_only_if_it_used_it():
    found, summary = through({"energy": ENERGY, "mu": 2.5 * ROW}, "--even --derivative")
    np.testing.assert_allclose(found.mu, 2.5)
    assert "derivative 1 in row" in summary
    found, summary = through({"energy": ROW / 2, "mu": 2.5 * ROW}, "--derivative --spacing 5")
    np.testing.assert_allclose(found.mu, 0.5)
    assert "derivative 1 in row" in summary
    x = np.geomspace(1, 20, 120)
    found, summary = through({"energy": x, "mu": 3 * x}, "--even --derivative")
    np.testing.assert_allclose(found.mu, 3, rtol=1e-3)
    assert "derivative 1 in energy" in summary


def test_a_field_on_uneven_coordinates_gets_no_derivative_in_false_units():
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 120)
        file.createVariable("x", "f8", "x")[:] = ENERGY
        file.createVariable("mu", "f8", "x")[:] = 2 * ENERGY
    assert "wrong size" in refused("denoise in.nc out.nc --even --derivative")


@BOTH_WAYS
def test_a_field_follows_any_coordinates(how):
    generator = np.random.default_rng(0)
    places = {"time": np.cumsum(generator.integers(0, 3, 9)), "y": np.sort(generator.random(20))}
    places["x"] = generator.random(30)
    y = xarray.DataArray(generator.standard_normal((9, 20, 30)), places, name="heat")
    y = y + y.time + 9 * y.x * y.y
    y.to_netcdf("in.nc")
    assert "time repeated, y uneven, x uneven and unsorted" in run(f"denoise in.nc a.nc {how}")
    xarray.testing.assert_allclose(xarray.load_dataarray("a.nc"), bf.denoise(y), atol=1e-3)
    run(f"denoise in.nc b.nc --derivative 0,1 {how}")
    wanted = bf.derivative(y, (0, 1), axes=("y", "x"))
    xarray.testing.assert_allclose(xarray.load_dataarray("b.nc"), wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("in.xye", ""),
        ("in.dat", "# Thin gold film\n#----\n# Q R dR\n"),
        ("in.dat", "# Q (1/A) R (a.u.) dR (a.u.)\n#------\n"),
        ("in.dat", "% columns: Q, R, dR\n"),
        ("in.dat", "#L two theta  counts  counts error\n"),
        ("in.dat", "# Column.1: energy eV\n# Column.2: mu\n# Column.3: mu error\n# Sample: Cu\n"),
        ("in.dat", "'two theta' 'net counts' 'std dev'\n"),
    ],
)
def test_error_bars_are_found_by_the_header_or_the_ending(name, header):
    table = np.stack([ROW / 2, NOISE[0], 1 + 0.1 * NOISE[1]], axis=1)
    np.savetxt(name, table, header=header.strip(), comments="")
    assert "(error bars)" in run(f"denoise {name} out.dat")
    found = np.loadtxt("out.dat", skiprows=header.count("\n"))
    np.testing.assert_array_equal(found[:, ::2], table[:, ::2])
    np.testing.assert_allclose(found[:, 1], bf.denoise(NOISE[0]), atol=1e-6)


@pytest.mark.parametrize(("header", "bars"), [("", 1), ("", 20), ("Q R dR dQ", 20)])
def test_error_bars_and_a_resolution_beside_a_curve(header, bars):
    """Without a header, a third column is error bars if it matches the scatter of the second."""
    q = np.geomspace(0.01, 0.3, 120)
    spread = 0.1 * np.exp(-10 * q)
    noisy = 1 + 0.02 * NOISE[1]
    table = np.c_[q, np.exp(-10 * q) + spread * NOISE[0], bars * spread * noisy, q * noisy / 20]
    np.savetxt("in.dat", table, header=header)
    run("denoise in.dat out.dat")
    is_kept = (np.loadtxt("out.dat") == table).all(0)
    assert is_kept.tolist() == [True, False, *[bool(header) or bars == 1] * 2]


def test_a_report_draws_rows_in_the_order_of_x(monkeypatch):
    drawn = []
    monkeypatch.setattr("besovfit.cli.report.draw", lambda *given: drawn.extend(given[-1]))
    x = np.random.default_rng(0).permutation(ENERGY)
    found, _ = through({"energy": x, "mu": x / 50 + NOISE[0]}, "--report check.png")
    np.testing.assert_array_equal(drawn[0].x, ENERGY)
    np.testing.assert_allclose(drawn[0].after, found.mu[np.argsort(x)], atol=1e-6)


@pytest.mark.parametrize("separator", [",", " "])
def test_fortran_numbers_under_a_header_in_single_quotes(separator):
    rows = "".join(f"{1000.0 + i:.4E},{y:.12E}\n" for i, y in enumerate(NOISE[0]))
    Path("in.dat").write_text(("'x','heat'\n" + rows.replace("E", "D")).replace(",", separator))
    run("denoise in.dat out.dat --columns heat")
    found = pandas.read_csv("out.dat", sep=separator, quotechar="'")
    assert found.x[0] == "1.0000D+03"
    np.testing.assert_allclose(found.heat, bf.denoise(NOISE[0]), atol=1e-6)


def test_a_fill_at_the_end_of_a_short_row_lands_in_its_own_column():
    lines = [f"{i} {i % 2} {2.5 * i}\n" if i != 50 else "50\n" for i in ROW]
    Path("in.dat").write_text("".join(lines))
    run("denoise in.dat out.dat --fill")
    np.testing.assert_allclose(np.loadtxt("out.dat")[50], [50, np.nan, 125])


def test_small_changes_on_a_large_offset_keep_their_digits():
    y = 1e9 + 1e-3 * (np.sin(ROW / 9) + 0.1 * NOISE[0])
    found, _ = through({"t": ROW, "frequency": y}, "")
    np.testing.assert_allclose(found.frequency, bf.denoise(y), rtol=0, atol=1e-6)
