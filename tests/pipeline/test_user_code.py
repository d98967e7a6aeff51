"""Every edit to the code that a model uses is seen, and a harmless one can be accepted."""

import importlib
import json
import linecache
import re
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import lcurve
from lcurve.pipeline import syntax
from lcurve.pipeline.user_code import Dependencies, dependencies_of
from lcurve.sweep.plan import Plan
from tests.models.pipelines import resolve
from tests.pipeline.released_models import scaled_by

MINE = '''
import functools, importlib, logging, re, threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

import my_tools
from my_tools import shrink

SHIFT = 1.5
WEIGHTS = np.array([1.0, 2.0])
PATTERN = re.compile("g[0-9]")
HERE = Path(__file__).parent / "table.tsv"
named = importlib.import_module("my_named")
LOG, LOCK, RNG = logging.getLogger("mine"), threading.Lock(), np.random.default_rng(100)
UNUSED = 7
first, second = lambda x: x + 10, lambda x: x + 20

@dataclass
class Options:
    rounds: int = 30

@functools.cache
def helper(x, power=2):
    """Raise it."""
    return x**power + Options().rounds  # a comment

class Base(TransformerMixin, BaseEstimator):
    def transform(self, X):
        return X * 40

class Mine(ClassifierMixin, Base):
    margin = 0.25

    def __init__(self, size=3):
        self.size = size

    @staticmethod
    def centre(X):
        return X.mean(axis=0)

    @property
    def width(self):
        return self.size + 50

    def fit(self, X, y):
        from my_late import late

        self.tools_ = LOG, LOCK, RNG, HERE, PATTERN
        self.value_ = helper(SHIFT) + WEIGHTS.sum() + my_tools.scale(1) + shrink(second(late()))
        self.classes_ = np.unique(y)
        self.limit_ = named.LIMIT
        return self

    def predict(self, X):
        return self.classes_[[0 for row in X]]

class Other:
    colour = "red"
'''
FILES = {
    "mine": MINE,
    "my_tools": "FACTOR = 60\nscale = lambda x: FACTOR * x\n"
    "def shrink(x): return x / 70\ndef idle(): return 80\n",
    "my_late": "def late(): return 90\n",
    "my_named": "LIMIT = 110\n",
}
EDITS = [
    ("[0 for", "[-1 for", "Mine.predict"),
    ("SHIFT = 1.5", "SHIFT = 2.5", "SHIFT"),
    ("1.0, 2.0", "1.0, 3.0", "WEIGHTS"),
    ("g[0-9]", "g[0-8]", "PATTERN"),
    ("table.tsv", "other.tsv", "HERE"),
    ("x + 20", "x - 20", "<lambda>"),
    ("= 30", "= 31", "Options.rounds"),
    ("x**power", "x*power", "helper"),
    ("power=2", "power=3", "helper"),
    ("X * 40", "X * 41", "Base.transform"),
    ("0.25", "0.5", "Mine.margin"),
    ("X.mean", "X.max", "Mine.centre"),
    ("+ 50", "+ 51", "Mine.width"),
    ("rng(100)", "rng(101)", "RNG"),
]
EDITS_TO_OTHER_MODULES = [
    ("= 60", "= 61", "my_tools"),
    ("/ 70", "/ 71", "my_tools"),
    ("return 80", "return 81", "my_tools"),
    ("return 90", "return 91", "my_late"),
    ("= 110", "= 111", "my_named"),
]
LAYOUT = [
    ("# a comment", "# another\n\n"),
    ("Raise it.", "Raise it to a power."),
    ("import my_tools", "\n\n# moved down\nimport my_tools"),
    ("def centre(X):", "def centre(\n X: int,\n) -> float:"),
]
UNUSED_CODE = [("UNUSED = 7", "UNUSED = 8"), ("x + 10", "x + 11"), ('"red"', '"blue"')]
_numbers = count()


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the files with one edit into a new folder, and import them as a new process would."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in FILES:
            sys.modules.pop(name, None)

    def load(old="", new="", place="module"):
        forget()
        (folder := tmp_path / f"code{next(_numbers)}").mkdir()
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(text.replace(old, new))
        monkeypatch.syspath_prepend(folder)
        if place == "module":
            return importlib.import_module("mine").Mine
        main, text = ModuleType("__main__"), MINE.replace(old, new)
        main.__file__, name = "script.py", str(folder / "mine.py")
        if place == "notebook":
            name = f"<cell {next(_numbers)}>"
            monkeypatch.setitem(linecache.cache, name, (0, None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), vars(main))
        return main.Mine

    yield load
    forget()


