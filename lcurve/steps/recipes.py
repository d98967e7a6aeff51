"""What a recipe is, and the recipes of the steps that come before a method."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self


class Reference(NamedTuple):
    short: str
    """As a sentence cites it."""
    full: str


@dataclass(frozen=True)
class Recipe:
    """How a name in a sweep file becomes an estimator.

    The class is named and not imported, so a sweep loads only the methods it uses. If it has a
    `check_settings()` method, that is called before any fit, to refuse a bad setting.
    """

    path: str
    title: str = ""
    """What a methods paragraph calls it."""
    reference: Reference | None = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Where a sweep's defaults differ from the class's."""
    reads_labels: bool = False
    """For a step: it must be refitted in every inner fold."""
    own_grid: tuple[str, ...] = ()
    """Parameters for which the method takes a list and does its own tuning."""
    class_params: tuple[str, ...] = ()
    """Parameters that users give as class names, and the classifier receives as codes."""
    two_classes: bool = False
    takes_covariates: bool = True
    has_free_covariates: bool = False
    """It leaves covariates unpenalised, so a design must give it enough samples for them."""
    other_outcomes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The class's name and title for each outcome besides classes. It is in the same module."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Those that a method, or a step that reads labels, can learn."""
        return ("classes", *self.other_outcomes)

    def for_outcome(self, outcome: str) -> Self:
        if outcome not in self.other_outcomes:
            return self
        name, title = self.other_outcomes[outcome]
        return replace(self, path=f"{self.path.partition(':')[0]}:{name}", title=title)

    @property
    def variants(self) -> list[Self]:
        return [self.for_outcome(outcome) for outcome in self.outcomes]

    @property
    def class_name(self) -> str:
        return self.path.partition(":")[2]

    @property
    def description(self) -> str:
        return f"{self.title} ({self.reference.short})" if self.reference else self.title

    def load(self) -> Any:
        return resolve_name(self.path)


def exported(name: str, package: str, recipes: Iterable[Recipe]) -> Any:
    """The recipe's class with this name, for a package's `__getattr__`."""
    for recipe in recipes:
        if recipe.class_name == name:
            return recipe.load()
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


IMPUTE = {
    "median": Recipe("lcurve.steps.impute.median:MedianImputer", "medians"),
    "emb": Recipe("lcurve.steps.impute.emb:BootstrapEMImputer", "bootstrap EM"),
    "mice": Recipe("lcurve.steps.impute.mice:ChainedImputer", "chained equations"),
}

SELECT = {
    "variance": Recipe("lcurve.steps.select:VarianceSelector", "variance"),
    "panel": Recipe("lcurve.steps.select:PanelSelector", "a fixed panel"),
    "anova": Recipe(
        "lcurve.steps.select:AnovaSelector",
        "ANOVA F",
        reads_labels=True,
        other_outcomes={
            "response": ("CorrelationSelector", "correlation with the response"),
            "survival": ("CoxScoreSelector", "Cox's score test"),
        },
    ),
    "sam": Recipe("lcurve.steps.sam:SamSelector", "the SAM statistic", reads_labels=True),
}

REDUCE = {
    "pca": Recipe("lcurve.steps.reduce.pca:PrincipalComponents", "principal components"),
    "sparse_pca": Recipe(
        "lcurve.steps.reduce.sparse_pca:SparsePrincipalComponents", "sparse principal components"
    ),
    "spectral_map": Recipe("lcurve.steps.reduce.pca:SpectralMap", "a spectral map"),
    "cap": Recipe("lcurve.steps.reduce.ordination:PrincipalCoordinates", "principal coordinates"),
    "rda": Recipe(
        "lcurve.steps.reduce.ordination:RedundancyAnalysis",
        "redundancy analysis",
        reads_labels=True,
    ),
    "cca": Recipe(
        "lcurve.steps.reduce.ordination:CanonicalCorrespondence",
        "canonical correspondence analysis",
        reads_labels=True,
    ),
    "pls": Recipe(
        "lcurve.steps.reduce.simpls:PartialLeastSquares", "partial least squares", reads_labels=True
    ),
}

STEPS = {"impute": IMPUTE, "select": SELECT, "reduce": REDUCE}
