"""Peak memory of one statement beyond its input and output, in a process of its own (Linux)."""

import subprocess
import sys

SCRIPT = """
import re, numpy as np, besovfit as bf
def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
y = {source}
bf.denoise(y[(slice(9),) * y.ndim]), bf.fit(y[(slice(9),) * y.ndim])  # loads the code
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
result = {statement}
print((status("VmHWM") - before - (result is not y) * result.nbytes) / y.nbytes)
"""


def extra_memory(statement: str, shape: tuple[int, ...], dtype: str) -> float:
    """For white noise."""
    source = f"np.random.default_rng(0).standard_normal({shape}, np.{dtype})"
    return extra_memory_for(statement, source)


def extra_memory_for(statement: str, source: str) -> float:
    """As a share of the input `y`, which is the value of the expression `source`."""
    script = SCRIPT.format(statement=statement, source=source)
    return float(subprocess.check_output([sys.executable, "-c", script]))
