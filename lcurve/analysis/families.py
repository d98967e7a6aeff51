"""How the models of a cube are related: which are controls, and which differ in one setting."""

from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from lcurve.pipeline.identity import as_text
from lcurve.pipeline.records import (
    SPOILED_GENES,
    Record,
    ending,
    role_of,
    settings_of,
)
from lcurve.store.migrations import family_in_format_1
from lcurve.store.schema import attribute

Identity = Record


@dataclass(frozen=True)
class Family:
    """Models that differ only in one setting."""

    name: str
    """As in the sweep file, without the ending that the setting's value adds."""
    setting: str
    members: dict[Any, str]
    """Model names by value; rising, if the values are numbers."""
    mode: str = ""
    """How genes are spoiled, if their number is the setting."""

    @property
    def is_ordered(self) -> bool:
        return all(type(value) in (int, float) for value in self.members)


def identities(cube: xr.Dataset) -> dict[str, Identity]:
    """Each model's resolved settings. They are only ever read as data."""
    return {name: settings_of(record) for name, record in _records(cube).items()}


def is_control(identity: Identity) -> bool:
    return role_of(identity) != "candidate"


def control_models(cube: xr.Dataset) -> list[str]:
    """The models that learn shuffled outcomes or are tested on spoiled samples."""
    return [name for name, identity in identities(cube).items() if is_control(identity)]


def candidates(cube: xr.Dataset) -> list[str]:
    """The models that are not controls, or all of them if there are only controls."""
    models = identities(cube)
    return [name for name, identity in models.items() if not is_control(identity)] or list(models)


def with_costs(cube: xr.Dataset) -> list[str]:
    """The models that have an expected cost, because they set priors or costs."""
    return [name for name, it in identities(cube).items() if it.get("priors") or it.get("costs")]


def same_costs(cube: xr.Dataset, first: str, second: str) -> bool:
    """Whether two models' expected costs are in the same units."""
    models = identities(cube)
    return all(models[first].get(key) == models[second].get(key) for key in ("priors", "costs"))


def permuted_controls(cube: xr.Dataset) -> dict[str, str]:
    """From each model that has one, to the same model with `permute = true`."""
    records = _records(cube)
    keys = {name: _key(record, "permute") for name, record in records.items()}
    controls = {keys[name]: name for name, record in records.items() if record.get("permute")}
    return {
        name: controls[keys[name]]
        for name, record in records.items()
        if not record.get("permute") and keys[name] in controls
    }


def varied_families(cube: xr.Dataset) -> list[Family]:
    """The families that `vary` made, without their controls."""
    found: dict[tuple[str, str, str], dict[Any, str]] = {}
    for name, record in _records(cube).items():
        for setting, value in record["varied"].items():
            if setting != SPOILED_GENES and not is_control(record):
                # A table that was edited between runs may have left members of two kinds.
                key = _family_name(record, setting), setting, _key(record, setting)
                found.setdefault(key, {})[value] = name
    return [_family(name, setting, members) for (name, setting, _), members in found.items()]


def corruption_series(cube: xr.Dataset) -> list[Family]:
    """Models that differ in how many genes they spoil, also if each has a table of its own.

    The same model without `corrupt`, if the cube has it, joins at count 0.
    """
    records = _records(cube)
    intact = {_intact_key(it): name for name, it in records.items() if not it.get("corrupt")}
    found: dict[str, dict[int, str]] = {}
    for name, record in records.items():
        if corrupt := record.get("corrupt"):
            members = found.setdefault(_key(record, SPOILED_GENES), {})
            if (twin := intact.get(_intact_key(record))) is not None:
                members.setdefault(0, twin)
            members[corrupt["count"]] = name
    series = []
    for members in found.values():
        last = records[members[max(members)]]
        name = _family_name(last, SPOILED_GENES)
        series.append(_family(name, SPOILED_GENES, members, last["corrupt"]["mode"]))
    return series


def _records(cube: xr.Dataset) -> dict[str, Record]:
    stored = attribute(cube, "models")
    names = cube["model"].values.ravel().tolist()
    return {name: family_in_format_1(name, stored[name]) | stored[name] for name in names}


def _family(name: str, setting: str, members: dict[Any, str], mode: str = "") -> Family:
    family = Family(name, setting, members, mode)
    return replace(family, members=dict(sorted(members.items()))) if family.is_ordered else family


def _family_name(record: Record, setting: str) -> str:
    others = (ending(key, value) for key, value in record["varied"].items() if key != setting)
    return record["family"] + "".join(others)


def _intact_key(record: Record) -> str:
    # Spoiling brings in median imputation by itself, which leaves an intact sample as it is.
    impute = record.get("impute") or {"method": "median"}
    return _key(record | {"impute": None if impute["method"] == "median" else impute}, "corrupt")


def _key(record: Record, without: str) -> str:
    """The same for models that are alike but for one setting, such as "select.count"."""
    settings, (table, _, key) = settings_of(record), without.partition(".")
    inside = settings.get(table)
    # Another method has other settings, and a pipeline's settings lie deeper.
    is_one_key = isinstance(inside, dict) and key in inside and key != "method"
    return as_text(settings | {table: {**inside, key: None} if is_one_key else None})  # type: ignore[dict-item]
