"""Tables give the same numbers however they were saved, and the rest of the file is kept."""

import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
from commands import noisy, refused, run

import besovfit as bf

X = 10 + np.arange(80) / 4
Y = np.round(noisy((80, 2), float) * [1, -20], 2)
CLEAN = "x,a,b\n" + "".join(f"{x},{a},{b}\n" for x, (a, b) in zip(X, Y, strict=True))
WANTED = bf.denoise(Y, axes=0)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def denoised(text, words="", encoding="utf-8"):
    Path("in.csv").write_bytes(text.encode(encoding))
    run(f"denoise in.csv out.csv --force {words}")
    return Path("out.csv").read_bytes().decode(encoding)


def refusal(text, words=""):
    Path("in.csv").write_text(text)
    return refused(f"denoise in.csv out.csv {words}")


def frame(text, words=""):
    denoised(text, words)
    return pandas.read_csv("out.csv")


def swap(text, old, new):
    return text.translate(str.maketrans(old, new))


def at_line(text, number, new):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[: number - 1], new, *lines[number - 1 :]])


def test_numeric_columns_are_denoised_and_x_is_not():
    found = frame(CLEAN)
    np.testing.assert_array_equal(found.x, X)
    np.testing.assert_allclose(found[["a", "b"]], WANTED, rtol=1e-6)


SAVED = {
    "tabs": lambda t: swap(t, ",", "\t"),
    "bars": lambda t: swap(t, ",", "|"),
    "blanks": lambda t: t.replace(",", "   ").replace("\n", "\n  "),
    "decimal commas": lambda t: swap(t, ",.", ";,"),
    "decimal commas and blanks": lambda t: swap(t, ",.", " ,"),
    "windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old mac": lambda t: swap(t, "\n", "\r"),
    "no header, no last line end": lambda t: "\ufeff" + t[6:-1],
    "pandas' default header": lambda t: "0,1,2" + t[5:],
    "title": lambda t: 'Run 7, on a 5" wafer\nPoints,80\n80\n\n' + t,
    "units": lambda t: at_line(t, 2, "s,µm,°C\n"),
    "footer": lambda t: t + "Total,8000,-160000\n,,\n\nExported by 3 people\n",
    "empty rows": lambda t: at_line(at_line(t, 9, ",,\n"), 30, "\n  \n# paused, 5 s\n"),
    "every other row empty": lambda t: t.replace("\n", "\r\r\n"),
    "trailing separator": lambda t: t.replace("\n", ",\n"),
    "text": lambda t: t.replace("\n", ',"a, ""b""\n 3"\n'),
    "reversed": lambda t: re.sub(r"(.*),(.*),(.*)", r"\3,\2,\1", t),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_result_is_the_clean_files_saved_the_same_way(name):
    assert denoised(SAVED[name](CLEAN)) == SAVED[name](denoised(CLEAN))


def test_quotes_thousands_and_encodings():
    rows = [f'"{x}","{a}","{b:,.2f}"\n' for x, (a, b) in zip(X, Y, strict=True)]
    np.testing.assert_allclose(frame("x,a,b\n" + "".join(rows))[["a", "b"]], WANTED, rtol=1e-6)
    wanted = "°C\n" + denoised(CLEAN)
    assert denoised("°C\n" + CLEAN, encoding="cp1252") == wanted
    assert denoised("°C\n" + CLEAN, "--encoding utf-16", "utf-16") == wanted
    assert "--encoding utf-16" in refused("denoise in.csv other.csv")


@pytest.mark.parametrize("spelling", [r"(\1)", r"\1-"])
def test_negative_numbers_as_accountants_write_them(spelling):
    assert denoised(re.sub(r"-([\d.]+)", spelling, CLEAN)) == denoised(CLEAN)


def test_one_column_with_decimal_commas():
    column = "".join(f"{a}\n" for a in Y[:, 0])
    assert denoised(swap("a\n" + column, ".", ",")) == swap(denoised("a\n" + column), ".", ",")
    assert "--decimal" in refusal("5,1\n5,3\n4,9\n5,2\n", "--force")
    assert denoised("1,10\n2,12\n3,14\n", "--sigma 0") == "1,10\n2,12\n3,14\n"


def test_gaps_stay_as_they_are_spelled_unless_filled():
    lines = CLEAN.splitlines(keepends=True)
    gaps = {20: "", 30: "n/a", 40: "#DIV/0!"}
    for line, mark in gaps.items():
        lines[line] = f"{X[line - 1]},{mark},{Y[line - 1, 1]}\n"
    found = denoised("".join(lines)).splitlines()
    assert {line: found[line].split(",")[1] for line in gaps} == gaps
    y = Y[:, 0].copy()
    y[[19, 29, 39]] = np.nan
    filled = frame("".join(lines), "--fill").a
    np.testing.assert_allclose(filled, bf.denoise(y, fill=True), rtol=1e-6)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y%m%d", "%Y-%m-%d,%H:%M"],
)
def test_dates_with_missing_rows(spelling):
    days = pandas.date_range("2024-01-20", periods=90).delete(slice(30, 40))
    header = "date,time,v\n" if "," in spelling else "date,v\n"
    text = header + "".join(f"{d:{spelling}},{v}\n" for d, v in zip(days, Y[:, 0], strict=True))
    series = pandas.Series(Y[:, 0], days)
    np.testing.assert_allclose(frame(text).v, bf.denoise(series), rtol=1e-6)
    np.testing.assert_allclose(frame(text, "--derivative").v, bf.derivative(series), rtol=1e-5)


