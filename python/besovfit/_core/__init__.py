"""The C++ core, in the widest build that this processor runs. `_core.pyi` describes it."""

import importlib
import importlib.util
import os

from besovfit import _core_baseline

available = [
    name
    for name in _core_baseline.instruction_sets()
    if importlib.util.find_spec(f"besovfit._core_{name}")
]
instruction_set = os.environ.get("BESOVFIT_INSTRUCTION_SET") or available[0]
if instruction_set not in available:
    raise ImportError(
        f"BESOVFIT_INSTRUCTION_SET is {instruction_set!r}; "
        f"the choices on this machine are {', '.join(available)}"
    )

_build = importlib.import_module(f"besovfit._core_{instruction_set}")
globals().update({name: value for name, value in vars(_build).items() if name[0] != "_"})
