import ast
import re
from pathlib import Path

import lcurve
from lcurve.outcomes import OUTCOMES
from lcurve.sweep.schemes import SCHEMES

PACKAGE = Path(lcurve.__file__).parent


def code_outside(*folders):
    """Every node of every module but those of these folders, with its file."""
    for file in PACKAGE.rglob("*.py"):
        if file.parent.name not in folders:
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                yield file.relative_to(PACKAGE).as_posix(), node


def test_nothing_guesses_the_outcome_from_the_type_of_its_values():
    guess = re.compile(r"\by\)?\.dtype\.(names|kind|fields)$")
    assert guess.search("data.y.dtype.names")
    assert guess.search("np.asarray(y).dtype.kind")
    # Kernels import nothing of ours, and so cannot ask.
    found = [
        f"{file}:{node.lineno}"
        for file, node in code_outside("outcomes", "kernels")
        if isinstance(node, ast.Attribute) and guess.search(ast.unparse(node))
    ]
    assert not found


def test_only_estimators_and_figures_are_in_tables_keyed_by_outcome():
    """An outcome cannot declare those, since they lie in the layers above it."""
    found = set()
    for file, node in code_outside("outcomes"):
        if isinstance(node, ast.Dict) and node.keys:
            keys = {getattr(key, "value", None) for key in node.keys}
            if keys <= set(OUTCOMES):
                found.add(file)
    assert found == {
        *("models/registry.py", "steps/recipes.py"),
        *("report/cohort_report.py", "report/figures/predictions.py"),
    }


def test_nothing_tests_for_the_name_of_an_outcome_metric_or_scheme():
    metrics = {name for kind in OUTCOMES.values() for name in kind.metrics}
    names = {"outcome": set(OUTCOMES), "metric": metrics, "scheme": set(SCHEMES)}
    package, found = Path(lcurve.__file__).parent, []
    for file in package.rglob("*.py"):
        if file.parent.name == "outcomes":
            continue
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Match):
                subject, sides = node.subject, [case.pattern for case in node.cases]
            elif isinstance(node, ast.Compare) and not ast.unparse(node).endswith(".metrics"):
                # Whether an outcome has a metric is a question to its declaration.
                subject, sides = node, [node]
            else:
                continue
            texts = {
                part.value
                for side in sides
                for part in ast.walk(side)
                if isinstance(part, ast.Constant)
            }
            for concept, declared in names.items():
                # A word such as "batch" or "classes" has other meanings too.
                is_about = concept == "metric" or concept in ast.unparse(subject)
                if is_about and texts & declared:
                    found.append(f"{file.relative_to(package)}:{node.lineno}")
    assert not found
