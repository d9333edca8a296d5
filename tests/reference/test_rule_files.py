"""The rule files: what the library refuses, and that the core and the reference read the same."""

import re

import numpy as np
import pytest
import rule_files
from support import scene

import besovfit as bf
from besovfit import _core
from besovfit._denoise import rules

Y = scene((40, 50))


@pytest.fixture
def stages(rule_folder):
    """Those of the best effort in two dimensions, apart from what the library will read."""
    return rules._fitted.__wrapped__(rule_folder / "best-2.npy")


def refusal(stages, **options):
    rule_files.write(rules.FOLDER / "best-2.npy", stages, **options)
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        bf.denoise(Y, 1, effort="best")
    return str(caught.value)


def test_what_is_written_is_what_was_read(stages, rule_folder):
    rule_files.write(rule_folder / "copy.npy", stages)
    assert (rule_folder / "copy.npy").read_bytes() == (rule_folder / "best-2.npy").read_bytes()


def test_another_version_of_a_fitted_file(stages):
    assert re.search(r"best-2\.npy has version 2, .* reads 1", refusal(stages, version=2))


@pytest.mark.parametrize("version", [2, None])
def test_another_version_of_the_constants(version, set_constants):
    set_constants(version=version)
    with pytest.raises(ValueError, match=rf"constants\.toml has version {version}"):
        bf.denoise(Y, 1)


@pytest.mark.parametrize("effort", rules.EFFORTS)
def test_every_array_is_needed_and_has_one_shape(effort):
    for stage in rules.stages(effort, 2):
        fixed = {"kind": stage.kind, "leaf": (8, 8), "shifts": stage.shifts.tolist()}
        for name, array in stage.numbers.items():
            others = {other: value for other, value in stage.numbers.items() if other != name}
            with pytest.raises(ValueError, match=f"the rules have no {name}$"):
                _core.ShrinkStage(**fixed, numbers=others)
            with pytest.raises(ValueError, match=f"^{name} has the shape"):
                _core.ShrinkStage(**fixed, numbers=others | {name: array[None]})


def test_a_transposed_layer(stages):
    stages[1].numbers["gain_layer"] = stages[1].numbers["gain_layer"].T
    assert refusal(stages) == "gain_layer has the shape (64, 25), and the core needs (25, 64)"


@pytest.mark.parametrize("shape", [(0, 2), (33, 2), (3, 3), (3, 1)])
def test_shifts_that_do_not_suit(stages, shape):
    assert "shifts needs" in refusal([stages[0]._replace(shifts=np.zeros(shape, int))])


def test_a_first_stage_that_needs_a_pilot(stages):
    assert "must begin with the firm rule" in refusal(stages[1:])


def test_a_leaf_without_kernels(stages):
    with pytest.raises(ValueError, match=r"no kernel has the leaf \(4, 16\)"):
        _core.ShrinkStage(
            kind=stages[0].kind, leaf=(4, 16), shifts=[[0, 0]], numbers=stages[0].numbers
        )


def test_a_missing_constant(set_constants):
    set_constants(quiet_tail=None)
    with pytest.raises(ValueError, match="the rules have no quiet_tail"):
        bf.denoise(Y, 1)


@pytest.mark.parametrize("d", range(1, 7))
def test_the_hidden_width_that_the_training_reads_is_that_of_the_files(d):
    layer = rules.stages("best", d)[-1].numbers["first_layer"]
    assert layer.shape[1] == rules.constants(d)["hidden_width"]
