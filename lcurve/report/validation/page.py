"""A validation's page: one HTML file that needs no script or network, and names no patient."""

import base64
import re
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from lcurve.errors import InputError
from lcurve.locked.validation import Evidence
from lcurve.report.figures.style import svg_uri
from lcurve.report.validation import paragraphs
from lcurve.report.validation.checklists import checklists
from lcurve.report.validation.sections import sections
from lcurve.report.validation.verdict import cautions, verdict
from lcurve.storage import Location, redact
from lcurve.storage.owned import FileKind, check_file, write_file
from lcurve.text import printable
from lcurve.version import __version__

# Unlike a report's tag, so that neither page ever replaces the other.
PAGE = FileKind("validation page", rb'<meta name="generator" content="validation by lcurve')
# What a drawing needs only as a file of its own. The names of its groups would repeat on a page.
_OF_A_FILE = re.compile(r'\A.*?(?=<svg)|<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', re.DOTALL)


def check_page(location: Location) -> None:
    if not redact(location).lower().endswith((".html", ".htm")):
        raise InputError(f"Cannot write a page to {redact(location)!r}. End the name in .html.")
    check_file(location, PAGE)


def write_page(evidence: Evidence, location: Location) -> None:
    check_page(location)
    write_file(location, page_html(evidence).encode(), PAGE)


def page_html(evidence: Evidence) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    assets, methods = files(__package__), paragraphs.methods(evidence)
    return environment.from_string((assets / "page.html").read_text("utf-8")).render(
        title=f"Validation of a model to predict {evidence.outcome_name}",
        subtitle=f"Model {evidence.model.about.name}: {paragraphs.model_in_words(evidence.model)}.",
        verdict=verdict(evidence),
        cautions=cautions(evidence),
        sections=sections(evidence),
        methods=methods,
        results=paragraphs.results(evidence),
        references=paragraphs.references(methods),
        checklists=checklists(evidence),
        record=_record(evidence),
        drawn=_drawn,
        style=Markup((assets / "page.css").read_text("utf-8")),
    )


def _drawn(figure: Figure) -> tuple[Markup, str]:
    """The figure as part of the page, and as a file to save. Matplotlib escapes its text."""
    address = svg_uri(figure)
    drawing = base64.b64decode(address.partition(",")[2]).decode()
    return Markup(_OF_A_FILE.sub("", drawing)), address


def _visible(value: Any) -> Any:
    """Escaping leaves control characters, and one in a label can reverse the rest of a line."""
    return printable(value) if type(value) is str else value


def _record(evidence: Evidence) -> dict[str, str]:
    about = evidence.model.about
    return {
        "Model locked with": ", ".join(f"{name} {it}" for name, it in about.versions.items()),
        "Validated with": f"lcurve {__version__}",
        "Training cohort (SHA-256)": about.fingerprint,
    }
