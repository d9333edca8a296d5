"""What the tests of the command line share."""

import contextlib
import io
import shlex

import numpy as np
import pytest

import besovfit as bf
from besovfit.cli import main

BOTH_WAYS = pytest.mark.parametrize("how", ["", "--chunks 24"], ids=["whole", "streamed"])


def _call(words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        return main(shlex.split(words)), out.getvalue(), err.getvalue()


def run(words):
    """The output of a command that must succeed."""
    status, out, err = _call(words)
    assert (status, err) == (0, ""), err
    return out


def refused(words):
    """The one line of a command that must fail."""
    status, _, err = _call(words)
    assert status != 0
    assert err.count("\n") == 1, err
    return err


def scene(shape):
    return 100 + 30 * np.sin(sum(np.indices(shape)) / 15)


def noisy(shape, dtype=np.float32):
    return (scene(shape) + 5 * np.random.default_rng(0).standard_normal(shape)).astype(dtype)


def check(found, y, **keywords):
    np.testing.assert_allclose(found, bf.denoise(y, **keywords), atol=0.01)
