"""Builds the core with ASan and UBSan (GCC, Linux), and runs the core's tests on it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from besovfit import _core

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    names = ";".join(dict.fromkeys(["baseline", _core.instruction_set]))
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    with tempfile.TemporaryDirectory() as target:
        options = [
            "-Ccmake.define.BESOVFIT_SANITIZE=ON",
            f"-Ccmake.define.BESOVFIT_INSTRUCTION_SETS={names}",
            "-Cinstall.strip=false",
            "-Cbuild-dir=build/sanitizers",
        ]
        subprocess.check_call(
            [
                sys.executable,
                "-m",
                "pip",
                "install",
                "-q",
                "--no-deps",
                "--target",
                target,
                *options,
                ROOT,
            ]
        )
        environment = os.environ | {
            "PYTHONPATH": target,
            "LD_PRELOAD": " ".join(libraries),
            "ASAN_OPTIONS": "detect_leaks=0",
        }
        subprocess.check_call(
            [sys.executable, "-m", "pytest", "-qsx", "-m", "core"], cwd=ROOT, env=environment
        )
    print("Clean under ASan and UBSan.")


if __name__ == "__main__":
    main()