def code_of(kind):
    return resolve({"method": kind}).dependencies.code


@pytest.mark.parametrize("place", ["module", "script", "notebook"])
def test_each_edit_is_seen_and_named(load, place):
    before = code_of(load(place=place))
    for old, new, piece in EDITS + EDITS_TO_OTHER_MODULES:
        after = code_of(load(old, new, place))
        is_in_mine = place == "module" and not piece.startswith("my_")
        named = "mine" if is_in_mine else piece
        assert any(name.endswith(named) for name in before if after[name] != before[name]), old


@pytest.mark.parametrize("place", ["module", "script", "notebook"])
def test_comments_layout_and_use_change_nothing(load, place):
    kind = load(place=place)
    before = code_of(kind)
    kind().fit(np.zeros((2, 2)), [0, 1])
    assert code_of(kind) == before
    for old, new in LAYOUT:
        assert code_of(load(old, new, place)) == before, old


@pytest.mark.parametrize("place", ["script", "notebook"])
def test_the_rest_of_a_script_or_notebook_changes_nothing(load, place):
    before = code_of(load(place=place))
    for old, new in UNUSED_CODE:
        assert code_of(load(old, new, place)) == before, old


def test_what_an_inner_function_has_captured_counts():
    assert code_of(scaled_by(2)) != code_of(scaled_by(3))
    assert code_of(scaled_by(2)) == code_of(scaled_by(2))


def test_a_packages_modules_are_followed_and_never_run(load, tmp_path, monkeypatch):
    def code_with(factor):
        load()
        (package := tmp_path / f"with{factor}/my_lab").mkdir(parents=True)
        (package / "__init__.py").write_text("")
        (package / "model.py").write_text(MINE + "\ndef later(): from . import script")
        (package / "script.py").write_text(f"raise SystemExit({factor})")
        monkeypatch.syspath_prepend(package.parent)
        try:
            return code_of("my_lab.model:Mine")
        finally:
            del sys.modules["my_lab"], sys.modules["my_lab.model"]

    before, after = code_with(1), code_with(2)
    assert [name for name in before if before[name] != after[name]] == ["my_lab.script"]


def test_a_function_is_described_without_bytecode():
    def example(x, *, y: int = 1) -> str:
        """Ignored."""
        return f"{x:>{y}}" + str([x for _ in "ab"])

    formatted = ["FormattedValue", {"value": ["Name", {"id": "y"}], "conversion": -1}]
    described = json.dumps(syntax.plain(syntax.definition(example.__code__)))
    assert json.dumps(["JoinedStr", {"values": ["'>'", formatted]}]) in described
    assert "Ignored" not in described


def test_deeply_nested_code_is_recorded(load):
    assert code_of(load("X * 40", "X" + " + abs(X)" * 60)) != code_of(load())


def test_a_process_that_imported_other_code_does_not_fit(load):
    planned = resolve({"method": load("/ 70", "/ 7000")}).dependencies
    stale = replace(resolve({"method": load()}), dependencies=planned)
    with pytest.raises(RuntimeError, match="worker's module 'my_tools' is not that of"):
        stale.confirm_dependencies()


def edit_the_file(old, new):
    Path(sys.modules["mine"].__file__).write_text(MINE.replace(old, new))


def test_code_that_was_edited_after_its_import_is_not_taken_for_the_file(load):
    kind = load()
    edit_the_file("[0 for", "[-1 for")
    with pytest.raises(lcurve.InputError, match=r"mine\.py was edited after it was imported"):
        code_of(kind)
    reloaded = code_of(importlib.reload(sys.modules["mine"]).Mine)
    assert reloaded == code_of(load("[0 for", "[-1 for"))


