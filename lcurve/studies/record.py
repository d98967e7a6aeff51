"""`study.json`: the question that stands, what each stage found, and who set what in the sweep.

It is fit for sharing. Settings can name patients, so it holds only digests of them.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from lcurve.errors import StoreError
from lcurve.storage.owned import FileKind, check_file, write_file

RECORD = "study.json"
FORMAT_VERSION = 1

_KIND = FileKind("record of a study", rb'"kind":\s*"lcurve study"')
_DIGEST_LENGTH = 16


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """A stage's score at its largest size, and what the stage before had forecast for it."""

    metric: str
    model: str
    N: int
    depth: str
    within_batches: bool = False
    estimate: float | None
    lower: float | None
    upper: float | None
    forecast: float | None = None
    forecast_lower: float | None = None
    forecast_upper: float | None = None


@dataclass(frozen=True, kw_only=True)
class Stage:
    number: int
    fingerprint: str
    """Of the cohort, as in the stage's cube."""
    samples: int
    date: str
    version: str
    question: dict[str, Any] | None = None
    """The options that were given. None if the stage was stopped, or its release kept none."""
    verdict: str | None = None
    design: dict[str, Any] | None = None
    measurement: Measurement | None = None
    is_continued: bool = True
    """False if the next stage is another cohort, of which this one forecast nothing."""


@dataclass(kw_only=True)
class Record:
    question: dict[str, Any] = field(default_factory=dict)
    given: dict[str, str] = field(default_factory=dict)
    """For each data option, a digest of what a command last gave."""
    chosen: dict[str, list[str]] = field(default_factory=dict)
    """For each setting that lcurve chose, digests of its choice. Any other value is the user's.

    There are two while the sweep file is being replaced, so that a stop leaves either one known.
    """
    stages: dict[int, Stage] = field(default_factory=dict)


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def read_record(folder: Path) -> Record | None:
    path = folder / RECORD
    if not path.exists():
        return None
    check_file(path, _KIND)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise StoreError(
                f"{path} has format version {stored['format_version']}, and this lcurve reads up "
                f"to {FORMAT_VERSION}. Upgrade lcurve to open it."
            )
        stages = [_stage(fields) for fields in stored["stages"]]
        return Record(
            question=stored["question"],
            given=stored["given"],
            chosen=stored["chosen"],
            stages={stage.number: stage for stage in stages},
        )
    except (ValueError, KeyError, TypeError):
        raise StoreError(
            f"{path} is damaged. Restore it from a backup, or remove it: the stages' results "
            "stay, and only their questions and verdicts are lost."
        ) from None


def write_record(folder: Path, record: Record) -> None:
    document = {
        "kind": "lcurve study",
        "format_version": FORMAT_VERSION,
        "question": record.question,
        "stages": [asdict(record.stages[number]) for number in sorted(record.stages)],
        "given": record.given,
        "chosen": record.chosen,
    }
    # A question's options may be NumPy's numbers.
    text = json.dumps(document, indent=2, ensure_ascii=False, default=lambda number: number.item())
    write_file(folder / RECORD, f"{text}\n".encode(), _KIND)


def _stage(fields: dict[str, Any]) -> Stage:
    measured = fields["measurement"]
    measurement = None if measured is None else Measurement(**measured)
    return replace(Stage(**fields), measurement=measurement)
