"""Whether a sweep's cells may join those that a store already holds."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lcurve.depths import FULL, depth_label
from lcurve.pipeline.identity import as_text, comparable, digest, portable
from lcurve.pipeline.records import Record, settings_of
from lcurve.text import joined, listing

# Reading a cube compares too, and should not wait for scikit-learn to load.
if TYPE_CHECKING:
    from lcurve.sweep.plan import Plan

Attributes = Mapping[str, Any]

_MARK_LENGTH = 8


def changed_foundations(stored: Attributes, new: Attributes) -> list[str]:
    """Changes that every cell depends on, as clauses."""
    changes = []
    if stored["fingerprint"] != new["fingerprint"]:
        detail = _differences(json.loads(stored["cohort"]), json.loads(new["cohort"]))
        changes.append(f"the cohort changed ({detail or 'its ids, values, labels or groups'})")
    if stored["seed"] != new["seed"]:
        changes.append(f"the seed changed from {stored['seed']} to {new['seed']}")
    before, after = (json.loads(each["sweep"]).get("draws", 1) for each in (stored, new))
    if before != after and json.loads(stored["axes"])["depth"] != [depth_label(FULL)]:
        changes.append(f"the draws changed from {before} to {after}")
    if detail := _differences(json.loads(stored["split"]), json.loads(new["split"])):
        changes.append(f"the split changed ({detail})")
    return changes


def changed_models(stored: Attributes, new: Attributes) -> dict[str, str]:
    """For each name that now stands for another model, a clause that says how."""
    before, after = json.loads(stored["models"]), json.loads(new["models"])
    changes = {name: _change(before[name], after[name]) for name in after if name in before}
    return {name: f"model {name!r} changed ({how})" for name, how in changes.items() if how}


def continuing(plan: "Plan", stored: Attributes) -> "Plan":
    """The plan with the seeds that its unchanged models had, which an upgrade might have moved."""
    before, seed_keys, unrecorded = json.loads(stored["models"]), {}, []
    for model in plan.models:
        if (old := before.get(model.name)) and not _change(old, model.record):
            seed_keys[model.fit_key] = old["seed_key"]
            if old.get("code", {}) is None and model.dependencies.code:
                unrecorded.append(model.name)
    notes = (
        f"An earlier lcurve fitted {listing(unrecorded)}, so this one cannot tell whether your "
        "code was edited since. It is taken to be unchanged, and watched from now on. If you have "
        "edited it, give the model a new name.",
    )
    models = [
        replace(
            model,
            seed_key=seed_keys.get(model.fit_key, model.seed_key),
            notes=model.notes + (notes if model.name in unrecorded else ()),
        )
        for model in plan.models
    ]
    return replace(plan, models=models)


def merged(stored: Attributes, new: Attributes) -> dict[str, Any]:
    """The new attributes, still describing the cells that earlier sweeps left."""
    models = json.loads(stored["models"]) | json.loads(new["models"])
    versions = json.loads(stored["versions"])
    for package, version in json.loads(new["versions"]).items():
        known = versions.get(package, version).split(", ")
        versions[package] = ", ".join(dict.fromkeys([*known, version]))
    return {**new, "models": json.dumps(models), "versions": json.dumps(versions)}


def ways_to_accept(stored: Attributes, new: Attributes, names: list[str]) -> str:
    """How to keep the cells of those models whose settings stand, and only the code was edited."""
    before, after = json.loads(stored["models"]), json.loads(new["models"])
    marks = {
        after[name]["family"]: _mark(before[name], after[name])
        for name in names
        if after[name].get("code") and not _changed_settings(before[name], after[name])
    }
    if not marks:
        return ""
    additions = [f'accept_edit = "{mark}" to model {family!r}' for family, mark in marks.items()]
    return f"If the edit changes no result, keep the cells: add {joined(additions)}."


def _change(before: Record, after: Record) -> str:
    """How a model differs from the one stored under its name; "" if it is the same model."""
    settings = _changed_settings(before, after)
    if after.get("accept_edit") == _mark(before, after):
        return settings
    clauses = [settings, *_changed_libraries(before, after)]
    clauses.append(_changed_code(before, after, has_same_settings=not settings))
    return "; ".join(filter(None, clauses))


def _changed_settings(before: Record, after: Record) -> str:
    return _differences(*(comparable(portable(settings_of(each))) for each in (before, after)))


def _changed_libraries(before: Record, after: Record) -> Iterator[str]:
    for library, version in after.get("libraries", {}).items():
        old = before.get("libraries", {}).get(library, version)
        if version not in old.split(", "):
            yield f"its cells were fitted with {library} {old}, and this is {version}"


def _changed_code(before: Record, after: Record, *, has_same_settings: bool) -> str:
    old, new = before.get("code", {}), after.get("code", {})
    if old is None or new is None:
        unedited = before.get("unedited_seed_keys", [after["seed_key"]])
        if has_same_settings and after["seed_key"] not in unedited:
            return "its code was edited, or this is another version of Python"
        return ""
    edited = [name for name in old if new.get(name, old[name]) != old[name]]
    # A piece comes or goes with other settings, or if a library is now a folder of code.
    if not edited and has_same_settings:
        edited = sorted(old.keys() ^ new.keys())
    return f"the code of {listing(edited, 4)} was edited" if edited else ""


def _mark(before: Record, after: Record) -> str:
    """It stands for one edit, so that a key left in a sweep file accepts no later one."""
    states = [[record.get("code"), record.get("libraries")] for record in (before, after)]
    return digest(states)[:_MARK_LENGTH]


def _differences(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> str:
    clauses = []
    for key in dict.fromkeys([*before, *after]):
        old, new = before.get(key), after.get(key)
        # A model's parameter that is None differs from one that is left at its default.
        is_set_once = prefix and (key in before) != (key in after)
        if as_text(old) == as_text(new) and not is_set_once:
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            clauses.append(_differences(old, new, f"{prefix}{key}."))
        elif _are_same_steps(old, new):
            clauses.append(_differences(dict(old), dict(new), f"{prefix}{key}."))  # type: ignore[arg-type]
        elif is_set_once:
            now = "no longer set" if key in before else f"now {as_text(new):.60}"
            clauses.append(f"{prefix}{key} is {now}")
        elif len(as_text(old)) + len(as_text(new)) > 120:
            clauses.append(f"{prefix}{key} differs")
        else:
            clauses.append(f"{prefix}{key} was {as_text(old)}, now {as_text(new)}")
    return "; ".join(clauses[:4])


def _are_same_steps(old: Any, new: Any) -> bool:
    """Whether both are a pipeline's list of (name, step), with the same names."""
    names = [
        [step[0] for step in steps]
        for steps in (old, new)
        if isinstance(steps, list)
        and all(isinstance(s, list) and len(s) == 2 and isinstance(s[0], str) for s in steps)
    ]
    return len(names) == 2 and names[0] == names[1] and len(set(names[0])) == len(names[0])