def test_ambiguous_dates_are_not_guessed():
    text = "date,v\n" + "".join(f"01/{n:02}/2024,{n}.5\n" for n in range(1, 12))
    assert "day or the month first" in refusal(text)
    found = frame(text, "--date-format %m/%d/%Y --derivative")
    np.testing.assert_allclose(found.v, 1 / 86400, rtol=1e-6)


def test_derivative_is_with_respect_to_an_uneven_x():
    x = np.geomspace(20, 1, 300)
    found = frame("x,y\n" + "".join(f"{a},{a**2}\n" for a in x), "--derivative")
    np.testing.assert_allclose(found.y, 2 * x, rtol=1e-3)


def test_irregular_x_is_followed_and_named_unless_it_is_to_be_even():
    x = np.random.default_rng(0).random(80)
    x[0] = x[1]
    y = np.sin(6 * x) + Y[:, 0] % 1 / 10
    text = "t,a\n" + "".join(f"{t},{a}\n" for t, a in zip(x, y, strict=True))
    np.testing.assert_allclose(frame(text, "--derivative").a, bf.derivative(y, 1, x), rtol=1e-6)
    np.testing.assert_allclose(frame(text, "--even").a, bf.denoise(y), rtol=1e-6)
    assert "t uneven and repeated and unsorted" in run("denoise in.csv new.csv")
    (noise,) = json.loads(run("noise in.csv --json"))["arrays"]
    assert noise["sigma"] == pytest.approx([bf.estimate_noise(y, spacing=x).sigma])


def test_times_of_day_in_any_order_pass_no_midnight():
    hours = np.random.default_rng(0).permutation(24)
    text = "time,a\n" + "".join(f"{hour}:00,{hour * 1800.5}\n" for hour in hours)
    np.testing.assert_allclose(frame(text, "--derivative").a, 1800.5 / 3600, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "output"), [("in.xdi", "out.xdi"), ("in", "out"), ("in.001", "o.chi")]
)
def test_a_text_table_may_have_any_ending(name, output):
    Path(name).write_text(CLEAN)
    run(f"denoise {name} {output}")
    assert Path(output).read_text() == denoised(CLEAN)
    assert "a table is written as text" in refused(f"denoise {name} out.xlsx")
    Path(name).write_bytes(Y.tobytes())
    assert "it is not a text table" in refused(f"denoise {name} new.csv")


def test_a_row_counter_passes_through():
    table = pandas.DataFrame({"t": X, "a": Y[:, 0]})
    found = frame(table.to_csv(), "--derivative")
    np.testing.assert_array_equal(found.iloc[:, 0], np.arange(80))
    np.testing.assert_allclose(found.a, bf.derivative(Y[:, 0], 1, X), rtol=1e-5)


def test_choosing_columns():
    found = frame(CLEAN, "--columns B")
    np.testing.assert_array_equal(found.a, Y[:, 0])
    np.testing.assert_allclose(found.b, WANTED[:, 1], rtol=1e-6)
    (noise,) = json.loads(run("noise in.csv --x none --json"))["arrays"]
    assert noise["axes"] == ["row"]
    assert noise["sigma"][-2:] == pytest.approx(bf.estimate_noise(Y, axes=0).sigma)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,a\n1,\n2,\n3,\n", "no column of numbers besides x"),
        ("x,a,b\n", "no rows of numbers"),
        (at_line(CLEAN, 2, "9.75,about 3,4\n"), "line 2 has 'about 3'"),
        (at_line(CLEAN, 2, "about 9.75,3,4\n"), "line 2 has 'about 9.75'"),
        (at_line(CLEAN, 40, "sensor changed\n"), "line 40"),
        (at_line(CLEAN, 2, "9.75,inf,4\n"), "line 2 is infinite"),
        (at_line(CLEAN, 2, "9.75,1,003.5,4\n"), "line 2 has 4 cells"),
        (CLEAN + "\n" + CLEAN, "line 83"),
        (CLEAN + "30.0,10", "cut short"),
        ("x\ty\n1\t1,234\n2\t987\n3\t1,100\n", "--decimal"),
    ],
)
def test_unclear_tables_name_the_cause(text, cause):
    assert cause in refusal(text)
    assert not Path("out.csv").exists()
