import os

import numpy as np
import pytest
from hypothesis import settings

from besovfit._denoise.sharing import choice

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

CORE = "api/", "denoise/", "fit/", "noise/", "reference/", "data/test_passes.py"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(CORE):
            item.add_marker("core")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """The workers share the processors, so none of their threads may spin while it waits."""
    os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_NUM_THREADS="1")


@pytest.fixture
def normal():
    generator = np.random.default_rng(7)
    return lambda *shape: generator.standard_normal(shape)


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def engine_alone():
    """No axis is taken for shared, as those of a scene with straight edges may be."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "may_share", lambda *_: False)
        yield
