"""Builds the site from the same Markdown pages that are read in the repository."""

import os
import re
import subprocess
import sys
from pathlib import Path

from sphinx.application import Sphinx

import besovfit

project, release = "besovfit", besovfit.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["sg_execution_times.rst"]

html_theme, html_title = "furo", "besovfit"
html_static_path, html_css_files = ["style.css"], ["style.css"]
html_show_copyright = html_show_sourcelink = False
myst_heading_anchors = 3
smartquotes = False  # they would turn the two hyphens of an option into a dash

default_role = "literal"  # as backticks are in Markdown
autodoc_member_order, autodoc_typehints = "bysource", "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "abort_on_example_error": True,
    "run_stale_examples": True,
    "within_subsection_order": "ExampleTitleSortKey",
    "min_reported_time": 1000,
    "download_all_examples": False,
    "notebook_extensions": set(),
    "show_signature": False,
    "write_computation_times": False,
}

# These pages are files at the top of the repository, where people look for them.
AT_THE_TOP = {"index": "README.md", "changelog": "CHANGELOG.md", "contributing": "CONTRIBUTING.md"}
LINKS = {
    r"\]\(docs/": "](",
    r"\]\((\.\./)?examples\)": "](gallery/index.rst)",
    r"\]\((\.\./)?examples/(\w+)\.py\)": r"](gallery/\2.rst)",
    **{rf"\]\((\.\./)?{name}": f"]({page}.md" for page, name in AT_THE_TOP.items()},
}


def _help(*command: str) -> str:
    words = sys.executable, "-m", "besovfit", *command, "--help"
    return subprocess.check_output(words, text=True, env=os.environ | {"COLUMNS": "84"})


def _as_a_page_of_the_site(app: Sphinx, page: str, source: list[str]) -> None:
    if page in AT_THE_TOP:
        top = Path(app.srcdir).parent / AT_THE_TOP[page]
        app.env.note_dependency(top, docname=page)
        source[0] = top.read_text("utf-8") + "\n" + source[0]
    if page == "commands":
        for name in re.findall(r"^    (\w+) ", _help(), re.MULTILINE):
            source[0] += f"\n## besovfit {name}\n\n```text\n{_help(name)}```\n"
    for link, target in LINKS.items():
        source[0] = re.sub(link, target, source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _as_a_page_of_the_site)
