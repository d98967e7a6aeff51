"""How many samples, sequenced how deeply, does a predictor need?

Names are imported on first use, which keeps the command line and the workers quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lcurve.version import __version__

if TYPE_CHECKING:
    from lcurve.analysis.design.expected_score import validation_size
    from lcurve.analysis.design.result import Design, Protocol
    from lcurve.api import (
        fit,
        ingest,
        inspect,
        open,
        open_study,
        plan,
        predict,
        run,
        study,
        validate,
    )
    from lcurve.claim import Claim
    from lcurve.cohort.bundled import bundled_data
    from lcurve.cohort.settings import Data
    from lcurve.cohort.simulate import simulate
    from lcurve.errors import InputError, LcurveError
    from lcurve.locked.loading import load_model
    from lcurve.locked.model import LockedModel
    from lcurve.pipeline.definition import Model
    from lcurve.report.validation.result import Validation
    from lcurve.studies.study import Study
    from lcurve.sweep.schemes import Split
    from lcurve.sweep.spec import Sweep

_HOMES = {
    "study": "api",
    "open_study": "api",
    "Study": "studies.study",
    "Design": "analysis.design.result",
    "Protocol": "analysis.design.result",
    "Claim": "claim",
    "run": "api",
    "open": "api",
    "plan": "api",
    "ingest": "api",
    "inspect": "api",
    "fit": "api",
    "predict": "api",
    "validate": "api",
    "Validation": "report.validation.result",
    "load_model": "locked.loading",
    "LockedModel": "locked.model",
    "Sweep": "sweep.spec",
    "Split": "sweep.schemes",
    "Data": "cohort.settings",
    "Model": "pipeline.definition",
    "validation_size": "analysis.design.expected_score",
    "simulate": "cohort.simulate",
    "bundled_data": "cohort.bundled",
    "InputError": "errors",
    "LcurveError": "errors",
}

__all__ = [
    "Claim",
    "Data",
    "Design",
    "InputError",
    "LcurveError",
    "LockedModel",
    "Model",
    "Protocol",
    "Split",
    "Study",
    "Sweep",
    "Validation",
    "__version__",
    "bundled_data",
    "fit",
    "ingest",
    "inspect",
    "load_model",
    "open",
    "open_study",
    "plan",
    "predict",
    "run",
    "simulate",
    "study",
    "validate",
    "validation_size",
]


def __getattr__(name: str) -> Any:
    if name in ("models", "steps"):
        return import_module(f"lcurve.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'lcurve' has no attribute {name!r}")
    return getattr(import_module(f"lcurve.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
