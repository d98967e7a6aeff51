"""What `lcurve.validate` gives."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from lcurve.analysis.validation.scores import Estimate
from lcurve.claim import Claim
from lcurve.locked.validation import Evidence
from lcurve.report.tables import wrapped
from lcurve.report.validation import paragraphs, tables
from lcurve.report.validation.phrases import title_of
from lcurve.report.validation.verdict import cautions, verdict
from lcurve.storage import Location

_NUMBERS = ["estimate", "lower", "upper"]


@dataclass(frozen=True, repr=False)
class Validation:
    """A locked model's results in new patients. Printing it gives the answer.

    Parameters
    ----------
    evidence
        All that was found, as `lcurve.validate` gathers it.

    Attributes
    ----------
    shown
        Whether the claim holds; None if the model was locked without a bar.
    claim
        What was locked with the model, or None.
    scores
        By metric: `estimate`, the 95% limits `lower` and `upper`, and its `title` in words.
    gains
        The same for the gain over `against`, with each model's score. It is positive where this
        model is the better. Without `against` it has no rows.
    subgroups
        The main score by each column of `by` and each group, with its number of `patients`.
    methods, results
        Paragraphs for a paper.
    notes
        On how the files were read. Unlike the rest, they may name samples.

    Examples
    --------
    >>> validation = lcurve.validate("enet.lcurve", "new.tsv", "new-samples.tsv")
    >>> bool(validation.scores.loc["auc", "lower"] > 0.5), validation.shown
    (True, None)
    """

    evidence: Evidence

    @property
    def shown(self) -> bool | None:
        return self.evidence.judgement.shown

    @property
    def claim(self) -> Claim | None:
        return self.evidence.model.claim

    @property
    def scores(self) -> pd.DataFrame:
        rows = [
            [name, *_numbers(measure.found), title_of(measure)]
            for name, measure in self.evidence.measures.items()
        ]
        return pd.DataFrame(rows, columns=["metric", *_NUMBERS, "title"]).set_index("metric")

    @property
    def gains(self) -> pd.DataFrame:
        comparison, rows = self.evidence.comparison, []
        for name, gain in () if comparison is None else comparison.gains.items():
            both = gain.ours.found.estimate, gain.theirs.estimate
            rows.append([name, *_numbers(gain.difference), *both, title_of(gain.ours)])
        columns = ["metric", *_NUMBERS, "model", "against", "title"]
        return pd.DataFrame(rows, columns=columns).set_index("metric")

    @property
    def subgroups(self) -> pd.DataFrame:
        rows = [
            [column, group.name, *_numbers(group.found), group.patients.count_patients()]
            for column, found in self.evidence.by.items()
            for group in found.groups
        ]
        columns = ["by", "group", *_NUMBERS, "patients"]
        return pd.DataFrame(rows, columns=columns).set_index(["by", "group"])

    @property
    def methods(self) -> str:
        return paragraphs.methods(self.evidence)

    @property
    def results(self) -> str:
        return paragraphs.results(self.evidence)

    @property
    def notes(self) -> list[str]:
        return self.evidence.notes

    def report(self, location: Location) -> None:
        """Write the page: one HTML file that needs no network, and names no patient.

        Parameters
        ----------
        location
            A path or URL that ends in .html. Only an earlier page of a validation is replaced.

        Examples
        --------
        >>> lcurve.validate("enet.lcurve", "new.tsv", "new-samples.tsv").report("validation.html")
        """
        from lcurve.report.validation.page import write_page  # it imports matplotlib

        write_page(self.evidence, location)

    def answer(self) -> list[str]:
        """Whether the claim is shown, and why, and then what must be read beside that."""
        found = verdict(self.evidence)
        return [" ".join([f"{found.title}.", *found.sentences]), *cautions(self.evidence)]

    def __repr__(self) -> str:
        evidence = self.evidence
        shown = [tables.scores(evidence)]
        if evidence.comparison is not None:
            shown.append(tables.gains(evidence, evidence.comparison))
        shown += [tables.subgroups(evidence, *by) for by in evidence.by.items()]
        return "\n\n".join([*map(wrapped, self.answer()), *(table.text() for table in shown)])


def _numbers(found: Estimate) -> list[Any]:
    return [found.estimate, found.lower, found.upper]