def test_a_worker_is_judged_by_what_it_imported_and_not_by_the_file(load):
    edited = resolve({"method": load("SHIFT = 1.5", "SHIFT = 2.5")}).dependencies
    kind = load()
    running = resolve({"method": kind})
    edit_the_file("SHIFT = 1.5", "SHIFT = 2.5")
    running.confirm_dependencies()
    with pytest.raises(RuntimeError, match="worker's module 'mine' is not that of"):
        replace(running, dependencies=edited).confirm_dependencies()
    with pytest.raises(lcurve.InputError, match="was edited after it was imported"):
        code_of(kind)


def test_a_worker_with_another_library_gets_no_work(study, client, monkeypatch):
    model = replace(resolve({"method": "xgboost"}), dependencies=Dependencies({}, {"xgboost": "1"}))
    with pytest.raises(RuntimeError, match="this worker has xgboost"):
        model.confirm_dependencies()
    monkeypatch.setattr(Plan, "libraries", {"xgboost": "1"})
    monkeypatch.setattr("lcurve.runner.workers.UNSUITABLE_SECONDS", 0)
    with pytest.raises(lcurve.InputError, match=r"has xgboost .*install 1 there"):
        study.run(client)


def test_an_edited_module_is_never_mixed_with_its_cells(load, study, client):
    load()
    study.change(models={"m": {"method": "mine:Mine"}}, N=[16], depth=["full"])
    study.run(client)
    load("# a comment", "")
    study.change(split={"folds": 4, "test_fraction": 0.25})
    assert (study.run(client)["status"] == 1).all()
    load("[0 for", "[-1 for")
    with pytest.raises(lcurve.InputError, match=r"the code of 'mine' was edited"):
        study.run(client)


def test_an_accepted_edit_keeps_the_cells_and_accepts_no_other(load, study, client):
    def refusal():
        with pytest.raises(lcurve.InputError) as refused:
            study.run(client)
        return str(refused.value)

    load()
    study.change(models={"m": {"method": "mine:Mine"}}, N=[16], depth=["full"])
    before = study.run(client).load()
    load('"red"', '"blue"')
    [mark] = re.findall(r"add accept_edit = \"(\w+)\" to model 'm'", refusal())

    study.change(models={"m": {"method": "mine:Mine", "params": {"size": 4}, "accept_edit": mark}})
    assert "accept_edit" not in refusal()
    study.change(models={"m": {"method": "mine:Mine", "accept_edit": mark}})
    for _ in range(2):
        assert study.run(client)["fit_seconds"].equals(before["fit_seconds"])
    load("[0 for", "[-1 for")
    assert "the code of 'mine' was edited" in refusal()


HOLDING = """
import collections, dataclasses, enum, functools, operator
import numba, numpy as np, pandas as pd, scipy.sparse, scipy.special

def inner(x):
    return x + 1000

class Level(enum.Enum):
    LOW = 1000

@dataclasses.dataclass
class Options:
    sizes: list = dataclasses.field(default_factory=lambda: [1000])

class Callable:
    def __call__(self):
        return 1000

class Lazy:
    @functools.cached_property
    def size(self):
        return 1000

    @classmethod
    def make(cls):
        return cls()

HELD = {held}

def outer():
    return HELD
"""


@pytest.mark.parametrize(
    "held",
    [
        "numba.njit(inner)",
        "[numba.njit(inner)]",
        "np.vectorize(inner)",
        "functools.partial(inner, 2)",
        "functools.partial(pow, 1000)",
        "{'steps': [str.lower, scipy.special.expit, np.log, operator.add, inner]}",
        "lambda x: x if x else 1000",
        "Level.LOW",
        "Options",
        "Callable()",
        "Callable().__call__",
        "Lazy",
        "collections.defaultdict(list, a=[1000])",
        "{'a', 'b', 1000}",
        "pd.DataFrame({'gene': ['a'], 'weight': [1000]})",
        "pd.Series([1.0], index=[1000])",
        "scipy.sparse.csr_array([[1000.0]])",
    ],
)
def test_whatever_a_notebooks_global_holds_counts(held, monkeypatch):
    def code_with(number):
        text = HOLDING.replace("{held}", held).replace("1000", str(number))
        cell, names = f"<cell {next(_numbers)}>", {"__name__": "__main__"}
        monkeypatch.setitem(linecache.cache, cell, (0, None, text.splitlines(True), cell))
        exec(compile(text, cell, "exec"), names)
        return dependencies_of(names["outer"]).code

    assert code_with(1000) == code_with(1000) != code_with(1001)
