"""`--rician`, with each way of stating the noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import BOTH_WAYS, check, refused, run
from support import magnitudes

import besovfit as bf

Y = magnitudes(np.pad(np.full((40, 50), 30.0), 20), 10)


@pytest.fixture(autouse=True)
def scan(in_tmp_path):
    np.save("in.npy", Y)


@BOTH_WAYS
def test_blind(how):
    said = run(f"denoise in.npy out.npy --rician --report r.png {how}")
    assert "white Rician noise" in said
    assert "noise floor removed" in said
    check(np.load("out.npy"), Y, sigma=bf.estimate_noise(Y, rician=True))


@BOTH_WAYS
@pytest.mark.parametrize("sigma", ["10", "levels.npy"])
def test_stated(sigma, how):
    np.save("levels.npy", np.full(Y.shape, 10.0))
    assert "noise floor removed" in run(f"denoise in.npy out.npy --rician --sigma {sigma} {how}")
    profile = np.ones(Y.shape) if sigma == "levels.npy" else None
    check(np.load("out.npy"), Y, sigma=bf.Noise(10, profile=profile, rician=True))


@pytest.mark.parametrize("flag", ["", "--rician"])
def test_saved(flag):
    Path("noise.json").write_text(text := run("noise in.npy --rician --json"))
    assert json.loads(text)["arrays"][0]["rician"] is True
    assert "noise floor removed" in run(f"denoise in.npy out.npy --noise noise.json {flag}")
    check(np.load("out.npy"), Y, sigma=bf.estimate_noise(Y, rician=True))


@BOTH_WAYS
def test_refusals(how):
    Path("noise.json").write_text(run("noise in.npy --json"))
    assert "noise --rician --json" in refused("denoise in.npy out.npy --rician --noise noise.json")
    np.save("in.npy", Y - 5)
    assert "negative samples" in refused(f"denoise in.npy out.npy --rician --sigma 1 {how}")
    np.save("parts.npy", Y + 0j)
    assert "complex" in refused(f"denoise parts.npy out.npy --rician {how}")
    assert not Path("out.npy").exists()
