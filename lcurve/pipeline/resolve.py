"""Check models against a cohort, and turn them into what a worker needs to fit them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lcurve.cohort.gene_ids import GeneIds
from lcurve.errors import InputError
from lcurve.outcomes import OUTCOMES
from lcurve.pipeline.decisions import check_class_names, cost_matrix, prior_vector
from lcurve.pipeline.definition import Corruption, Member, Model
from lcurve.pipeline.identity import describe, digest, portable
from lcurve.pipeline.records import Record, role_of
from lcurve.pipeline.stages import Stage, method_stage, step_stage
from lcurve.pipeline.user_code import Dependencies, confirm_dependencies, dependencies_of
from lcurve.text import listing


@dataclass(frozen=True, eq=False)
class ResolvedModel:
    name: str
    family: str
    """The name of its table in the sweep file."""
    varied: dict[str, Any]
    identity: dict[str, Any]
    """Every setting that decides the results, defaults and panel contents included."""
    fit_key: str
    """Models with the same key give the same fit: they differ at most in `corrupt`."""
    seed_key: str
    """Seeds the fits. It follows the settings, and a cube that holds the model keeps its own."""
    dependencies: Dependencies
    steps: tuple[Stage, ...]
    method: Stage
    classes: tuple[str, ...]
    class_params: dict[str, Any]
    """The classifier's parameters that hold class names."""
    priors: NDArray[np.float64] | None
    costs: NDArray[np.float64] | None
    """By [true, predicted] class."""
    notes: tuple[str, ...] = ()
    accept_edit: str | None = None

    @property
    def record(self) -> Record:
        """What a cube keeps of the model."""
        found = {name: value for name, value in vars(self.dependencies).items() if value}
        if self.accept_edit:
            found["accept_edit"] = self.accept_edit
        place = {"family": self.family, "varied": self.varied, "role": role_of(self.identity)}
        return {**self.identity, **place, **found, "seed_key": self.seed_key}

    def confirm_dependencies(self) -> None:
        """Raise unless this process has the code and libraries that the model was resolved with."""
        confirm_dependencies(self.dependencies)


def resolve_models(
    models: Mapping[str, Model],
    *,
    genes: Sequence[str] | NDArray[Any],
    classes: Sequence[str] | NDArray[Any],
    has_missing: bool,
    base: str | None = None,
    outcome: str = "classes",
    covariates: Iterable[str] | None = None,
) -> list[ResolvedModel]:
    """Refuse every bad setting, or return the models with one for each varied value.

    `covariates` are the names of the cohort's, or its table of them.
    """
    has_covariates = covariates is not None and len(list(covariates)) > 0
    gene_ids, class_names = GeneIds(genes), tuple(str(name) for name in classes)
    resolved: dict[str, ResolvedModel] = {}
    for name, model in models.items():
        for member in model.members(name):
            if member.name in resolved:
                raise InputError(
                    f"Two models are called {member.name!r}, since `vary` and a list of counts in "
                    "`corrupt` add each value to a model's name. Rename one of them."
                )
            try:
                resolved[member.name] = _resolve(
                    name, member, gene_ids, class_names, has_missing, base, outcome, has_covariates
                )
            except InputError as error:
                raise InputError(f"Model {name!r}: {error}") from None
    return list(resolved.values())


