"""One stage of a model, an unfitted estimator with its grid, built from the user's settings."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

from lcurve.cohort.gene_ids import GeneIds
from lcurve.errors import InputError
from lcurve.models.registry import METHODS
from lcurve.models.risk_scores import final_step
from lcurve.outcomes import OUTCOMES
from lcurve.pipeline.identity import describe, digest, public_path, recorded_params
from lcurve.steps.recipes import STEPS, Recipe
from lcurve.text import listing, suggestion

# Set at each fit, so they are neither the user's to choose nor part of a model's identity.
_MANAGED = ("preprocessor",)


@dataclass(frozen=True)
class Stage:
    role: str
    """One of impute, select, reduce and method."""
    recipe: Recipe | None
    """None for an estimator that is not lcurve's."""
    estimator: Any
    grid: dict[str, list[Any]]
    identity: dict[str, Any]
    key: str = field(init=False)
    unseeded: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        params = self.estimator.get_params()
        unseeded = [n for n in params if n.endswith("random_state") and params[n] is None]
        object.__setattr__(self, "unseeded", tuple(unseeded))
        object.__setattr__(self, "key", digest([self.role, self.identity]))

    @property
    def reads_labels(self) -> bool:
        return self.recipe is None or self.recipe.reads_labels

    def build(self, seed: int) -> Any:
        """A fresh copy, seeded wherever the user has not fixed a seed."""
        return clone(self.estimator).set_params(**dict.fromkeys(self.unseeded, seed))


def step_stage(
    role: str, table: Mapping[str, Any], genes: Sequence[str], base: str | None, outcome: str
) -> Stage:
    """The stage for an `impute`, `select` or `reduce` table. A list of values is a grid."""
    settings = dict(table)
    name = settings.pop("method", None)
    if not isinstance(name, str) or name not in STEPS[role]:
        raise InputError(f"{role}.method is {name!r}. {suggestion(name, STEPS[role])}")
    suited = [
        key for key, row in STEPS[role].items() if not row.reads_labels or outcome in row.outcomes
    ]
    if name not in suited:
        raise InputError(
            f"{role}.method is {name!r}, which cannot learn from {OUTCOMES[outcome].noun}. "
            f"Use one of {listing(suited, len(suited))}."
        )
    recipe = STEPS[role][name].for_outcome(outcome)
    if name == "panel":
        return _panel_stage(recipe, settings, genes, base)

    lists = {
        key: list(value)
        for key, value in settings.items()
        if role != "impute" and isinstance(value, list | tuple | range)
    }
    for key, values in lists.items():
        if not values:
            raise InputError(f"{role}.{key} is an empty list. Give a value, or several to tune.")
    settings |= {key: values[0] for key, values in lists.items()}
    grid = {key: values for key, values in lists.items() if len(values) > 1}
    estimator = _configured(recipe.load()(**recipe.defaults), settings, grid, role)
    identity = {"method": name, **_own_params(estimator), **describe(grid)}
    return Stage(role, recipe, estimator, grid, identity)


def _panel_stage(
    recipe: Recipe, settings: dict[str, Any], genes: Sequence[str], base: str | None
) -> Stage:
    panel = settings.get("genes")
    if set(settings) != {"genes"} or panel is None or isinstance(panel, int | float | Mapping):
        raise InputError(
            f"select has {describe(settings)}, but a panel takes `genes` alone: "
            '"pam50", a list of genes, or a file.'
        )
    columns = GeneIds(genes).panel(panel if hasattr(panel, "__iter__") else str(panel), base)
    identity = {"method": "panel", "genes": [str(genes[column]) for column in columns]}
    return Stage("select", recipe, recipe.load()(tuple(columns)), {}, identity)


def method_stage(
    method: Any, params: Mapping[str, Any], tune: Mapping[str, list[Any]], outcome: str
) -> Stage:
    """The stage for a model's `method`, `params` and `tune`."""
    for key in set(params) & set(tune):
        raise InputError(f"{key!r} is in both params and tune. Keep it in one of them.")
    ours = {
        name: row.for_outcome(outcome) for name, row in METHODS.items() if outcome in row.outcomes
    }
    recipe = ours.get(method) if isinstance(method, str) else None
    if recipe:
        estimator = recipe.load()(**recipe.defaults)
    else:
        estimator = _given_estimator(method, params, outcome, list(ours))
        path = f"{type(estimator).__module__}:{type(estimator).__name__}"
        same = (item for item in ours.items() if item[1].path == path)
        method, recipe = next(same, (public_path(type(estimator)), None))
    if recipe and getattr(estimator, "preprocessor", None) is not None:
        raise InputError(
            "a sweep sets a method's preprocessor itself. Use `select` and `reduce`, or give "
            "a scikit-learn pipeline as the method."
        )

    own_grid = {key: tune[key] for key in recipe.own_grid if key in tune} if recipe else {}
    grid = {key: values for key, values in tune.items() if key not in own_grid}
    settings = {**params, **own_grid, **{key: values[0] for key, values in grid.items()}}
    estimator = _configured(estimator, settings, grid, "params")
    _use_one_thread(estimator)
    if recipe is None:
        whole = describe(estimator)
        identity = {"method": whole["class"], "params": whole["params"]}
    else:
        identity = {"method": method, "params": _own_params(estimator)}
    return Stage("method", recipe, estimator, grid, {**identity, "tune": describe(grid)})


