import re
import shutil

import pytest

from besovfit._denoise import plan, rules


def _forget_rules():
    for cached in plan._constants, plan._stages, plan._on_even_axes:
        cached.cache_clear()


@pytest.fixture
def rule_folder(tmp_path, monkeypatch):
    """A copy of the rule files, which the library and the reference read until the test ends."""
    folder = shutil.copytree(rules.FOLDER, tmp_path / "rules")
    monkeypatch.setattr(rules, "FOLDER", folder)
    _forget_rules()
    yield folder
    _forget_rules()


@pytest.fixture
def set_constants(rule_folder):
    """Changes numbers of constants.toml before it is first read. None takes one out."""

    def change(**values):
        path = rule_folder / "constants.toml"
        text = path.read_text(encoding="utf-8")
        for name, value in values.items():
            line = "" if value is None else f"{name} = {value}"
            text, count = re.subn(rf"(?m)^{name} = .*$", line, text)
            assert count, name
        path.write_text(text, encoding="utf-8")

    return change
