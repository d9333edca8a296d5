"""The architecture of docs/development.md: imports and includes run one way."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE, CPP = ROOT / "python" / "besovfit", ROOT / "cpp"

# Each may use those in later rows, and none beside it in its row.
PYTHON_LAYERS = [
    ["cli", "sklearn"],
    ["_io", "theory", "reference"],
    ["_api"],
    ["_estimate", "_dask"],
    ["_denoise", "_fit"],
    ["_noise"],
    ["_data"],
    ["_core"],
]
CPP_LAYERS = [
    ["binding"],
    ["sharing", "scattered"],
    ["denoise/run"],
    ["denoise"],
    ["denoise/rules"],
    ["denoise/plan", "fit", "spline", "passes"],
    ["noise"],
    ["basis"],
    ["simd"],
    ["base"],
]


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


MODULES = {module_of(path): path for path in PACKAGE.rglob("*.py")}


def imports(module):
    """Every module that it names: in functions and for type checkers too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


def upward(layers, pairs):
    depth = {name: k for k, row in enumerate(layers) for name in row}
    return [
        f"{where} uses {used}"
        for where, user, used in pairs
        if used != user and depth[used] <= depth[user]
    ]


def test_python_imports_run_one_way():
    def layer(module):
        return module.split(".")[1] if "." in module else "_api"  # whose names the package shows

    pairs = [
        (module, layer(module), layer(used))
        for module in MODULES.keys() - {"besovfit", "besovfit.__main__"}
        for used in imports(module)
        if used.split(".")[0] == "besovfit"
    ]
    assert len(pairs) > len(MODULES)
    assert not upward(PYTHON_LAYERS, pairs)


def test_no_modules_import_each_other():
    graph = {module: MODULES.keys() & imports(module) for module in MODULES.keys() - {"besovfit"}}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_top_of_the_package_is_its_layers():
    top = {module.split(".")[1] for module in MODULES if "." in module} - {"__main__"}
    assert top == {name for row in PYTHON_LAYERS for name in row}
    assert len(top) <= 13


@pytest.mark.parametrize(
    ("library", "users"), [("argparse", {"cli"}), ("dask._task_spec", {"_dask"})]
)
def test_who_may_import_a_library(library, users):
    assert {module.split(".")[1] for module in MODULES if library in imports(module)} == users


def test_includes_run_one_way():
    def folder(path):
        return Path(path).parent.as_posix()

    sources = {path.relative_to(CPP): path.read_text("utf-8") for path in CPP.rglob("*.?pp")}
    pairs = [
        (path, folder(path), folder(used))
        for path, text in sources.items()
        for used in re.findall(r'#include "(.*)"', text)
    ]
    assert len(pairs) > len(sources)
    assert not upward(CPP_LAYERS, pairs)


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r"__builtin_|\b_mm\d*_|__attribute__|_Pragma|immintrin", "simd"),
        (r"pybind11/", "binding"),
        (r"#pragma omp|<omp\.h>", "base"),
    ],
)
def test_what_only_one_folder_of_the_core_may_know(pattern, home):
    users = {
        path.parent for path in CPP.rglob("*.?pp") if re.search(pattern, path.read_text("utf-8"))
    }
    assert users == {CPP / home}
