"""Sets up .venv, builds besovfit into it, and runs the demo or the tests, or builds the manual.

python run.py demo
python run.py test [pytest's options]
python run.py docs
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Each job has an extra of the same name, and runs this module with these arguments.
JOBS = {
    "demo": ["besovfit", "demo"],
    "test": ["pytest", "--numprocesses=auto", "--maxprocesses=4"],
    "docs": ["sphinx", "--fail-on-warning", "--fresh-env", "-qn", "docs", "build/manual"],
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    extra, command = sys.argv[1], JOBS[sys.argv[1]]
    python = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    print("Building besovfit, which takes five to ten minutes the first time.", flush=True)
    for step in ["pip", "install", "--quiet", f".[{extra}]"], [*command, *sys.argv[2:]]:
        if status := subprocess.call([python, "-m", *step], cwd=ROOT):
            sys.exit(status)
