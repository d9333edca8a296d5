"""Files and DataFrames agree on which columns are measurements, and on what a long table is."""

import itertools

import integer_columns
import numpy as np
import pandas as pd
import pytest
from commands import refused, run

import besovfit as bf
from besovfit._data.labels import codes

ROW = np.arange(300)
NOISE = 0.1 * np.random.default_rng(0).standard_normal(300)
WAVE = np.sin(ROW / 30) + NOISE
PICK = np.random.default_rng(1).integers(0, 3, 300)
KINDS = integer_columns.MEASURED | integer_columns.CODED

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def through_file(frame, words=""):
    frame.to_csv("in.csv", index=False)
    summary = run(f"denoise in.csv out.csv --force {words}")
    return pd.read_csv("out.csv"), summary


@pytest.mark.parametrize("kind", KINDS)
def test_codes_are_told_from_integer_measurements(kind):
    for seed, rows, gaps in [(s, n, p) for s in range(8) for n in (300, 2000) for p in (0, 0.1)]:
        g = np.random.default_rng(seed)
        values = np.rint(1.0 * KINDS[kind](g, np.arange(rows)))
        values[g.random(rows) < gaps] = np.nan
        assert bool(codes.reason(values)) == (kind in integer_columns.CODED), (seed, rows, gaps)


def test_a_long_column_is_not_taken_for_constant_by_its_middle():
    values = np.zeros(50_000)
    values[:2000] = np.random.default_rng(0).poisson(30, 2000)
    assert codes.reason(values) is None


def test_what_is_no_measurement_passes_through_and_is_named():
    kept = {
        "frame": ROW + 7,
        "wave_err": np.round(0.1 + NOISE**2, 4),
        "valve": PICK % 2,
        "where": np.array([101, 205, 999], "i2")[PICK],
        "channel": np.where(ROW == 9, np.nan, ROW % 4),
        "qc": ROW**2 % 97,
    }
    counts = np.random.default_rng(0).poisson(6, 300)
    frame = pd.DataFrame({"time": ROW / 4, "wave": WAVE, "counts": counts, **kept})
    with pytest.warns(UserWarning, match="passed through time") as caught:
        in_python = bf.denoise(frame)
    for found, said in (in_python, str(caught[0].message)), through_file(frame):
        np.testing.assert_allclose(found.wave, bf.denoise(WAVE), atol=1e-6)
        np.testing.assert_allclose(found.counts, bf.denoise(counts), atol=1e-6)
        for name in kept:
            np.testing.assert_array_equal(found[name], frame[name])
            assert name in said.partition("passed through")[2]
    pd.testing.assert_frame_equal(in_python[["time", *kept]], frame[["time", *kept]])


def test_sparse_counts_are_denoised_on_request():
    sparse = np.random.default_rng(0).poisson(0.2, 300)
    frame, wanted = pd.DataFrame({"wave": WAVE, "n": sparse}), bf.denoise(sparse, 0.5)
    np.testing.assert_allclose(bf.denoise(frame.n, 0.5), wanted)
    np.testing.assert_allclose(bf.denoise(frame[["n"]], 0.5).n, wanted)
    for sigma in {"n": 0.5}, pd.Series({"n": 0.5, "wave": 0.1}), [0.1, 0.5]:
        np.testing.assert_allclose(bf.denoise(frame, sigma).n, wanted, atol=1e-6)
    for words in "--columns n --sigma 0.5", "--sigma 0.1,0.5":
        np.testing.assert_allclose(through_file(frame, words)[0].n, wanted, atol=1e-6)
    np.testing.assert_allclose(through_file(frame[["n"]], "--sigma 0.5")[0].n, wanted, atol=1e-6)
    said = refused("denoise in.csv new.csv")
    assert "so all would pass through, " in said
    assert "n (codes): name those that do with --columns" in said

    np.testing.assert_array_equal(through_file(frame, "--sigma 0.5")[0].n, sparse)
    with pytest.warns(UserWarning, match=r"n \(codes\)"):
        np.testing.assert_array_equal(bf.denoise(frame, 0.5).n, sparse)


