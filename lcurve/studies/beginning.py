"""From a command to the plan of the stage that it begins or resumes.

Everything is decided in memory, so a refusal changes nothing. Then come the writes, in an order
after any part of which the same command decides the same again.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from lcurve.cohort.inspect.settling import Settled, save_groups, settle
from lcurve.cohort.labelled import Cohort, prepare
from lcurve.cohort.proportions import with_proportions_recognised
from lcurve.cohort.read.reader import read_cohort
from lcurve.cohort.settings import Data
from lcurve.errors import InputError
from lcurve.store.lease import Lease
from lcurve.store.output import Output
from lcurve.store.resume import continuing_plan
from lcurve.store.schema import attribute
from lcurve.studies import groups, questions
from lcurve.studies.change import Change, change_since
from lcurve.studies.folder import StudyFolder
from lcurve.studies.in_memory import on_disk
from lcurve.studies.measurement import with_measurement
from lcurve.studies.record import digest, write_record
from lcurve.studies.settings import CHOSEN_KEYS, Standing, is_chosen, standing
from lcurve.studies.sweep_file import Draft
from lcurve.sweep.plan import Plan, make_plan
from lcurve.sweep.sizes import resolve_sizes
from lcurve.sweep.spec import Sweep
from lcurve.sweep.starter import data_table, starter_depths, starter_sizes, starter_text
from lcurve.text import counted, joined, option

FOLDS = 20


def begin(
    folder: StudyFolder,
    data: Data | Mapping[str, Any],
    question: Mapping[str, Any],
    *,
    overwrite: bool,
    say: Callable[[str], None],
    progress: Callable[[float], None] | None = None,
) -> Plan:
    """Make the folder ready for the plan that is returned. The data are read once."""
    if isinstance(data, Mapping):
        data = Data(**data)
    if not isinstance(data, Data):
        raise InputError(
            "A study's data must be a lcurve.Data, or a dictionary such as "
            '{"matrix": "counts.tsv", "samples": "samples.tsv", "label": "subtype"}.'
        )
    question = questions.given_only(question)
    questions.check_declared(question, data)
    data = on_disk(data, folder.path)
    return _Beginning(folder, data, overwrite, say).plan(question, progress)


class _Beginning:
    def __init__(
        self,
        folder: StudyFolder,
        data: Data,
        overwrite: bool,
        say: Callable[[str], None],
    ) -> None:
        self.folder = folder
        self.given = data
        self.overwrite = overwrite
        self.say = say
        self.record = folder.read_record()
        self.cube = folder.cube_with_results()
        self.text = self._text_that_stands()
        """The sweep file's; None if there is none, or the command needs a new one."""
        self.choices: dict[str, Any] = {}
        """The settings that lcurve chooses this time."""

    def plan(self, question: Mapping[str, Any], progress: Callable[[float], None] | None) -> Plan:
        settings = self._standing()
        data = Data(**settings.table).relative_to(self.folder.path)
        dataset = read_cohort(data, progress=progress, streamed=True)
        if self.text is None:
            dataset = with_proportions_recognised(dataset, data)
        # Only who is in it matters yet. What must be asked of groups and scale, the plan asks.
        unasked = {"group": False, "scale": data.scale or False}
        cohort = prepare(dataset, data.model_copy(update=unasked))
        change = Change()
        if self.cube is not None:
            change = change_since(self.cube, self.folder.output, cohort, dataset, data)
            self._refuse_unless_it_follows(change)
        ends_stage = change.is_next_stage or change.is_other_cohort

        dataset, settings = self._with_groups(dataset, cohort, data, settings)
        if self.text is None:
            draft, dataset = self._first_draft(dataset, data, settings)
            if not self.folder.sweep_file.exists():
                # Should the plan be refused, its remedy will be an edit of this file.
                self._save(draft)
            plan = self._planned(draft.sweep(), dataset, ends_stage)
        elif self.cube is None or settings.changed or not change.is_none:
            draft = Draft(self.folder.sweep_file, self.text)
            plan = self._renewed(draft, dataset, data, settings, ends_stage)
        else:
            draft = Draft(self.folder.sweep_file, self.text)
            draft.set_data(groups.with_groups_sheet(settings.table, settings.groups_sheet))
            plan = self._planned(draft.sweep(), dataset, ends_stage)

        earlier_question = {} if settings.is_other_outcome else self.record.question
        asked, note = questions.standing(question, earlier_question)
        questions.check(asked, plan.cohort.outcome)
        if not ends_stage:
            self._refuse_loss_of_cells(plan, settings)

        self.record.question = asked
        with Lease(self.folder.output):
            self._save(draft)
            if ends_stage:
                self._end_stage(change)
        if note:
            self.say(note)
        return replace(plan, withdraws_others=True)

    def _text_that_stands(self) -> str | None:
        path = self.folder.sweep_file
        if not path.exists():
            return None
        held = Sweep.from_file(path).data
        if self.given.outcome_kind in (None, held.outcome_kind):
            return path.read_bytes().decode("utf-8-sig")
        # The file's models would not suit another kind of outcome.
        if self.cube is not None and not self.overwrite:
            raise self._other_options(list(self.given.outcome_columns))
        return None

    def _standing(self) -> Standing:
        path = self.folder.path
        if self.text is None:
            is_replaced = self.folder.sweep_file.exists()
            self.record.given = {}
            return Standing(data_table(self.given, path), is_other_outcome=is_replaced)
        held = Draft(self.folder.sweep_file, self.text).table["data"]
        settings = standing(held, self.given, self.record, path, overwrite=self.overwrite)
        for note in settings.notes:
            self.say(note)
        return settings

    def _with_groups(
        self, dataset: xr.Dataset, cohort: Cohort, data: Data, settings: Standing
    ) -> tuple[xr.Dataset, Standing]:
        """Join lcurve's sheet of groups, in which any new samples are first given a place."""
        if settings.groups_sheet is None:
            return dataset, settings
        sheet = groups.read_groups(self.folder.path / settings.groups_sheet, data)
        grown: pd.DataFrame | None = None
        if isinstance(data.group, str) and data.group in sheet:
            grown = groups.extended(sheet, data.group, cohort)
        if grown is None:
            return groups.with_columns(dataset, sheet), settings
        saved = save_groups(grown, self.folder.path / groups.GROUPS_SHEET)
        self.say(f"{saved.name} adds the new samples to {settings.groups_sheet}. Check it.")
        return groups.with_columns(dataset, grown), replace(settings, groups_sheet=saved.name)

    def _settled(self, dataset: xr.Dataset, data: Data) -> tuple[Settled, xr.Dataset]:
        """With `group` and `batch` chosen where needed, and the dataset as it would now be read."""
        settled = settle(dataset, data, self.folder.path / groups.GROUPS_SHEET)
        if settled.data.samples != data.samples:
            sheet = groups.read_groups(settled.data.samples[-1], data)
            dataset = groups.with_columns(dataset, sheet)
        chosen = settled.data.describe() | {"values": data.values or dataset.attrs["values"]}
        unset = (key for key in CHOSEN_KEYS if getattr(data, key) is None)
        self.choices |= {key: chosen[key] for key in unset if key in chosen}
        return settled, dataset

    def _first_draft(
        self, dataset: xr.Dataset, data: Data, settings: Standing
    ) -> tuple[Draft, xr.Dataset]:
        settled, dataset = self._settled(dataset, data)
        values, path = dataset.attrs["values"], self.folder.path
        text = starter_text(settled, values, path, ".", folds=FOLDS, with_control=True)
        draft = Draft(self.folder.sweep_file, text)
        # Relative paths stay so, which lets a study be moved with its data.
        draft.set_data(self._data_table(settled, data, settings))
        self.choices |= {key: draft.table[key] for key in ("N", "depth")}
        return draft, dataset

    def _renewed(
        self, draft: Draft, dataset: xr.Dataset, data: Data, settings: Standing, ends_stage: bool
    ) -> Plan:
        """Choose again, for this cohort, whatever in the file is still lcurve's choice."""
        settled, dataset = self._settled(dataset, data)
        is_newly_settled = self.choices.keys() - {"values"}
        if is_newly_settled:
            for remark in settled.remarks:
                self.say(remark)
        draft.set_data(self._data_table(settled, data, settings))
        draft.renew_remarks(settled.remarks, self._earlier_findings())

        if is_chosen(self.record, "depth", draft.table.get("depth")):
            self.choices["depth"] = starter_depths(settled.cohort, settled.shared_depth)
            draft.set_depths(self.choices["depth"])
        if not is_chosen(self.record, "N", draft.table["N"]):
            return self._planned(draft.sweep(), dataset, ends_stage)

        # The sizes follow from the user's split, which only a plan knows.
        plan = self._planned(draft.sweep(N=["max"]), dataset, ends_stage)
        self.choices["N"] = starter_sizes(plan.cohort, plan.splits)
        draft.set_sizes(self.choices["N"])
        sizes = resolve_sizes(self.choices["N"], plan.splits, plan.cohort.outcome)
        return replace(plan, sweep=draft.sweep(), sizes=sizes)

    def _earlier_findings(self) -> list[str]:
        """What was found in the cohort that the sweep file was last run on."""
        if self.cube is None or "findings" not in self.cube.attrs:
            return []
        return [found["sentence"] for found in attribute(self.cube, "findings")]

    def _data_table(self, settled: Settled, data: Data, settings: Standing) -> dict[str, Any]:
        """The settings that stand, with those that lcurve has just chosen."""
        groups_sheet = settings.groups_sheet
        if settled.data.samples != data.samples:
            groups_sheet = Path(settled.data.samples[-1]).name
        return groups.with_groups_sheet(settings.table | self.choices, groups_sheet)

    def _planned(self, sweep: Sweep, dataset: xr.Dataset, ends_stage: bool) -> Plan:
        if ends_stage:
            return make_plan(sweep, dataset=dataset)
        return continuing_plan(sweep, dataset=dataset)

    def _refuse_unless_it_follows(self, change: Change) -> None:
        if change.is_none or change.is_next_stage or self.overwrite:
            return
        stage = f"stage {self.folder.latest_number(self.record)} of {self.folder.path}"
        overwrite = option("overwrite", True)
        fault = f"The data lack {change.lost:,} of the {counted(change.before)} in {stage}."
        if change.has_other_values:
            fault = f"The data have the sample ids of {stage}, but with unrelated values."
        if change.is_other_cohort:
            raise InputError(
                f"{fault} A stage holds every sample so far, so add the new ones to the earlier "
                f"files. For another cohort, choose another {option('output')}, or add "
                f"{overwrite} to make it the next stage all the same."
            )
        raise InputError(
            f"{fault} Check that the files are the latest. If those samples are gone for good, "
            f"add {overwrite} to run the stage again without them."
        )

    def _refuse_loss_of_cells(self, plan: Plan, settings: Standing) -> None:
        is_outdated = (
            self.cube is not None and self.cube.attrs["fingerprint"] != plan.cohort.fingerprint
        )
        if is_outdated and settings.changed and not self.overwrite:
            raise self._other_options(settings.changed)
        Output(self.folder.output, plan, overwrite=self.overwrite)

    def _other_options(self, keys: list[str]) -> InputError:
        names = joined(key if key == "matrix" else option(key) for key in keys)
        return InputError(
            f"{self.folder.sweep_file} is for a study with another {names}. Choose another folder "
            f"with {option('output')}, or add {option('overwrite', True)} to discard the latest "
            "stage's results. The sweep file is kept either way."
        )

    def _save(self, draft: Draft) -> None:
        """Write the sweep file if it has changed, and note who set what."""
        record, path = self.record, self.folder.sweep_file
        chosen = {key: [digest(value)] for key, value in self.choices.items()}
        if not path.exists() or path.read_bytes().decode("utf-8-sig") != draft.text:
            for key, digests in chosen.items():
                record.chosen[key] = [*record.chosen.get(key, ()), *digests]
            write_record(self.folder.path, record)
            kept = draft.save()
            self.say(
                f"Wrote {path}" + ("" if kept is None else f", and kept the old one as {kept}")
            )
        record.chosen |= chosen
        held = draft.table["data"]
        record.given = {key: value for key, value in record.given.items() if key in held}
        given = data_table(self.given, self.folder.path)
        record.given |= {key: digest(value) for key, value in given.items()}
        write_record(self.folder.path, record)

    def _end_stage(self, change: Change) -> None:
        assert self.cube is not None
        stage = self.folder.latest_stage(self.record, self.cube)
        stage = with_measurement(stage, self.cube, self.folder, self.record)
        self.folder.put_away(self.record, replace(stage, is_continued=change.is_next_stage))
        news = change.describe() if change.is_next_stage else "another cohort"
        self.say(
            f"Stage {stage.number + 1} begins, with {news}. Stage {stage.number} is kept in "
            f"{self.folder.of_stage(stage.number)}."
        )
        if change.is_next_stage and change.has_other_values:
            self.say(
                f"The samples that were in stage {stage.number} now have unrelated values. Check "
                "that the matrix's sample ids have not been mixed up."
            )
