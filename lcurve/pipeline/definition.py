"""A model as the user writes it: one `[models.NAME]` table, which may stand for a family."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from lcurve.pipeline.identity import describe, portable
from lcurve.pipeline.records import SPOILED_GENES, ending
from lcurve.settings_table import SettingsTable
from lcurve.text import listing

MAX_VARIED = 50

_VARIABLE_TABLES = ("params", "impute", "select", "reduce", "corrupt")

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, strict=True)]


def _table(value: Any) -> Any:
    return {"method": value} if isinstance(value, str) else value


StepTable = Annotated[dict[str, Any] | None, BeforeValidator(_table)]


class Corruption(SettingsTable):
    """Spoil `count` genes of each test sample. A list of counts gives one model for each."""

    count: Count | Annotated[list[Count], Field(min_length=1)]
    mode: Literal["missing", "flip"] = "missing"
    bounds: tuple[float, float] | None = None
    """The range within which "flip" mirrors a value; by default, the gene's training range."""

    @field_validator("bounds")
    @classmethod
    def _ordered(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and not -float("inf") < bounds[0] < bounds[1] < float("inf"):
            raise ValueError(f"bounds is {list(bounds)}, but must be two finite numbers, low first")
        return bounds


class Member(NamedTuple):
    """One model of a family."""

    name: str
    model: "Model"
    varied: dict[str, Any]
    """Its value of each setting that differs within the family."""


class Model(SettingsTable):
    """A method with the steps before it: impute, select, reduce.

    Parameters
    ----------
    method : str or estimator
        A built-in name, "module:Class", or a scikit-learn estimator.
    params : dict, optional
        The method's fixed settings.
    tune : dict of lists, optional
        Settings to choose among, inside each training set.
    impute, select, reduce : str or dict, optional
        A step's name, or a table with `method` and its settings.
    inputs : list of str, optional
        ["genes"] or ["covariates"] for that alone. The default is both, where `data.covariates`
        names any.
    vary : dict, optional
        One setting, such as "select.count", and a list of its values. Each value gives a model of
        its own, so they are compared and not tuned.
    priors, costs : dict, optional
        By class. `priors` may be "equal", and a class's cost may be a table by predicted class.
    permute : bool, default False
        Shuffle the training outcomes, as a control.
    corrupt : dict, optional
        Make `count` genes of each test sample fail, as a control.
    accept_edit : str, optional
        Keep the model's stored cells after an edit to your code that changes no result. The run
        that notices the edit gives the value, which stands for that edit alone.

    Examples
    --------
    >>> Model(method="lda", reduce="pca").describe()
    {'method': 'lda', 'reduce': {'method': 'pca'}}
    >>> family = Model(method="lda", select="anova", vary={"select.count": [5, 20]})
    >>> [member.name for member in family.members("panel")]
    ['panel_5', 'panel_20']
    """

    method: Any
    params: dict[str, Any] = {}
    tune: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    impute: StepTable = None
    select: StepTable = None
    reduce: StepTable = None
    inputs: Annotated[list[Literal["genes", "covariates"]], Field(min_length=1)] | None = None
    vary: dict[str, list[Any]] = {}
    permute: bool = False
    corrupt: Corruption | None = None
    priors: Literal["equal"] | dict[str, Amount] | None = None
    costs: dict[str, Amount | dict[str, Amount]] | None = None
    accept_edit: str | None = None

    def describe(self) -> dict[str, Any]:
        """The keys that differ from their defaults, as JSON values."""
        given = {
            name: value.model_dump(exclude_none=True) if isinstance(value, Corruption) else value
            for name, value in self
            if name == "method" or value
        }
        return {name: portable(describe(value)) for name, value in given.items()}

    def members(self, name: str) -> list[Member]:
        """The models that this table stands for: itself, unless a setting is varied."""
        settings = dict(self.vary)
        if self.corrupt and isinstance(self.corrupt.count, list):
            settings[SPOILED_GENES] = sorted(set(self.corrupt.count))
        members = [Member(name, self.model_copy(update={"vary": {}}), {})]
        for setting, values in settings.items():
            members = [
                Member(
                    member.name + ending(setting, value),
                    member.model._with(setting, value),
                    member.varied | {setting: value},
                )
                for member in members
                for value in values
            ]
        return members

    def _with(self, setting: str, value: Any) -> Self:
        role, _, key = setting.partition(".")
        table = getattr(self, role)
        changed = (
            table.model_copy(update={key: value})
            if isinstance(table, Corruption)
            else {**(table or {}), key: value}
        )
        return self.model_copy(update={role: changed})

    @model_validator(mode="before")
    @classmethod
    def _varied_corruption_is_a_list_of_counts(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or not isinstance(keys.get("vary"), Mapping):
            return keys
        vary, corrupt = dict(_dotted(keys["vary"])), keys.get("corrupt") or {}
        if SPOILED_GENES in vary and isinstance(corrupt, dict) and "count" not in corrupt:
            keys = keys | {"corrupt": corrupt | {"count": vary.pop(SPOILED_GENES)}}
        return keys | {"vary": vary}

    @field_validator("vary")
    @classmethod
    def _one_setting_with_plain_values(cls, vary: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if len(vary) > 1:
            raise ValueError(f"it has {listing(vary)}. Vary one setting in each model.")
        for setting, values in vary.items():
            role, _, key = setting.partition(".")
            if role not in _VARIABLE_TABLES or not key or (role == "corrupt" and key != "count"):
                raise ValueError(
                    f"{setting!r} cannot be varied. Name a setting with its table, as in "
                    '"params.C", "select.count", "reduce.components" or "impute.method".'
                )
            if not all(map(_can_name_a_model, values)):
                raise ValueError("each value must be a number or a word, to go in a model's name.")
            if not 1 <= len(values) <= MAX_VARIED or len(set(map(str, values))) < len(values):
                raise ValueError(f"give {setting} 1 to {MAX_VARIED} values, each once.")
        return vary

    @model_validator(mode="after")
    def _varied_setting_stands_once(self) -> Self:
        for setting in self.vary:
            role, _, key = setting.partition(".")
            table = dict(getattr(self, role) or {})
            if key in table or (role == "params" and key in self.tune):
                raise ValueError(f"{setting} is varied, and also set or tuned. Keep it in `vary`.")
            if role != "params" and "method" not in (*table, key):
                raise ValueError(f"vary has {setting}, but the model has no `{role}`. Add one.")
        return self


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML reads select.count as a table inside a table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple | range | np.ndarray):
            yield f"{prefix}{key}", [v.item() if isinstance(v, np.generic) else v for v in value]
        else:
            yield f"{prefix}{key}", value


def _can_name_a_model(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return (
        value is None or isinstance(value, int) or (isinstance(value, str) and value.isprintable())
    )
