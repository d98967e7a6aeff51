"""Running a sweep, opening its cube, and locking one of its models."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

import xarray as xr

from lcurve import accessor  # noqa: F401 - registers `cube.lcurve`
from lcurve.cohort.settings import Data, data_from, with_data_keys
from lcurve.cube import Cube
from lcurve.storage import Location
from lcurve.store.reading import open_cube
from lcurve.studies.options import takes_options

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

    from lcurve.claim import Claim
    from lcurve.locked.model import LockedModel
    from lcurve.report.cohort_report import InspectionReport
    from lcurve.report.validation.result import Validation
    from lcurve.runner.estimate.preview import Preview
    from lcurve.studies.study import Study
    from lcurve.sweep.plan import Plan
    from lcurve.sweep.spec import Sweep


@takes_options()
def study(
    data: Data | Mapping[str, Any],
    output: Location = "lcurve-study",
    *,
    client: "Client | None" = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = True,
    options: dict[str, Any],
) -> "Study":
    """Begin or resume a study or, if its cohort has grown, run its next stage.

    The other keywords are the question. With none of them, the earlier question stands.

    Parameters
    ----------
    data
        A `Data`, or a dictionary of its keys. Tables in memory are stored in the study's folder.
    output
        The study's folder, which gets a sweep file, the results and the report.
    client, workers
        As for `run`.
    overwrite
        Discard results that a change has outdated. Your edits and earlier stages stay.
    progress
        Show a progress bar.

    Examples
    --------
    >>> data = {"matrix": "counts.tsv", "samples": "samples.tsv", "label": "status"}
    >>> study = lcurve.study(data, "my-study", target=0.7, sample_cost=150, progress=False)
    >>> study.design().verdict
    'assured'
    """
    from lcurve.runner.cluster import ClusterChoice
    from lcurve.runner.launch import launch
    from lcurve.runner.progress import Progress
    from lcurve.studies.beginning import begin
    from lcurve.studies.folder import StudyFolder
    from lcurve.studies.study import Study, conclude

    cluster, shown = ClusterChoice(client, workers), Progress(shown=progress)
    folder = StudyFolder(output)
    planned = begin(folder, data, options, overwrite=overwrite, say=shown.warn)
    tally = launch(planned, cluster, shown, overwrite=overwrite)
    opened = Study(output)
    if tally.failed < tally.cells:
        conclude(folder)
        opened.report()
    return opened


def open_study(folder: Location) -> "Study":
    """The study that `study` keeps in a folder. Opening one writes nothing.

    Parameters
    ----------
    folder
        Its folder.

    Examples
    --------
    >>> lcurve.open_study("my-study").cube.sizes["sample"]
    120
    """
    from lcurve.studies.study import Study

    return Study(folder)


def open(location: Location) -> Cube:
    """The cube in a sweep's `output` folder or URL, finished or not, with sorted labels.

    Parameters
    ----------
    location
        That folder, or the `results.zarr` in it.

    Examples
    --------
    >>> lcurve.open("runs/sweep")["accuracy"].dims
    ('model', 'N', 'depth', 'fold')
    """
    return cast(Cube, open_cube(location))


def run(
    sweep: "Sweep | Location",
    *,
    client: "Client | None" = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: str | None = None,
    tls_ca_file: str | None = None,
    tls_cert: str | None = None,
    tls_key: str | None = None,
    retry_failed: bool = False,
    overwrite: bool = False,
    wait_for_lease: bool = False,
    wait_for_cluster: bool = False,
    progress: bool = True,
) -> Cube:
    """Start, resume or extend a sweep, and return its cube.

    With no cluster named, it uses the current Dask client, else the scheduler in Dask's
    configuration, else a local one. A cell that fails has `status` 2 and a `message`.

    Parameters
    ----------
    sweep
        A `Sweep`, or the path or URL of a sweep file.
    client
        A Dask client.
    workers
        The number of local worker processes. By default, one for each core.
    scheduler, scheduler_file
        A Dask scheduler's address, or the file that it wrote.
    tls_ca_file, tls_cert, tls_key
        The cluster's certificate authority, and this client's certificate and private key.
    retry_failed
        Try failed cells again.
    overwrite
        Discard stored cells that a change to the cohort, seed, split or a model has outdated.
    wait_for_lease
        Wait if another run holds the output.
    wait_for_cluster
        Wait without end for a scheduler and workers.
    progress
        Show a progress bar.

    Examples
    --------
    >>> cube = lcurve.run("sweep.toml", workers=2, progress=False)
    >>> bool((cube["status"] == 1).all())
    True
    """
    from lcurve.runner.cluster import ClusterChoice
    from lcurve.runner.launch import launch, output_of
    from lcurve.runner.progress import Progress

    cluster = ClusterChoice(
        client, workers, scheduler, scheduler_file, tls_ca_file, tls_cert, tls_key, wait_for_cluster
    )
    planned = _planned(sweep)
    launch(
        planned,
        cluster,
        Progress(shown=progress),
        retry_failed=retry_failed,
        overwrite=overwrite,
        wait_for_lease=wait_for_lease,
    )
    return open(output_of(planned).location)


def plan(
    sweep: "Sweep | Location",
    *,
    workers: int | None = None,
    worker_memory: str | int | None = None,
    timed: bool = True,
) -> "Preview":
    """Check a sweep, and say how many cells, how long and how much memory it will take.

    Parameters
    ----------
    sweep
        A `Sweep`, or the path or URL of a sweep file.
    workers
        The number of worker processes to plan for. By default, one for each core.
    worker_memory
        Plan for a cluster whose workers have this much memory, such as "4GB".
    timed
        Time a few trial cells to predict the run.

    Examples
    --------
    >>> outline = str(lcurve.plan("sweep.toml", timed=False))
    """
    from lcurve.runner.estimate.preview import preview

    return preview(_planned(sweep), workers=workers, worker_memory=worker_memory, timed=timed)


def fit(
    sweep: "Sweep | Location",
    model: str | None = None,
    *,
    depth: str | float | None = None,
    label: str | None = None,
    at_specificity: float | None = None,
    at_sensitivity: float | None = None,
    max_missing: int | str | None = None,
    max_missing_covariates: int | None = None,
    min_probability: float | None = None,
    max_N: int | None = None,
    claim: "Claim | None" = None,
    progress: Callable[[float], None] | None = None,
) -> "LockedModel":
    """Fit one of the sweep's models on its whole cohort.

    Parameters
    ----------
    sweep
        A `Sweep`, or its file, which need not have been run. Or a study's folder, whose design
        then gives the model, the depth, the threshold and the claim.
    model
        The model's name, if there are several.
    depth
        Thin the training counts to this many reads, such as "100k". By default "full".
    label, at_specificity, at_sensitivity
        Call this class at the threshold that gives this specificity, or this sensitivity.
    max_missing
        The most missing values that a sample with a prediction may have: a count, or a share of
        the model's genes. By default "10%".
    max_missing_covariates
        The most covariates that such a sample may lack. By default none.
    min_probability
        The least probability that a sample's class must have.
    max_N
        For a study: lock the design that trains on at most this many samples.
    claim
        What the model's validation is to show. A study takes it from its design.
    progress
        Called with the share of the input that has been read.

    Examples
    --------
    >>> lcurve.fit("sweep.toml", "enet", label="Cancer", at_specificity=0.9).classes
    ['Cancer', 'Healthy']
    """
    from lcurve.errors import InputError
    from lcurve.locked.calls import Limits
    from lcurve.locked.locking import lock_model
    from lcurve.studies.folder import is_study
    from lcurve.sweep.spec import Sweep
    from lcurve.text import option

    limits: dict[str, Any] = {
        "max_missing": max_missing,
        "max_missing_covariates": max_missing_covariates,
        "min_probability": min_probability,
    }
    point = {"label": label, "at_specificity": at_specificity, "at_sensitivity": at_sensitivity}
    if not isinstance(sweep, Sweep) and is_study(sweep):
        if claim is not None:
            raise InputError("A study's claim is its design's. For another, fit its sweep file.")
        given = point | {"max_N": max_N}
        changes = {name: value for name, value in given.items() if value is not None}
        return open_study(sweep).fit(model, depth=depth, progress=progress, **limits, **changes)

    if max_N is not None:
        raise InputError(f"{option('max_N')} is for a study's folder. A sweep is fitted whole.")
    in_force = Limits().overridden(**limits)
    spec = sweep if isinstance(sweep, Sweep) else Sweep.from_file(sweep)
    depth = "full" if depth is None else depth
    return lock_model(spec, model, depth, in_force, point, progress, claim)


def predict(
    model: "LockedModel | Location",
    matrix: Any,
    *,
    samples: Any = None,
    label: str | None = None,
    response: str | None = None,
    time: str | None = None,
    event: str | None = None,
    horizon: float | None = None,
    prevalence: float | None = None,
    level: float = 0.95,
    max_missing: int | str | None = None,
    max_missing_covariates: int | None = None,
    min_probability: float | None = None,
    impute_absent: bool = False,
    extrapolate: bool = False,
    progress: Callable[[float], None] | None = None,
) -> "pd.DataFrame":
    """Predict new samples, and score the predictions if their outcomes are given.

    Parameters
    ----------
    model
        A locked model, or its file.
    matrix, samples
        The new samples, and their sheet if the model has covariates or is to be scored.
    label, response, time, event
        The sheet's columns of true outcomes. If given, the predictions are scored.
    max_missing, max_missing_covariates, min_probability
        Override the model's own limits.
    horizon, prevalence, level, impute_absent, extrapolate, progress
        As for `LockedModel.predict`.

    Examples
    --------
    >>> lcurve.predict("enet.lcurve", "new.tsv").columns.tolist()
    ['class', 'probability', 'p_Cancer', 'p_Healthy', 'missing', 'reason']
    """
    arguments = {name: value for name, value in locals().items() if name != "model"}
    from lcurve.locked.loading import load_model
    from lcurve.locked.model import LockedModel

    return (model if isinstance(model, LockedModel) else load_model(model)).predict(**arguments)


def validate(
    model: "LockedModel | Location",
    matrix: Any,
    samples: Any = None,
    against: "LockedModel | Location | None" = None,
    by: str | list[str] | None = None,
    *,
    label: str | None = None,
    response: str | None = None,
    time: str | None = None,
    event: str | None = None,
    of_class: str | None = None,
    prevalence: float | None = None,
    horizon: float | None = None,
    validation_sampling: str | None = None,
    impute_absent: bool = False,
    extrapolate: bool = False,
    progress: Callable[[float], None] | None = None,
) -> "Validation":
    """Test a locked model's claim on new patients, and find all that its paper reports.

    Parameters
    ----------
    model
        A locked model, or its file.
    matrix, samples
        The new samples, and their sheet. `matrix` may be an `lcurve.Data` with further options.
    against
        Another locked model of the same outcome, such as the clinical one, to compare with.
    by
        Sheet columns of centres or subgroups, in each of which the main score is given.
    label, response, time, event
        The sheet's columns of true outcomes. By default, those of the training sheet.
    of_class
        The class to find. By default the claim's or, of two, the rarer in training.
    prevalence
        That class's share in use, for predictive values and net benefit. By default the claim's.
    horizon
        For survival: the time at which risks are judged. By default the claim's, or else the
        median time of the events.
    validation_sampling
        "consecutive", or "case-control" if patients were chosen by their outcome. By default the
        claim's.
    impute_absent, extrapolate, progress
        As for `LockedModel.predict`.

    Examples
    --------
    >>> validation = lcurve.validate("enet.lcurve", "new.tsv", "new-samples.tsv", by="stage")
    >>> validation.scores.columns.tolist()
    ['estimate', 'lower', 'upper', 'title']
    """
    from lcurve.locked.loading import load_model
    from lcurve.locked.model import LockedModel
    from lcurve.locked.validation import gather_evidence
    from lcurve.report.validation.result import Validation

    def locked(given: "LockedModel | Location") -> LockedModel:
        return given if isinstance(given, LockedModel) else load_model(given)

    data = data_from(
        matrix, samples=samples, label=label, response=response, time=time, event=event
    )
    evidence = gather_evidence(
        locked(model),
        data,
        against=None if against is None else locked(against),
        by=[by] if isinstance(by, str) else by or [],
        of_class=of_class,
        prevalence=prevalence,
        horizon=horizon,
        validation_sampling=validation_sampling,
        impute_absent=impute_absent,
        extrapolate=extrapolate,
        progress=progress,
    )
    return Validation(evidence)


@with_data_keys
def ingest(data: Data, output: Location | None = None, *, overwrite: bool = False) -> xr.Dataset:
    """Read a cohort, whose matrix may also be a DataFrame, AnnData or xarray object.

    Parameters
    ----------
    {keys}
    output
        The cohort store to write, if one is wanted.
    overwrite
        Replace a cohort store that is there.

    Examples
    --------
    >>> cohort = lcurve.ingest("counts.tsv", "samples.tsv")
    >>> cohort["expression"].shape, cohort.attrs["values"]
    ((120, 100), 'counts')
    """
    from lcurve.cohort.ingest import ingest

    return ingest(data, output, overwrite=overwrite)


@with_data_keys
def inspect(data: Data) -> "InspectionReport":
    """Describe a cohort: `print` the result, or use its `findings`, `outliers` and `plot()`.

    Parameters
    ----------
    {keys}

    Examples
    --------
    >>> lcurve.inspect("counts.tsv", "samples.tsv", label="status").plot().savefig("cohort.png")
    """
    from lcurve.cohort.inspect.inspection import inspect
    from lcurve.cohort.read.reader import read_cohort
    from lcurve.report.cohort_report import InspectionReport

    return InspectionReport(**vars(inspect(read_cohort(data), data)))


def _planned(sweep: "Sweep | Location") -> "Plan":
    from lcurve.store.resume import continuing_plan
    from lcurve.sweep.spec import Sweep

    return continuing_plan(sweep if isinstance(sweep, Sweep) else Sweep.from_file(sweep))
