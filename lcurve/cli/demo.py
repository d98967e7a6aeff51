"""`lcurve demo`: one real study, played from its pilot to its validation."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from lcurve.cli import sweeps
from lcurve.cli.options import Format, say
from lcurve.cli.results import announce
from lcurve.cli.study import run_stage
from lcurve.errors import DesignWarning, InputError

if TYPE_CHECKING:
    from lcurve.cli.demo_cohort import DemoCohort
    from lcurve.locked.model import LockedModel

PILOT_PATIENTS = 150
QUESTION: dict[str, Any] = {
    "validate_above": 0.73,
    "sample_cost": 150,
    "million_reads_cost": 4,
    "currency": "EUR",
}
CURVES, MODEL, VALIDATION = "curves.png", "model.lcurve", "validation.html"


def demo(
    folder: Annotated[Path, Argument(help="Where to put everything.")] = Path("lcurve-demo"),
    workers: sweeps.Workers = None,
) -> None:
    """Play a real study, from its pilot to its validation."""
    from lcurve.cli.demo_cohort import DemoCohort

    cohort = DemoCohort(folder)
    _step(
        f"1. The pilot. Can miRNA tell the subtype of {PILOT_PATIENTS} breast cancer patients? At "
        "{currency} {sample_cost} a sample and {million_reads_cost} a million reads, what would it "
        "cost to show that accuracy is above {validate_above}?".format(**QUESTION)
    )
    if _pilot_in(folder) == folder:
        _run(cohort, cohort.collect("pilot.tsv", cohort.patients[:PILOT_PATIENTS]), workers)
    else:
        say(Format.TABLE, f"That stage is done, and its report is in {_pilot_in(folder)}.")

    in_training = max(cohort.patients_for(_samples_designed(_pilot_in(folder))), PILOT_PATIENTS)
    if in_training > PILOT_PATIENTS:
        _step(
            f"2. The training set. {in_training - PILOT_PATIENTS} more patients are drawn from "
            "the same cohort, as the design asks. Was its forecast right?"
        )
        _run(cohort, cohort.collect("training.tsv", cohort.patients[:in_training]), workers)
        _draw_forecast(folder)
    else:
        _step("2. The training set. The design needs no more patients than the pilot's.")

    _step(
        "3. The locked model. Training ends here, so the validation is sized for the samples in "
        "hand. The claim is fixed before any validation sample is seen."
    )
    model = _lock(folder)

    assert model.claim is not None
    unseen = cohort.patients[in_training:][: model.claim.patients]
    heading = f"4. The validation, in {len(unseen)} other patients"
    if len(unseen) < model.claim.patients:
        heading += ", who are all that the cohort has left"
    _step(f"{heading}.")
    _validate(model, cohort, cohort.collect("validation.tsv", unseen, one_each=True))
    say(Format.TABLE, f"Open it, and {folder / 'report.html'} to try other aims and prices.")


def _step(heading: str) -> None:
    print()
    say(Format.TABLE, heading)
    print(flush=True)


def _pilot_in(folder: Path) -> Path:
    """The folder that holds the pilot's results, which move once the next stage begins."""
    kept = folder / "stages" / "1"
    return kept if (kept / "results.zarr").exists() else folder


def _run(cohort: "DemoCohort", sheet: Path, workers: int | None) -> None:
    from lcurve.cohort.settings import Data

    data = Data(
        matrix=cohort.matrix,
        samples=sheet,
        label="pam50",
        outcome_name="PAM50 subtype",
        whole_assay=True,
    )
    run_stage(data, str(cohort.folder), QUESTION, workers=workers)


def _draw_forecast(folder: Path) -> None:
    from lcurve import api
    from lcurve.report.figures.style import save_figure
    from lcurve.report.forecast_check import check_figure

    figure = check_figure(api.open(_pilot_in(folder)), api.open(folder))
    save_figure(figure, folder / CURVES)
    announce(str(folder / CURVES))


def _samples_designed(results: Path) -> int:
    """The training set of the pilot's design or, if it has none, the next stage that it advises."""
    from lcurve import api
    from lcurve.analysis.design.designs import choose_design
    from lcurve.question import Question

    design = choose_design(api.open(results), Question(**QUESTION))
    if design.protocol is not None:
        return design.protocol.N
    if design.next_stage is not None:
        return design.next_stage.samples
    raise InputError(
        f"The pilot in {results} gives no design for the demo to follow. If its sweep file has "
        "been edited, give the demo another folder."
    )


def _lock(folder: Path) -> "LockedModel":
    from lcurve import api
    from lcurve.report.locked_model import describe_model

    study = api.open_study(folder)
    # The claim must be about the samples in hand. Any caveat is printed with the model.
    with warnings.catch_warnings(action="ignore", category=DesignWarning):
        model = study.fit(max_N=study.cube.sizes["sample"])
    model.save(folder / MODEL, overwrite=True)
    say(Format.TABLE, *describe_model(model))
    announce(str(folder / MODEL))
    return model


def _validate(model: "LockedModel", cohort: "DemoCohort", sheet: Path) -> None:
    from lcurve import api

    validation = api.validate(model, cohort.matrix, sheet)
    say(Format.TABLE, *validation.answer())
    validation.report(cohort.folder / VALIDATION)
    announce(str(cohort.folder / VALIDATION))
