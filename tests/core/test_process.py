"""Instruction sets, threads, signals, fork and imports: each in a process of its own."""

import doctest
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import threadpoolctl

import besovfit as bf
from besovfit import _core, reference
from besovfit._data.workers import thread_count

TESTS = Path(__file__).parents[1]
PAGES = "denoise", "noise", "fit", "fields", "tables", "mri"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


def run(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(len(_core.available) < 2, reason="only one was built")
def test_other_instruction_sets():
    """Side by side, since most tests keep only one processor busy."""
    parts = "fit", "denoise", "noise", "reference", "api/test_gaps.py", "api/test_magnitudes.py"
    files = [TESTS / part for part in parts]
    arguments = "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files
    waiting = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(run, *arguments, BESOVFIT_INSTRUCTION_SET=name, **waiting)
            for name in _core.available
            if name != _core.instruction_set
        ]
    for each in runs:
        each.result()


@posix
def test_a_forked_child_can_use_threads():
    run(
        "-c",
        """
import os, signal, numpy as np, besovfit as bf
y = np.random.default_rng(0).standard_normal((900, 900))
both = lambda: np.array([bf.denoise(y, threads=2), bf.fit(y, threads=2).grid()])
first = both()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(int(not np.array_equal(both(), first)))
assert os.waitpid(child, 0)[1] == 0 and np.array_equal(both(), first)
""",
    )


@posix
@pytest.mark.parametrize("call", ["bf.fit(y, 1, order=8)", "bf.denoise(y, 1, out=out)"])
def test_ctrl_c_stops_a_call_and_the_gil_is_free(call):
    # The arrays take no memory, and the call would take many seconds.
    run(
        "-c",
        f"""
import os, signal, threading, numpy as np, besovfit as bf
y = np.broadcast_to(np.float32(1), (2**15, 2**16))
out = np.lib.stride_tricks.as_strided(np.empty(2**16, np.float32), y.shape, (0, 4))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
out[0] = 0
try:
    {call}
except KeyboardInterrupt:
    assert not out[0].any()
else:
    raise SystemExit("not interrupted")
""",
    )


@pytest.mark.parametrize("name", _core.available)
def test_what_a_worker_pickles_is_ours_whatever_its_instruction_set(name):
    sent = pickle.dumps((_core.NotFinite(), _core.RuleKind.wiener))
    script = f"""
import pickle; from besovfit import _core
error, choice = pickle.loads({sent!r})
assert isinstance(error, _core.NotFinite) and choice == _core.RuleKind.wiener
"""
    run("-c", script, BESOVFIT_INSTRUCTION_SET=name)


def test_threadpoolctl_limits_the_threads():
    with threadpoolctl.threadpool_limits(1):
        assert thread_count(None) == 1


def test_only_numpy_is_imported():
    run(
        "-c",
        """
import sys, numpy as np, besovfit as bf
bf.denoise(np.ones((30, 30))), bf.fit(np.ones(30))
assert not {"pandas", "xarray", "dask", "scipy", "matplotlib"} & sys.modules.keys()
""",
    )


@pytest.mark.parametrize("documented", [*(getattr(bf, name) for name in bf.__all__), reference.fit])
def test_examples_in_docstrings(documented):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(documented, globs={}):
        assert runner.run(example).failed == 0


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_examples_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (TESTS.parent / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {})
