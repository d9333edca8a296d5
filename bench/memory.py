"""Peak memory of one statement beyond its input and output, in a process of its own (Linux)."""

import subprocess
import sys

SCRIPT = """
import ctypes, re, numpy as np, besovfit as bf
def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
y = {source}
few = np.random.default_rng(0).standard_normal((9,) * min(y.ndim, 3))
bf.denoise(few), bf.fit(few)  # loads the code
ctypes.CDLL(None).malloc_trim(0)  # or what making y has freed would hide as much
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
result = {statement}
def size(array):
    return int(np.sum(array.memory_usage())) if hasattr(array, "columns") else array.nbytes
output = size(result) if result is not y and hasattr(result, "size") else 0
print((status("VmHWM") - before - output) / max(size(y), 4 * y.size))
"""


def extra_memory(statement: str, shape: tuple[int, ...], dtype: str) -> float:
    """For white noise."""
    source = f"np.random.default_rng(0).standard_normal({shape}, np.{dtype})"
    return extra_memory_for(statement, source)


def extra_memory_for(statement: str, source: str) -> float:
    """As a share of the input `y`, as float32 at least. `source` is an expression for that."""
    script = SCRIPT.format(statement=statement, source=source)
    return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", script]))
