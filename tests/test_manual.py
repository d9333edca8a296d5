"""The examples in the manual and in the docstrings run."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import besovfit as bf
from besovfit import sklearn

ROOT = Path(__file__).parents[1]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (bf, bf.theory, bf.reference, sklearn)
    for name in module.__all__
}
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.fixture(autouse=True)
def _without_a_screen(in_tmp_path):
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_in_docstrings(name):
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(PUBLIC[name], globs={}):
        assert runner.run(example).failed == 0


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_in_the_manual(page):
    exec(EXAMPLES[page], {})


def test_the_reference_lists_every_public_name():
    listed = re.findall(r":: (\w+)", (ROOT / "docs" / "api.md").read_text("utf-8"))
    assert not [name for name in PUBLIC if name.rpartition(".")[2] not in listed]
