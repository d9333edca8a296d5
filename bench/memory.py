"""Peak memory of one statement beyond its input and output, in a process of its own (Linux)."""

import subprocess
import sys

SCRIPT = """
import re, numpy as np, besovfit as bf
def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
y = np.random.default_rng(0).standard_normal({shape}, np.{dtype})
bf.denoise(y[(slice(9),) * y.ndim]), bf.fit(y[(slice(9),) * y.ndim])  # loads the code
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
result = {statement}
print((status("VmHWM") - before - (result is not y) * result.nbytes) / y.nbytes)
"""


def extra_memory(statement: str, shape: tuple[int, ...], dtype: str) -> float:
    """As a share of the input `y`."""
    script = SCRIPT.format(statement=statement, shape=shape, dtype=dtype)
    return float(subprocess.check_output([sys.executable, "-c", script]))
