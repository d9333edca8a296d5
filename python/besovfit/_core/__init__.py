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
for _name, _value in vars(_build).items():
    if isinstance(_value, type):
        # Pickled enums and errors then reach a Dask worker as those of the build that it loaded.
        _value.__module__ = __name__
    if _name[0] != "_":
        globals()[_name] = _value
