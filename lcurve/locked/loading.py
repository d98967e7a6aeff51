"""Open a model file of any format, and check that it still gives its answers."""

import numpy as np
from numpy.typing import NDArray

from lcurve import storage
from lcurve.claim import Claim
from lcurve.errors import InputError, LcurveError
from lcurve.locked.calls import Limits
from lcurve.locked.characteristics import TrainingSet
from lcurve.locked.file_format import decode, read_archive
from lcurve.locked.migrations import upgraded
from lcurve.locked.model import LockedModel, Provenance
from lcurve.storage import Location

# Far above the rounding that differs between processors, far below a change of rule.
PROBE_TOLERANCE = 1e-3
# The parts of a file's document that hold arrays or estimators.
_ENCODED = ("model", "probe", "probe_covariates", "membership")


def load_model(location: Location) -> LockedModel:
    """Read a model file, and check that it still predicts what it did when it was saved.

    Parameters
    ----------
    location
        The path or URL of a file from `lcurve fit` or `LockedModel.save`.

    Examples
    --------
    >>> len(lcurve.load_model("enet.lcurve").genes)
    100
    """
    shown, advice = storage.redact(location), "Copy it again, or fit the model again."
    try:
        document, arrays = read_archive(location)
        about = Provenance(**document["about"])
        made_with = ", ".join(f"{name} {version}" for name, version in about.versions.items())
        advice = f"Fit the model again, or use the versions that made it: {made_with!r}."
        decoded = {part: decode(document[part], arrays) for part in _ENCODED if part in document}
        contents = upgraded(document | decoded)
        probe, expected = contents["probe"]
        claim, training = contents["claim"], contents["training"]
        model = LockedModel(
            about=about,
            limits=Limits(**contents["limits"]),
            cohort_genes=[str(gene) for gene in contents["genes"]],
            frozen=contents["model"],
            probe=probe,
            probe_covariates=contents["probe_covariates"],
            claim=None if claim is None else Claim(**claim),
            reading=dict(contents["reading"]),
            training=None if training is None else TrainingSet(**training),
            membership=contents["membership"],
        )
        _check_answers(model, expected)
    except (LcurveError, PermissionError):
        raise
    except Exception as error:  # A file can be wrong in any part, and so fail in any way.
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise InputError(f"{shown} cannot be used: {cause[:200]!r}. {advice}") from error
    return model


def _check_answers(model: LockedModel, expected: NDArray[np.float64]) -> None:
    frozen = model.frozen
    widths = {len(model.cohort_genes), model.probe.shape[1], len(frozen.needed)}
    if len(widths) > 1 or len(model.classes) != frozen.fitted.n_classes:
        raise ValueError("its lists of genes and classes do not fit its model")
    # A response may be in any unit.
    scale = 1 if model.classes else np.ptp(expected) + 1e-3 * abs(expected).max()
    if not np.allclose(model.probe_answers(), expected, rtol=0, atol=PROBE_TOLERANCE * scale):
        raise ValueError("it no longer gives the answers that it gave when it was saved")
