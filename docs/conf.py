"""The site. Its source is the whole repository, so that one link works in both."""

import shutil
import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS))

from reference import page, public_names  # noqa: E402

CONTENTS = {
    "Start here": ["walkthrough", "glossary"],
    "Run a study": ["study", "forecast-and-design", "report", "locked-model", "validation"],
    "Outcomes and scores": ["metrics", "survival-and-numbers", "covariates", "analysis"],
    "Your data": ["inputs", "sheets", "reads-to-counts", "inspection"],
    "Sweeps": ["sweep-file", "methods", "methods-projection", "clusters", "kubernetes"],
    "For a referee": ["statistics", "forecast-model", "design-model"],
    "Evidence": ["calibration", "replay", "performance", "../experiments/README"],
    "Reference": ["api", "cube", "locked-file", "architecture", "../CONTRIBUTING", "../CHANGELOG"],
}
BELOW = {
    "docs/api": ["api/lcurve", "api/*", "../notebooks/*"],
    "experiments/README": ["*/README", "../lcurve/**/SOURCE"],
}

project = html_title = "lcurve"
root_doc = "README"
include_patterns = [
    *("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**.md", "notebooks/*.ipynb"),
    *("experiments/README.md", "experiments/*/README.md", "lcurve/**/SOURCE.md"),
]
exclude_patterns = [".*", "site", "**/runs", "experiments/data", "tests"]
extensions = ["myst_nb"]
myst_heading_anchors = 4
nb_execution_mode = "off"
nb_merge_streams = True
smartquotes = False
html_theme = "furo"
html_show_copyright = html_copy_source = False


def _write_reference(app):
    (DOCS / "api").mkdir(exist_ok=True)
    for title, names in public_names().items():
        (DOCS / "api" / f"{title}.md").write_text(page(title, names), "utf-8")


def _add_contents(app, name, source):
    """The pages hold no Sphinx directive, which would be noise in the repository."""

    def add(pages, *options):
        source[0] += "\n".join(["\n", "```{toctree}", ":hidden:", *options, *pages, "```"])

    if name == root_doc:
        for caption, pages in CONTENTS.items():
            add([f"docs/{page}" for page in pages], f":caption: {caption}")
    if name == "docs/api":  # These pages exist only in the site.
        for title in public_names():
            source[0] = source[0].replace(f"\n| `{title}` |", f"\n| [`{title}`](api/{title}.md) |")
    if name in BELOW:
        add(BELOW[name], ":glob:")


def _add_index(app, error):
    if not error:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("builder-inited", _write_reference)
    app.connect("source-read", _add_contents)
    app.connect("build-finished", _add_index)