def _given_estimator(method: Any, params: Mapping[str, Any], outcome: str, ours: list[str]) -> Any:
    """A fresh copy of an estimator given as an import path, a class or an object."""
    found = method
    kind, example, mixin, _ = OUTCOMES[outcome].estimators
    if isinstance(method, str):
        if ":" not in method:
            advice = f"method is {method!r}. {suggestion(method, ours)}"
            if method in METHODS:
                advice = (
                    f"method is {method!r}, which cannot predict {OUTCOMES[outcome].noun}. "
                    f"Use one of {listing(ours)}."
                )
            raise InputError(f'{advice} Any other {kind} goes by import path, such as "{example}".')
        try:
            found = resolve_name(method)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"method is {method!r}, which cannot be imported: {error}. Check the spelling, "
                "and install its package or put its folder on PYTHONPATH."
            ) from None
    not_one = InputError(
        f"method is {method!r}, which is not a {kind}. Name a class or object that derives from "
        f"{mixin} and BaseEstimator, a pipeline that ends in one, or one of {listing(ours)}."
    )
    if not all(hasattr(found, name) for name in ("fit", "get_params", "__sklearn_tags__")):
        raise not_one
    try:
        if isinstance(found, type):
            required = inspect.signature(found).parameters.values()
            names = [each.name for each in required if each.default is each.empty]
            found = found(**{name: params[name] for name in names if name in params})
        estimator = clone(found)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"method {method!r} cannot be built: {error}. Check params.") from None
    if _outcome_of(estimator) != outcome:
        raise not_one
    return estimator


def _outcome_of(estimator: Any) -> str | None:
    estimator = final_step(estimator)
    if not hasattr(estimator, "predict"):
        return None
    by_tag = {kind.estimators.tag: kind for kind in OUTCOMES.values()}
    untagged = by_tag[None]
    # scikit-learn has no tag for survival, and some of scikit-survival's estimators are regressors.
    if any(base.__name__ == untagged.estimators.mixin for base in type(estimator).__mro__):
        return untagged.name
    found = by_tag.get(get_tags(estimator).estimator_type)
    return None if found is None else found.name


def _configured(
    estimator: Any,
    settings: Mapping[str, Any],
    grid: Mapping[str, list[Any]],
    where: str,
) -> Any:
    """The estimator with these settings, once they and every value of the grid are checked."""
    allowed = [name for name in estimator.get_params() if name not in _MANAGED]
    for key in settings:
        if key not in allowed:
            advice = suggestion(key, allowed) if allowed else "It takes none."
            raise InputError(f"{where} has the unknown setting {key!r}. {advice}")
    try:
        _check(estimator.set_params(**clone(dict(settings), safe=False)))
        for key, values in grid.items():
            for value in values:
                _check(clone(estimator).set_params(**{key: value}))
    except (ValueError, TypeError) as error:
        raise InputError(f"{where}: {error}") from None
    return estimator


def _parts(estimator: Any) -> list[Any]:
    """The estimator and all those inside it."""
    inside = estimator.get_params().values()
    return [estimator, *(p for p in inside if hasattr(p, "get_params") and not isinstance(p, type))]


def _check(estimator: Any) -> None:
    for part in _parts(estimator):
        if hasattr(part, "check_settings"):
            part.check_settings()
        elif hasattr(part, "_parameter_constraints"):
            part._validate_params()


def _use_one_thread(estimator: Any) -> None:
    # None means one thread to scikit-learn, but every core to xgboost and LightGBM.
    for part in _parts(estimator):
        jobs = part.get_params(deep=False).get("n_jobs", 1)
        if jobs != 1:
            part.set_params(n_jobs=None if type(part).__module__.startswith("sklearn.") else 1)


def _own_params(estimator: Any) -> dict[str, Any]:
    return {
        name: describe(value)
        for name, value in recorded_params(estimator).items()
        if not (value is None and name in (*_MANAGED, "random_state"))
    }
