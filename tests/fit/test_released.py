"""What a release saved or pickled opens whole. `released/make.py` wrote the files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from released.make import answers

import besovfit as bf

STORED = sorted(Path(__file__).parents[1].glob("released/*/*.json"))
READERS = {".npz": bf.load, ".pickle": lambda path: pickle.loads(path.read_bytes())}


def test_the_files_are_there():
    assert len(STORED) >= 7


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_estimate_answers_as_it_did(path, ending):
    f, expected = READERS[ending](path.with_suffix(ending)), json.loads(path.read_text())
    assert repr(f) == expected.pop("repr")
    rounding = 100 * np.finfo(f.grid().dtype).eps
    for name, found in answers(f).items():
        np.testing.assert_allclose(
            found, expected[name], rtol=rounding, atol=rounding, err_msg=name
        )
