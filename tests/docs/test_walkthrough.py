"""The walkthrough's commands run as they are written, and print what it quotes."""

import html
import re
import shlex
from pathlib import Path

import pytest

from lcurve.cli import demo
from lcurve.cli.demo_cohort import DemoCohort

PAGE = (Path(__file__).parents[2] / "docs" / "walkthrough.md").read_text("utf-8")
STEPS = re.findall(r"```sh\n(.*?)```(.*?)(?=```sh|\Z)", PAGE, re.S)
# A version reads as two of these.
NUMBER = r"(\d+(?:,\d{3})*(?:\.\d+)?[kM]?)"
# As the demo collects them.
IN_TRAINING, IN_VALIDATION = 172, 370


def quotations(text):
    """The paragraphs of printed answers, and of the grant."""
    printed = "\n\n".join(re.findall(r"```text\n(.*?)```", text, re.S))
    quoted = "\n".join(re.findall(r"(?m)^> ?(.*)", text)).replace(" …", "")
    paragraphs = [*printed.split("\n\n"), *quoted.split("\n\n")]
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def numbers_in(texts):
    return [float(text.replace(",", "").replace("k", "e3").replace("M", "e6")) for text in texts]


def assert_is_printed(quotation, printed):
    """Word for word. Another processor may call a sample otherwise, and so move a size a step."""
    pieces = re.split(NUMBER, quotation)
    found = re.search(NUMBER.join(map(re.escape, pieces[::2])), " ".join(printed.split()))
    assert found, (quotation, printed)
    for quoted, said in zip(numbers_in(pieces[1::2]), numbers_in(found.groups()), strict=True):
        close = pytest.approx(quoted, abs=0.015) if quoted < 1 else pytest.approx(quoted, rel=0.15)
        assert said == close, (quotation, found[0])


def test_a_wrong_quotation_is_noticed():
    assert_is_printed("It was 0.81 in 370 patients.", "So. It was 0.812 in 360\npatients.")
    for printed in ("It was 0.85 in 370 patients.", "It is 0.81 in 370 patients."):
        with pytest.raises(AssertionError):
            assert_is_printed("It was 0.81 in 370 patients.", printed)


@pytest.mark.slow
def test_the_commands_lead_from_the_pilot_to_a_validated_claim(cli, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = DemoCohort(Path("lcurve-demo"))
    cohort.collect("pilot.tsv", cohort.patients[: demo.PILOT_PATIENTS])
    cohort.collect("training.tsv", cohort.patients[:IN_TRAINING])
    cohort.collect("validation.tsv", cohort.patients[IN_TRAINING:][:IN_VALIDATION], one_each=True)

    printed, checked = {}, []
    with client.as_current():
        for script, text in STEPS:
            for line in script.replace("\\\n", "").splitlines():
                program, command, *arguments = shlex.split(line)
                if program == "cd":
                    monkeypatch.chdir(command)
                    continue
                result = cli(command, *arguments)
                assert (program, result.status) == ("lcurve", 0), result.err
                printed[command] = result.out + result.err
            if command == "report":
                printed[command] = html.unescape(Path("my-study/report.html").read_text("utf-8"))
            for quotation in quotations(text):
                assert_is_printed(quotation, printed[command])
                checked.append(command)

    assert set(checked) == {"study", "design", "report", "fit", "validate"}
    assert 'group = "patient"' in " ".join(printed["inspect"].split())
    assert "Library size follows the outcome" in " ".join(printed["inspect"].split())
    assert "PAM50 subtype" in Path("paper.html").read_text("utf-8")
