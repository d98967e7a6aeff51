"""The model file: a zip archive of one JSON document and numbered NumPy arrays.

An estimator is its attributes. Decoding makes an empty object of an allowed class and hands it
those attributes: no constructor, `__setstate__` or other hook runs, and nothing else is imported.
"""

import io
import json
import math
import zipfile
from collections.abc import Sequence
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from lcurve import storage
from lcurve.errors import InputError
from lcurve.models.registry import METHODS
from lcurve.pipeline.identity import public_path
from lcurve.steps.recipes import STEPS
from lcurve.storage import Location
from lcurve.storage.owned import FileKind, write_file

# What a file may name

# These predict with NumPy alone. scikit-learn's trees, SVC and neighbours are left out, since
# their compiled code follows stored positions unchecked, wherever in memory they lead.
SCIKIT_LEARN = {
    "decomposition": ("PCA", "TruncatedSVD"),
    "discriminant_analysis": ("LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"),
    "feature_selection": ("SelectKBest", "SelectPercentile", "VarianceThreshold", "f_classif"),
    "linear_model": (
        "LogisticRegression",
        "LogisticRegressionCV",
        "Perceptron",
        "RidgeClassifier",
        "RidgeClassifierCV",
        "SGDClassifier",
    ),
    "multiclass": ("OneVsRestClassifier",),
    "naive_bayes": ("BernoulliNB", "GaussianNB"),
    "neighbors": ("NearestCentroid",),
    "neural_network": ("MLPClassifier",),
    "pipeline": ("Pipeline",),
    "preprocessing": ("LabelBinarizer", "MinMaxScaler", "RobustScaler", "StandardScaler"),
    "svm": ("LinearSVC",),
}

# A file holds the names on the left, so our own modules can move without changing the format.
PATHS = {
    "covariates.encoder": "lcurve.steps.covariates:CovariateEncoder",
    "covariates.genes_only": "lcurve.steps.covariates:GenesOnly",
    "frozen_model": "lcurve.locked.frozen:FrozenModel",
    "training_range": "lcurve.locked.training_range:TrainingRange",
    "membership": "lcurve.locked.membership:Membership",
    "threshold": "lcurve.locked.frozen:Threshold",
    "fitted_model": "lcurve.pipeline.fitting:FittedModel",
    "trees": "lcurve.kernels.forest_growth:Trees",
    "normalise.deseq": "lcurve.steps.normalise:DESeqNormaliser",
    "normalise.scaled": "lcurve.steps.normalise:LinearNormaliser",
    "normalise.proportions": "lcurve.steps.normalise:ProportionNormaliser",
    "normalise.plain": "lcurve.steps.normalise:PlainNormaliser",
    **{
        f"{role}.{name}.{outcome}".removesuffix(".classes"): recipe.for_outcome(outcome).path
        for role, recipes in {**STEPS, "method": METHODS}.items()
        for name, recipe in recipes.items()
        for outcome in recipe.outcomes
    },
    **{
        f"sklearn.{name}": f"sklearn.{module}:{name}"
        for module, names in SCIKIT_LEARN.items()
        for name in names
    },
}
_NAMES = {path: name for name, path in PATHS.items()}

# Left over from fitting, and never read by a prediction.
NOT_SAVED = ("_loss_function_", "_optimizer", "_random_state")


def name_of(thing: Any) -> str | None:
    """What a file calls this class or function, or None if it may not hold it."""
    for path in (f"{thing.__module__}:{thing.__name__}", public_path(thing)):
        if path in _NAMES and resolve_name(path) is thing:
            return _NAMES[path]
    return None


def look_up(name: str) -> Any:
    if name not in PATHS:
        raise ValueError(f"it names {name!r}, which a model file may not hold")
    return resolve_name(PATHS[name])


def may_set(kind: type, attribute: str) -> bool:
    """Whether an attribute is plain data: no method, and no choice of a library to import."""
    is_method = attribute.startswith("__") or callable(getattr(kind, attribute, None))
    return not is_method and attribute != "_sklearn_output_config"


def check_positions(name: str, state: dict[str, Any]) -> None:
    """Refuse arrays that would lead a kernel outside its input. The forest checks its own."""
    fits = True
    if name == "normalise.deseq" and "pools_" in state:
        pools, width = state["pools_"], state["n_features_in_"]
        fits = pools.dtype == np.uint32 and pools.shape == (width,) and pools.max() < width
    elif name == "reduce.cap" and "reference_" in state:
        fits = state["reference_"].shape[1:] == (state["n_features_in_"],)
    if not fits:
        raise ValueError(f"the arrays of its {name} do not fit together")


# Estimators as JSON values and arrays

ARRAY_KINDS = "biufU"


