"""Instruction sets, threads, signals, fork and imports: each in a process of its own."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import besovfit as bf
from besovfit import _core
from besovfit._data.workers import thread_count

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


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of features")
def test_the_instruction_sets_are_those_that_the_system_lists():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    level_3 = {"avx2", "fma", "bmi1", "bmi2", "f16c", "movbe", "abm"}
    level_4 = level_3 | {f"avx512{part}" for part in ("f", "bw", "cd", "dq", "vl")}
    needs = {"avx512": level_4, "avx2": level_3, "baseline": set()}
    assert _core.instruction_sets() == [name for name in needs if needs[name] <= flags]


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
status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
assert status == 0, f"the child ended with {status}"
assert np.array_equal(both(), first)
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
bf.fit(np.ones(30), 1)  # so that the signal meets no import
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


@pytest.mark.skipif(not _core.has_openmp, reason="threadpoolctl does not know Eigen's pool")
def test_threadpoolctl_limits_the_threads():
    with threadpoolctl.threadpool_limits(1):
        assert thread_count(None) == 1


def test_the_environment_limits_the_threads():
    script = "from besovfit import _core; assert _core.available_threads() == 3"
    run("-c", script, OMP_NUM_THREADS="3")


def test_callers_side_by_side_share_the_threads(normal):
    images = normal(6, 400, 400).cumsum(axis=1)
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda y: bf.denoise(y, threads=5), images))
    assert np.array_equal(together, [bf.denoise(y, threads=1) for y in images])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer ends it")
@pytest.mark.parametrize(
    "call",
    ["bf.denoise(y, 1, threads=4)", "bf.fit(y, 1, model=bf.Besov(2, 2), threads=4).grid()"],
)
def test_near_a_memory_cap_a_call_succeeds_or_raises_memory_error(call):
    """Each cap is tried in a child that has started no thread yet."""
    run(
        "-c",
        f"""
import os, resource, numpy as np, psutil, besovfit as bf
# The result is larger than any memory that malloc has spare.
y = np.random.default_rng(0).standard_normal((2000, 2000), np.float32)
# Python's own compiler can crash without memory, so all is imported first.
bf.denoise(y[0], 1, threads=1), bf.fit(y[0], 1, model=bf.Besov(2, 2), threads=1).grid()
ends = set()
for spare in np.geomspace(1e5, 1e9, 40):
    if not (child := os.fork()):
        cap = psutil.Process().memory_info().vms + int(spare)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        try:
            {call}
        except MemoryError:
            os._exit(77)
        os._exit(0)
    ends.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
assert ends == {{0, 77}}, ends
""",
        OPENBLAS_NUM_THREADS="1",
    )


def test_only_numpy_is_imported():
    run(
        "-c",
        """
import sys, numpy as np, besovfit as bf
bf.denoise(np.ones((30, 30))), bf.fit(np.ones(30))
assert not {"pandas", "xarray", "dask", "scipy", "matplotlib"} & sys.modules.keys()
""",
    )
