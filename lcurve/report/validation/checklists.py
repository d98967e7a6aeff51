"""Which items of TRIPOD+AI and REMARK a validation's page covers, and which the authors must."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files

from lcurve.locked.validation import Evidence


@dataclass(frozen=True)
class Item:
    number: str
    topic: str
    given: str
    """What the page gives; empty if nothing."""
    left: str
    """What the authors must add; empty if nothing."""


@dataclass(frozen=True)
class Checklist:
    name: str
    source: str
    scope: str
    covered: list[Item]
    """Wholly or in part."""
    left: list[Item]


def checklists(evidence: Evidence) -> list[Checklist]:
    text = (files(__package__) / "checklists.toml").read_text("utf-8")
    facts, lists = _facts(evidence), []
    for checklist in tomllib.loads(text)["checklist"]:
        items = [_item(entry, facts) for entry in checklist["items"]]
        covered = [item for item in items if item.given]
        left = [item for item in items if not item.given]
        lists.append(
            Checklist(checklist["name"], checklist["source"], checklist["scope"], covered, left)
        )
    return lists


def _item(entry: dict[str, str], facts: Collection[str]) -> Item:
    is_covered = "needs" not in entry or entry["needs"] in facts
    given = entry.get("given", "") if is_covered else ""
    return Item(entry["item"], entry["topic"], given, entry.get("left", ""))


def _facts(evidence: Evidence) -> set[str]:
    """Those that an item may need of this validation."""
    claim = evidence.model.claim
    facts = {
        "bar": evidence.judgement.shown is not None,
        "planned size": claim is not None and claim.patients > 0,
        "training set": evidence.model.training is not None,
        "covariates": any(not each.is_outcome for each in evidence.characteristics),
        "subgroups": bool(evidence.by),
        "cut-off": evidence.model.threshold is not None,
        "risk groups": bool(evidence.risk_groups),
    }
    return {name for name, holds in facts.items() if holds}