class UnsavableError(TypeError):
    """The message names the part of a model that a file cannot hold."""


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """A JSON value, in which each array is its position in `arrays`.

    >>> encode({"grid": (np.zeros(3), math.inf)}, [])
    {'dict': [['grid', {'tuple': [{'array': 0}, {'float': 'inf'}]}]]}
    """
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in ARRAY_KINDS:
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return {"objects": encode(list(value), arrays)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if type(value) is list:
        return [encode(item, arrays) for item in value]
    if type(value) in (tuple, range):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}

    named = value if isinstance(value, FunctionType) else type(value)
    if (name := name_of(named)) is None:
        raise UnsavableError(public_path(named))
    if named is value:
        return {"function": name}
    state = {}
    for key, item in (value._asdict() if hasattr(value, "_asdict") else vars(value)).items():
        if not may_set(type(value), key):
            raise UnsavableError(f"{public_path(named)} with {key} set")
        if key not in NOT_SAVED:
            state[key] = encode(item, arrays)
    return {"class": name, "state": state}


def decode(value: Any, arrays: Sequence[NDArray[Any]]) -> Any:
    """The inverse of `encode`."""
    match value:
        case None | int() | float() | str():
            return value
        case list():
            return [decode(item, arrays) for item in value]
        case {"array": int(position)}:
            return arrays[position]
        case {"scalar": int(position)}:
            return arrays[position][()]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(decode(items, arrays))
        case {"objects": list(items)}:
            return np.fromiter(decode(items, arrays), dtype=object)
        case {"dict": list(pairs)}:
            return dict(decode(pairs, arrays))
        case {"function": str(name)} if isinstance(found := look_up(name), FunctionType):
            return found
        case {"class": str(name), "state": dict(state)}:
            return _rebuild(name, {key: decode(item, arrays) for key, item in state.items()})
    raise ValueError("it holds a value of no known kind")


def _rebuild(name: str, state: dict[str, Any]) -> Any:
    kind = look_up(name)
    for key in state:
        if not may_set(kind, key):
            raise ValueError(f"it sets {key!r} of {name}, which a model file may not")
    check_positions(name, state)
    if issubclass(kind, tuple):
        return kind(**state)
    instance = object.__new__(kind)
    vars(instance).update(state)
    return instance


# The archive

FORMAT = "lcurve-model"
FORMAT_VERSION = 3
DOCUMENT = "model.json"
MAX_BYTES = 2 * 2**30
# The document comes first in the archive, and the arrays that follow it are numbered.
MODEL_FILE = FileKind("locked model", rb"(?s)\APK\x03\x04.{26}model\.json.*/0\.npy")


def write_archive(
    location: Location,
    document: dict[str, Any],
    arrays: list[NDArray[Any]],
    *,
    overwrite: bool = False,
) -> None:
    """Write in one step. The same model always gives the same bytes."""
    stamped = {"format": FORMAT, "format_version": FORMAT_VERSION, **document}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(DOCUMENT, "w") as member:
            member.write(json.dumps(stamped, indent=1, allow_nan=False).encode())
        for position, array in enumerate(arrays):
            with archive.open(_member(position), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
        _check_size(archive, "The model")
    write_file(location, content.getvalue(), MODEL_FILE, overwrite=overwrite)


def read_archive(location: Location) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """The document and the arrays. Damage raises whatever the zip or array reader does."""
    files, path = storage.filesystem(location)
    shown = storage.redact(location)
    not_ours = InputError(
        f"{shown} is not a locked model, or is cut short. `lcurve fit` makes one."
    )
    if not files.isfile(path):
        raise InputError(f"There is no model file at {shown}. `lcurve fit` makes one.")
    with files.open(path) as file:
        if not zipfile.is_zipfile(file):
            raise not_ours
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, shown)
            names = archive.namelist()
            document = json.loads(archive.read(DOCUMENT)) if DOCUMENT in names else {}
            if document.pop("format", None) != FORMAT:
                raise not_ours
            if (version := document["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"{shown} has format version {version!r}, and this lcurve reads up to "
                    f"{FORMAT_VERSION}. Upgrade lcurve."
                )
            count = sum(name.startswith("arrays/") and name.endswith(".npy") for name in names)
            return document, [_array(archive.read(_member(at))) for at in range(count)]


def _member(position: int) -> str:
    return f"arrays/{position}.npy"


def _array(content: bytes) -> NDArray[Any]:
    array = np.asarray(npy.read_array(io.BytesIO(content), allow_pickle=False))
    if array.dtype.kind not in ARRAY_KINDS:
        raise ValueError(f"it holds an array of {array.dtype}")
    return array


def _check_size(archive: zipfile.ZipFile, what: str) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_BYTES:
        raise InputError(
            f"{what} holds {size / 2**30:.1f} GiB, and the limit for a model file is "
            f"{MAX_BYTES / 2**30:g} GiB. Fit a model that selects fewer genes."
        )
