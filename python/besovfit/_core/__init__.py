"""The C++ core, in the widest build that this processor runs. `__init__.pyi` describes it."""

import importlib
import importlib.util
import os

from besovfit._core.baseline import native as _baseline

available = [
    name for name in _baseline.instruction_sets() if importlib.util.find_spec(f"{__name__}.{name}")
]
instruction_set = os.environ.get("BESOVFIT_INSTRUCTION_SET") or available[0]
if instruction_set not in available:
    raise ImportError(
        f"BESOVFIT_INSTRUCTION_SET is {instruction_set!r}; "
        f"the choices on this machine are {', '.join(available)}"
    )

_build = importlib.import_module(f"{__name__}.{instruction_set}.native")
globals().update({name: value for name, value in vars(_build).items() if name[0] != "_"})
