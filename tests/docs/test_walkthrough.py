"""The walkthrough's commands run as they are written, on a shorter sweep of the demo's pilot."""

import re
import shlex
from pathlib import Path

from lcurve.cli import demo
from lcurve.cli.demo_cohort import DemoCohort
from lcurve.report.page import document
from lcurve.studies import beginning
from lcurve.sweep import starter

PAGE = (Path(__file__).parents[2] / "docs" / "walkthrough.md").read_text("utf-8")


def test_the_commands_lead_to_a_grant_paragraph(cli, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The planner and the evidence have tests of their own, and take longer than this sweep.
    monkeypatch.setattr(document, "sections", lambda *_: [])
    monkeypatch.setattr(document, "_planner", lambda *_: document._NO_PLANNER)
    monkeypatch.setattr(beginning, "FOLDS", 3)
    monkeypatch.setattr(starter, "_MODELS", {"ridge": "ridge"})
    monkeypatch.setattr(starter, "starter_sizes", lambda *_: [45, "max"])
    cohort = DemoCohort(Path("lcurve-demo"))
    cohort.collect("pilot.tsv", cohort.patients[: demo.PILOT_PATIENTS])

    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S)).replace("\\\n", "")
    printed = {}
    with client.as_current():
        for line in script.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "cd":
                monkeypatch.chdir(*arguments)
                continue
            result = cli(*arguments)
            assert (program, result.status) == ("lcurve", 0), result.err
            printed[arguments[0]] = " ".join(result.out.split())

    assert 'group = "patient"' in printed["inspect"]
    assert "Library size follows the outcome" in printed["inspect"]
    assert "accuracy of at least 0.78" in printed["study"]
    assert "sensitivity for Basal at 90% specificity" in printed["design"]
    grant = re.search(
        r'id="grant-text">(.*?)</p>', Path("my-study/report.html").read_text("utf-8")
    )[1]
    quoted = " ".join(re.findall(r"(?m)^> (.*)", PAGE))
    assert grant.partition(" by cross-validation")[0] in quoted
    assert "5% of samples failing" in grant