ARRANGED = {"blocks": ROW // 100, "in turn": ROW % 3, "shuffled": PICK}
LABELS = {"station": [101, 205, 999], "firm": ["Acme", "Bolt", "Cog"], "k": ["p", "q", "r"]}


STAGES = pytest.mark.xfail(
    reason="blocks of nameless labels under one running clock look like the stages of one run",
    raises=AssertionError,
    strict=True,
)
LONG = [
    pytest.param(*case, marks=STAGES if case == ("k", "blocks", "running on") else ())
    for case in itertools.product(LABELS, ARRANGED, ["own", "running on", "absent"])
]


@pytest.mark.parametrize(("name", "arranged", "x"), LONG)
def test_a_long_table_is_refused_by_the_column_that_groups_it(name, arranged, x):
    group = ARRANGED[arranged]
    frame = pd.DataFrame({name: np.array(LABELS[name])[group], "v": 3 * group + NOISE})
    if x != "absent":
        frame["time"] = frame.groupby(name).cumcount() if x == "own" else ROW
    frame.to_csv("in.csv", index=False)
    said = f"3 series, one for each '{name}'"
    assert said in refused("denoise in.csv out.csv")
    assert said in refused("denoise in.csv out.csv --even")
    indexed = frame.set_index([c for c in frame if c != "v"]) if x != "absent" else frame
    for y in frame, indexed, indexed.v if x != "absent" else frame:
        with pytest.raises(ValueError, match=said):
            bf.denoise(y)


def test_a_short_panel_is_refused_though_its_levels_agree():
    frame = pd.DataFrame({"gvkey": 1000 + ROW // 5 * 7, "year": 2000 + ROW % 5, "sales": NOISE})
    with pytest.raises(ValueError, match="60 series, one for each 'gvkey'"):
        bf.denoise(frame)
    frame.to_csv("in.csv", index=False)
    assert "60 series, one for each 'gvkey'" in refused("denoise in.csv out.csv")
    np.testing.assert_allclose(
        through_file(frame, "--even --x none")[0].sales, bf.denoise(NOISE), atol=1e-6
    )


STEP = WAVE + 5 * (ROW >= 150)


@pytest.mark.parametrize(
    ("name", "labels", "y"),
    [
        ("status", np.where(ROW < 150, "idle", "running"), STEP),
        ("pump", np.where(ROW < 150, "off", "on"), STEP),
        ("info", np.where(ROW == 150, "door opened", None), STEP),
        ("side", np.where(NOISE > 0, "above", "below"), NOISE),
        ("batch", np.array(["p", "q", "r"])[ROW // 100], WAVE),
        ("when", np.array(["Mon", "Tue", "Wed"])[ROW % 3], ROW % 3 + NOISE),
    ],
)
def test_remarks_and_states_are_no_groups(name, labels, y):
    frame = pd.DataFrame({name: labels, "v": y})
    for found in bf.denoise(frame), through_file(frame)[0]:
        np.testing.assert_allclose(found.v, bf.denoise(y), atol=1e-6)


@pytest.mark.parametrize(
    ("key", "columns"),
    [
        ("station", {"station": ROW // 100, "year": ROW % 100 // 12, "month": ROW % 100 % 12}),
        ("state", {"state": [f"s{k}" for k in ROW % 150], "year": 1985 + ROW // 150 * 10}),
        ("lat", {"t": ROW % 100, "lat": 50.1 + ROW // 100}),
        ("lat", {"t": ROW // 3, "lat": 50.1 + ROW % 3}),
        ("chick", {"t": ROW % 10, "chick": ROW // 10, "diet": 1 + ROW // 100}),
        ("dosed", {"t": ROW % 50, "dosed": ROW // 150, "repeat": ROW // 50 % 3}),
        ("gvkey", {"gvkey": 1000 + ROW // 5 * 7, "fyear": 2000 + ROW % 5}),
        ("Subject", {"Subject": ROW // 10, "visit": ROW % 10}),
    ],
)
def test_the_refusal_names_the_column_that_tells_the_series_apart(key, columns):
    frame = pd.DataFrame(columns)
    frame["v"] = 3 * frame[key].factorize()[0] * (key != "station") + NOISE
    with pytest.raises(ValueError, match=f"one for each '{key}'"):
        bf.denoise(frame)
    frame.to_csv("in.csv", index=False)
    assert f"one for each '{key}'" in refused("denoise in.csv out.csv")


@pytest.mark.filterwarnings("ignore:besovfit passed through")
@pytest.mark.parametrize(
    ("columns", "y"),
    [
        ({"valve": ROW // 100}, 5 * (ROW // 100) + NOISE),
        ({"heater": np.where(ROW < 150, "idle", "heating")}, STEP),
        ({"wday": ROW % 7}, 5 * (ROW % 7 > 4) + NOISE),
        ({"hour": ROW % 24, "open": ROW // 24 % 7 // 5}, WAVE),
        ({"hour": ROW % 24, "sunrise": 6 + ROW // 24 / 32}, WAVE),
    ],
)
def test_stages_and_days_of_one_run_are_no_groups(columns, y):
    frame = pd.DataFrame({"time": ROW, **columns, "v": y})
    for found in bf.denoise(frame), through_file(frame)[0]:
        np.testing.assert_allclose(found.v, bf.denoise(y), atol=1e-6)