def _resolve(
    family: str,
    member: Member,
    genes: list[str],
    classes: tuple[str, ...],
    has_missing: bool,
    base: str | None,
    outcome: str,
    has_covariates: bool,
) -> ResolvedModel:
    model = member.model
    method = method_stage(model.method, model.params, model.tune, outcome)
    inputs = _inputs(model, method, has_covariates)
    has_missing = has_missing and "genes" in inputs
    if method.recipe and method.recipe.two_classes and len(classes) != 2:
        raise InputError(
            f"{method.identity['method']} tells two classes apart, but the label has "
            f"{len(classes)}: {listing(classes)}. Use a label with two, or another method."
        )
    will_miss = has_missing or (model.corrupt is not None and model.corrupt.mode == "missing")
    tables = {
        "impute": model.impute or ({"method": "median"} if will_miss else None),
        "select": model.select,
        "reduce": model.reduce,
    }
    steps = [
        step_stage(role, table, genes, base, outcome) for role, table in tables.items() if table
    ]
    # An assay measures only its panel, so nothing may be imputed from genes outside it.
    steps.sort(key=lambda step: step.identity["method"] != "panel")
    n_selected = _check_widths(steps, len(genes))

    if (model.priors or model.costs) and not classes:
        raise InputError(
            f"priors and costs are for classes, but the outcome is {OUTCOMES[outcome].noun}. "
            "Remove them."
        )
    priors = prior_vector(model.priors, classes) if model.priors else None
    costs = cost_matrix(model.costs, classes) if model.costs else None
    if (model.priors or model.costs) and not hasattr(method.estimator, "predict_proba"):
        raise InputError(
            f"priors and costs act on class probabilities, which {method.identity['method']} does "
            "not give. Remove them, or use a classifier with predict_proba."
        )
    identity = {
        **method.identity,
        **dict.fromkeys(tables),
        **{step.role: step.identity for step in steps},
        "permute": model.permute,
        "priors": None if priors is None else priors.tolist(),
        "costs": None if costs is None else costs.tolist(),
    }
    notes: tuple[str, ...] = ()
    if has_covariates:
        identity["inputs"] = inputs
        if not model.inputs and "covariates" not in inputs:
            notes += (f"Model {family!r} uses the genes alone: its method takes no covariates.",)
    if has_missing and not model.impute:
        notes += (f"Model {family!r} fills missing values with training medians.",)
    dependencies = dependencies_of([method.estimator, method.grid])
    corrupt = model.corrupt and _corruption(model.corrupt, n_selected)
    return ResolvedModel(
        name=member.name,
        family=family,
        varied=member.varied,
        identity={**portable(identity), "corrupt": corrupt},
        fit_key=digest([identity, dependencies.code]),
        seed_key=digest(identity),
        dependencies=dependencies,
        steps=tuple(steps),
        method=method,
        classes=classes,
        class_params=_class_params(method, classes),
        priors=priors,
        costs=costs,
        notes=notes,
        accept_edit=model.accept_edit,
    )


def _inputs(model: Model, method: Stage, has_covariates: bool) -> list[str]:
    takes_covariates = method.recipe is None or method.recipe.takes_covariates
    if model.inputs is None:
        return ["genes", "covariates"] if has_covariates and takes_covariates else ["genes"]
    if "covariates" in model.inputs and not has_covariates:
        raise InputError(
            'inputs has "covariates", but none are declared. Name their columns in data.covariates.'
        )
    if "covariates" in model.inputs and not takes_covariates:
        raise InputError(
            f"{method.identity['method']} takes no covariates. Remove inputs, or use another "
            "method, such as elastic_net."
        )
    for_genes = [key for key in ("impute", "select", "reduce", "corrupt") if getattr(model, key)]
    if for_genes and "genes" not in model.inputs:
        raise InputError(
            f"{for_genes[0]} acts on genes, but inputs has covariates alone. Remove one of the two."
        )
    return sorted(set(model.inputs), reverse=True)


def _check_widths(steps: list[Stage], n_genes: int) -> int:
    """Follow the number of genes through the steps; return the fewest that `select` may keep."""
    for step in steps:
        if step.identity["method"] == "panel":
            n_genes = len(step.identity["genes"])
        elif step.role == "select":
            counts = step.grid.get("count", [step.identity.get("count") or 1])
            if max(counts) > n_genes:
                raise InputError(
                    f"select.count is {max(counts):,}, but the cohort has {n_genes:,} genes. "
                    "Lower it, or give a fraction."
                )
            if hasattr(step.estimator, "n_kept"):
                choices = [{key: value} for key in step.grid for value in step.grid[key]] or [{}]
                n_genes = min(
                    clone(step.estimator).set_params(**c).n_kept(n_genes) for c in choices
                )
    return n_genes


def _class_params(method: Stage, classes: tuple[str, ...]) -> dict[str, Any]:
    ours = method.recipe.class_params if method.recipe else ()
    tuned = [(key, value) for key, values in method.grid.items() for value in values]
    named = {
        key: value
        for key, value in [*method.estimator.get_params().items(), *tuned]
        if (key in ours and value is not None)
        or (key.endswith("class_weight") and isinstance(value, Mapping))
    }
    for key, value in named.items():
        if key in method.grid:
            raise InputError(
                f"{key} names classes, so it cannot be tuned. Put it in params, with a model for "
                "each value."
            )
        check_class_names(
            key, value if isinstance(value, Mapping | list | tuple) else [value], classes
        )
    return named


def _corruption(corrupt: Corruption, n_genes: int) -> dict[str, Any]:
    if np.max(corrupt.count) > n_genes:
        raise InputError(
            f"corrupt.count is {corrupt.count}, but the model selects {n_genes} genes. "
            f"Use at most {n_genes}."
        )
    if corrupt.bounds and corrupt.mode != "flip":
        raise InputError(
            'corrupt.bounds applies only to mode = "flip". Bounds for the values that replace '
            "missing ones go in `impute`."
        )
    return describe(corrupt.model_dump())
