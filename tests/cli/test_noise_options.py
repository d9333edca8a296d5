"""What the command says of the noise, and the options that guide or state it."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray
from commands import BOTH_WAYS, check, noisy, refused, run, scene
from scipy import ndimage

import besovfit as bf

pytestmark = pytest.mark.usefixtures("in_tmp_path")

RICH = bf.Noise(2, 0.1, 50, [1, 0.4], speckle=0.02, tails=3, rounding=0.5, field=[[1, 2], [0.5, 1]])


@pytest.fixture
def y(in_tmp_path):
    np.save("in.npy", noisy((60, 70)))
    return np.load("in.npy")


def save_noise(words):
    Path("n.json").write_text(run(f"noise {words} --json"))


def table(normal, **levels):
    columns = {name: scene((300,)) + level * normal(300) for name, level in levels.items()}
    return pd.DataFrame(columns, pd.Index(0.5 * np.arange(300), name="time"))


def kinds(normal):
    clean = scene((96, 96))
    return {
        "counts": np.random.default_rng(0).poisson(clean - 65).astype(float),
        "speckle": clean**3 * (1 + 0.1 * normal(96, 96)),
        "ramp": clean + np.linspace(1, 8, 96) * normal(96, 96),
        "blurred": clean + 20 * ndimage.gaussian_filter(normal(96, 96), 1),
        "spiky": clean + normal(96, 96) + 80 * (normal(96, 96) > 2.5),
        "rounded": np.round(scene((2000,)) / 8),
        "complex": clean + normal(96, 96) + 1j * normal(96, 96),
    }


@pytest.mark.parametrize(
    ("words", "keywords"),
    [("", {}), ("--outliers remove --strength 1.5", {"outliers": "remove", "strength": 1.5})],
)
def test_blind_results_are_the_librarys_and_a_saved_noise_repeats_them(normal, words, keywords):
    for name, y in kinds(normal).items():
        np.save("in.npy", y)
        save_noise("in.npy")
        for stated in "", "--noise n.json":
            run(f"denoise in.npy out.npy -f {words} {stated}")
            np.testing.assert_allclose(np.load("out.npy"), bf.denoise(y, **keywords), 1e-6, 0, name)


def test_a_blind_derivative_is_the_librarys(normal):
    y = scene((500,)) + np.linspace(0.2, 2, 500) * normal(500) + 30 * (normal(500) > 2.5)
    np.save("in.npy", y)
    run("denoise in.npy out.npy --derivative --outliers remove --strength 2")
    wanted = bf.derivative(y, outliers="remove", strength=2)
    np.testing.assert_allclose(np.load("out.npy"), wanted, atol=1e-6)


@pytest.mark.parametrize(
    ("flag", "correlated"), [("--correlated", True), ("--no-correlated", False)]
)
def test_correlated_goes_to_the_estimate(y, monkeypatch, flag, correlated):
    spy = mock.Mock(wraps=bf.estimate_noise)
    monkeypatch.setattr(bf, "estimate_noise", spy)
    run(f"noise in.npy {flag}")
    run(f"denoise in.npy out.npy {flag}")
    assert [call.kwargs["correlated"] for call in spy.call_args_list] == [correlated] * 2
    check(np.load("out.npy"), y, sigma=bf.estimate_noise(y, correlated=correlated))


def test_every_field_is_described(y, monkeypatch):
    monkeypatch.setattr(bf, "estimate_noise", lambda *_, **__: RICH)
    (found,) = json.loads(run("noise in.npy --json"))["arrays"]
    assert (found["speckle"], found["tails"], found["rounding"]) == (0.02, 3, 0.5)
    assert found["field"] == [[1, 2], [0.5, 1]]
    assert found["summary"] in run("denoise in.npy out.npy")
    for words in "correlated", "growing", "speckle of 2%", "0.5 to 2", "tails", "steps of 0.5":
        assert words in found["summary"]
    assert str(RICH) in run("noise in.npy")


@pytest.mark.parametrize("command", ["noise in.npy", "noise in.npy --json", "denoise in.npy o.npy"])
@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (noisy((7,)), " (it takes 10 samples, not 7)"),
        (np.r_[np.ones(4), np.full(30, np.nan)], " (it takes 10 samples, not 4)"),
        (np.ones(100), ""),
    ],
)
def test_a_level_of_zero_is_one_that_was_not_found(command, values, reason):
    np.save("in.npy", values)
    said = run(command).lower()
    assert f"no noise level could be found{reason}, so nothing" in said
    assert said.count("no noise") == 1


def test_the_items_without_a_level_are_named(normal):
    table(normal, a=2).assign(b=1.0).to_csv("in.csv")
    for command in "noise in.csv", "denoise in.csv out.csv":
        assert "could be found for b, so nothing" in run(f"{command} --columns a,b")
    np.save("in.npy", [noisy((200,)), np.ones(200), np.ones(200)])
    assert "for 2 of 3 items" in run("denoise in.npy out.npy --axes 1")


@BOTH_WAYS
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bare_noise_in_any_encoding(y, encoding, how):
    Path("n.json").write_text(json.dumps(RICH.to_dict(), indent=2), encoding, newline="\r\n")
    assert "from n.json: correlated" in run(f"denoise in.npy out.npy --noise n.json {how}")
    check(np.load("out.npy"), y, sigma=RICH)


def test_the_json_of_the_first_release(y):
    old = {"name": "", "sigma": 3.0, "gain": 0.0, "offset": 0.0, "correlation": None}
    Path("n.json").write_text(json.dumps({"file": "x.npy", "arrays": [old]}))
    run("denoise in.npy out.npy --noise n.json")
    check(np.load("out.npy"), y, sigma=3)


def test_one_description_serves_all_inputs_and_several_go_by_name(y):
    np.save("loud.npy", 3 * y)
    save_noise("in.npy")
    run("denoise in.npy loud.npy one --noise n.json")
    check(np.load("one/loud.npy"), 3 * y, sigma=bf.estimate_noise(y))
    save_noise(f"{Path('loud.npy').absolute().as_posix()} in.npy")
    run("denoise in.npy loud.npy each --noise n.json")
    check(np.load("each/loud.npy"), 3 * y)
    check(np.load("each/in.npy"), y)
    np.save("other.npy", y)
    assert "none of them named other.npy" in refused("denoise other.npy out.npy --noise n.json")


def test_columns_go_by_name(normal):
    frame = table(normal, a=1, b=4, c=9)
    frame.to_csv("all.csv")
    frame[["c", "a"]].to_csv("some.csv")
    save_noise("all.csv")
    run("denoise some.csv out.csv --noise n.json")
    check(pd.read_csv("out.csv", index_col=0), frame[["c", "a"]])
    save_noise("some.csv")
    assert "columns c, a, and not 'b'" in refused("denoise all.csv new.csv --noise n.json")


def test_variables_go_by_name(y):
    data = xarray.Dataset({"air": (("y", "x"), y), "sea": (("y", "x"), 3 * y)})
    data.to_netcdf("both.nc")
    data[["sea", "air"]].to_netcdf("turned.nc")
    save_noise("both.nc")
    run("denoise turned.nc out.nc --noise n.json")
    check(xarray.load_dataset("out.nc").sea, 3 * y)
    assert "an array without a name" in refused("denoise in.npy out.npy --noise n.json")
    save_noise("both.nc --variables air")
    assert "air, and not 'sea'" in refused("denoise both.nc new.nc --noise n.json")


def test_a_noise_of_other_axes_or_channels_is_refused():
    np.save("in.npy", noisy((50, 50)))
    save_noise("in.npy --axes 0")
    assert "pass --axes 0" in refused("denoise in.npy out.npy --axes 1 --noise n.json")
    np.save("in.npy", noisy((50, 30)))
    said = refused("denoise in.npy out.npy --axes 0 --noise n.json")
    assert "50 channels or items, and the data have 30" in said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b" \n", "empty"),
        (b'{"sigma": 1', "not JSON"),
        (b"in.npy, along 0, 1:", "not JSON"),
        (b"\x93NUMPY", "not JSON"),
        (b"[1, 2]", 'neither "arrays" nor "sigma"'),
        (b'{"arrays": [3]}', "must be objects"),
        (b'{"arrays": [{"name": ""}]}', "needs the field 'sigma'"),
        (b'{"sigma": -1}', "negative"),
        (b'{"sigma": 1, "gian": 2}', "no field 'gian'"),
        (b'{"arrays": [{"sigma": 2, "noise": {"sigma": 1}}]}', '"sigma" differs'),
    ],
)
def test_damaged_json_is_named_before_anything_is_written(y, text, cause):
    Path("n.json").write_bytes(text)
    said = refused("denoise in.npy out/ --noise n.json")
    assert said.startswith("besovfit: --noise n.json: ")
    assert cause in said
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--sigma 1 --noise n.json", "--sigma and --noise both"),
        ("--sigma 1 --correlated", "--correlated guides the estimate, and --sigma"),
        ("--noise n.json --no-correlated", "--no-correlated guides the estimate, and --noise"),
        ("--noise n.json", "no such file"),
        ("--sigma flux_err", "name of a column"),
        ("--sigma in.npy", "also the file of --sigma"),
        ("--strength -1", "--strength must be"),
    ],
)
def test_mistaken_options_name_their_cause(y, words, cause):
    assert cause in refused(f"denoise in.npy out.npy {words}")
    assert [path.name for path in Path().iterdir()] == ["in.npy"]
