"""Editors and type checkers see the methods of `cube.lcurve`."""

import pytest

from tools.write_stub import STUB, stub_text

PROGRAM = """\
import lcurve

cube = lcurve.open("runs/a").sel(model=["enet"])
reveal_type(cube.lcurve.summary("auc", N="max"))
reveal_type(cube.lcurve.explain.design(target=0.8))
cube.lcurve.design(target="high")
cube.lcurve.design(targte=0.8)
"""


def test_the_stub_has_the_accessors_signatures():
    assert STUB.read_text("utf-8") == stub_text(), "Run `make stub`."


@pytest.mark.slow
def test_mypy_finds_a_users_mistakes(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api", reason="needs mypy")
    monkeypatch.chdir(STUB.parents[1])
    (tmp_path / "program.py").write_text(PROGRAM)
    said, _, _ = mypy.run(["--follow-imports=silent", str(tmp_path / "program.py")])
    summary, answer, wrong_type, misspelt, *_ = said.splitlines()
    assert "Dataset" in summary
    assert "Answer" in answer
    assert 'Argument "target"' in wrong_type
    assert 'did you mean "target"' in misspelt
