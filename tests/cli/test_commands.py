"""The commands, their options and their care for files, on .npy."""

import importlib.util
import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from commands import noisy, refused, run, scene

import besovfit as bf
from besovfit._denoise.rules import EFFORTS
from besovfit._io.formats import npy
from besovfit.cli import main


@pytest.fixture(autouse=True)
def y(in_tmp_path):
    np.save("in.npy", noisy((60, 70)))
    return np.load("in.npy")


def names():
    return sorted(path.name for path in Path().iterdir())


def test_denoise_is_the_librarys_and_says_what_it_did(y):
    summary = run("denoise in.npy out.npy")
    np.testing.assert_allclose(np.load("out.npy"), bf.denoise(y), atol=1e-3)
    assert np.std(np.load("out.npy") - scene(y.shape)) < 1.5
    assert summary.count("\n") == 1
    assert "smoothed along axes 0, 1" in summary
    assert f"sigma {bf.estimate_noise(y).sigma:.3g}" in summary
    assert names() == ["in.npy", "out.npy"]


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("--effort fast --order 2", lambda y: bf.denoise(y, 4, effort="fast", order=2)),
        ("--axes 1 --threads 1", lambda y: bf.denoise(y, 4, axes=1)),
        ("--clip 90 none", lambda y: bf.denoise(y, 4, clip=(90, None))),
        ("--derivative 0,1 --spacing 2,0.5", lambda y: bf.derivative(y, (0, 1), (2, 0.5), 4)),
    ],
)
def test_options_have_the_librarys_meaning(y, words, call):
    assert run(f"denoise in.npy out.npy -q --sigma 4 {words}") == ""
    np.testing.assert_allclose(np.load("out.npy"), call(y), atol=1e-4)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("u1", "f4"), (">i2", "f4"), ("f2", "f4"), ("i4", "f8"), ("f8", "f8"), ("c8", "c8")],
)
def test_output_is_floating_point_in_the_same_units(y, given, wanted):
    stored = np.asfortranarray(y.astype(given))
    np.save("in.npy", stored)
    run("denoise in.npy out.npy --sigma 5")
    assert np.load("out.npy").dtype == wanted
    np.testing.assert_allclose(np.load("out.npy"), bf.denoise(stored, 5), atol=0.01)


def test_integers_are_rounded_and_saturated():
    np.save("in.npy", np.linspace(-50.2, 400.2, 200))
    assert "uint8, rounded and saturated" in run("denoise in.npy out.npy --sigma 0 --dtype uint8")
    np.testing.assert_array_equal(np.load("out.npy"), np.rint(np.load("in.npy")).clip(0, 255))


@pytest.mark.parametrize(
    "words",
    ["--derivative in.npy out.npy", "in.npy --deriv out.npy", "--nu 1 in.npy out.npy"],
)
def test_a_file_after_derivative_is_not_its_order(words):
    np.save("in.npy", 3 * np.arange(50.0))
    run(f"denoise {words}")
    np.testing.assert_allclose(np.load("out.npy"), 3)


def test_a_word_after_derivative_gets_what_to_pass(capsys):
    with pytest.raises(SystemExit):
        main(["denoise", "in.npy", "out.npy", "--derivative", "time"])
    assert "an order such as 2" in capsys.readouterr().err


def test_gaps_stay_unless_filled(y):
    y[10:13, 20] = np.nan
    np.save("in.npy", y)
    run("denoise in.npy kept.npy")
    run("denoise in.npy filled.npy --fill")
    np.testing.assert_array_equal(np.isnan(np.load("kept.npy")), np.isnan(y))
    np.testing.assert_allclose(np.load("filled.npy")[10:13, 20], scene(y.shape)[10:13, 20], atol=4)


def test_colours_or_columns_must_be_stated():
    np.save("in.npy", noisy((40, 40, 3)))
    assert "--channel-axis -1" in refused("denoise in.npy out.npy")
    run("denoise in.npy out.npy --channel-axis -1 --sigma 4,5,6")
    wanted = bf.denoise(np.load("in.npy"), [4, 5, 6], channel_axis=-1)
    np.testing.assert_allclose(np.load("out.npy"), wanted, atol=1e-3)


def test_files_are_replaced_only_with_force(y):
    Path("out.npy").write_text("mine")
    assert "--force" in refused("denoise in.npy out.npy")
    Path("link.npy").symlink_to("in.npy")
    for words in "in.npy", "link.npy", ".":
        assert "is the input" in refused(f"denoise in.npy {words}")
    assert Path("out.npy").read_text() == "mine"
    np.testing.assert_array_equal(np.load("in.npy"), y)
    run("denoise in.npy in.npy --force")
    np.testing.assert_allclose(np.load("in.npy"), bf.denoise(y), atol=1e-3)


@pytest.mark.parametrize("fault", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(monkeypatch, fault):
    def write(path, *_):
        path.write_text("half")
        raise fault

    monkeypatch.setattr(npy, "write", write)
    Path("out.npy").write_text("old")
    refused("denoise in.npy out.npy --force")
    assert Path("out.npy").read_text() == "old"
    assert names() == ["in.npy", "out.npy"]


def test_several_inputs_go_to_a_folder_and_a_bad_one_stops_no_other(y):
    Path("bad.npy").write_text("nothing")
    Path("sub").mkdir()
    for name in "b.npy", "sub/in.npy":
        np.save(name, y)
    assert "bad.npy" in refused("denoise in.npy bad.npy b.npy out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["b.npy", "in.npy"]
    assert "both" in refused("denoise in.npy sub/in.npy other")
    assert "folder" in refused("denoise in.npy bad.npy b.npy --force")
    np.testing.assert_array_equal(np.load("b.npy"), y)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("none.npy out.npy", "no such file"),
        ("in.npy out.jpg", ".tif"),
        ("in.npy out.png", "uint8"),
        ("in.npy out.csv", "table"),
        ("in.npy nowhere/out.npy", "no folder"),
        ("in.npy out.npy --axes z", "the axes are 0, 1"),
        ("in.npy out.npy --sigma 1,2", "not a width"),
        ("in.npy out.npy --sigma -1", "negative"),
        ("in.npy out.npy --derivative", "as in --derivative 0,1"),
        ("in.npy out.npy --report in.npy --force", "would replace"),
    ],
)
def test_mistakes_name_their_cause(words, cause):
    assert cause in refused(f"denoise {words}")
    assert names() == ["in.npy"]


def test_a_second_input_in_the_place_of_the_output_is_pointed_out(y):
    np.save("next.npy", y)
    assert "the last name is the output" in refused("denoise in.npy next.npy")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((0, 3)), "no array"),
        (np.array(["a", "b"]), "not numbers"),
        (np.array([1, None]), "objects"),
        (np.array([1, np.inf, 2]), "infinite"),
        (np.full(9, np.nan), "all NaN"),
    ],
)
def test_arrays_without_usable_numbers(array, cause):
    np.save("in.npy", array)
    assert cause in refused("denoise in.npy out.npy")


def test_a_missing_extra_is_named(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "nibabel" else find(n))
    assert "pip install nibabel" in refused("denoise in.npy out.nii")


def test_noise_as_words_and_as_json(y):
    assert str(bf.estimate_noise(y)) in run("noise in.npy")
    (found,) = json.loads(run("noise in.npy --json"))["arrays"]
    noise = bf.Noise(*(found[key] for key in ("sigma", "gain", "offset", "correlation")))
    assert float(noise) == bf.estimate_noise(y).sigma
    assert found["axes"] == ["0", "1"]


def test_rate():
    found = json.loads(run("rate --s 2 --p 2 --d 1 --m 1e6 --sigma 0.1 --json"))
    assert found["rate"] == pytest.approx(1e-12 + 1e-8**0.4)
    assert run("rate --s 2 --p 2 --d 2 --error 0.01 --sigma 0").split()[:2] == ["samples", "100"]
    assert "s > d/p" in refused("rate --s 1 --p 1 --d 2 --m 100 --sigma 1")


def test_report_takes_names_as_text(y):
    from matplotlib.image import imread

    np.save("a$^$b.npy", y)
    run("denoise a$^$b.npy out.npy --report report.png")
    assert imread("report.png").std() > 0.1
    assert "report.png exists" in refused("denoise in.npy new.npy --report report.png")


def test_demo():
    Path("besovfit-demo.png").write_text("an earlier run")
    lines = run("demo").splitlines()
    errors = [float(line[34:44]) for line in lines if line.startswith(("  noisy", "  denoise"))]
    assert errors[1] < errors[0] / 2
    assert errors[3] < errors[2] / 1.5
    differences = [float(line.split()[-1][:-1]) for line in lines if "differ by" in line]
    assert len(differences) == 2
    assert max(differences) < 1e-8
    assert Path("besovfit-demo.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in refused("demo besovfit-demo.png")


def test_help_imports_no_other_package():
    command = [sys.executable, "-X", "importtime", "-m", "besovfit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in done.stdout
    after = done.stderr.partition("| site\n")[2]
    imported = {line.split("|")[-1].strip().split(".")[0] for line in after.splitlines()}
    assert imported & set(metadata.packages_distributions()) <= {"besovfit"}
    assert "besovfit._" not in after


def test_public_names_are_there_before_their_first_use():
    code = (
        "import besovfit as bf; assert set(bf.__all__) <= set(dir(bf));"
        "from besovfit import *; assert all(globals()[n].__name__ == n for n in bf.__all__)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("words", ["--help", "in.npy out.npy --effort most"])
def test_help_and_usage_errors_name_every_effort(words, capsys):
    with pytest.raises(SystemExit):
        main(["denoise", *words.split()])
    text = "".join(capsys.readouterr())
    assert re.search("--effort.*" + ".*".join(EFFORTS), text)


@pytest.mark.parametrize("command", ["noise odd.npy", "denoise odd.npy out.npy"])
@pytest.mark.parametrize(
    ("dtype", "cause"),
    [([("t", "f4"), ("v", "i4")], "records of t, v"), ("M8[s]", "datetime64[s], which are not")],
)
def test_records_and_dates_are_refused_by_name(command, dtype, cause):
    np.save("odd.npy", np.zeros(30, dtype))
    assert cause in refused(command)
