"""A model file that is damaged, or edited to name what it should not."""

import io
import json
import pickle
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lcurve
from lcurve.errors import InputError
from lcurve.locked import file_format
from tests.locked.cases import VERSION_1, cohort


class Opened:
    """A copy of a committed model file, to edit and load."""

    def __init__(self, name, folder):
        self.path = folder / "edited.lcurve"
        with zipfile.ZipFile(VERSION_1 / f"{name}.lcurve") as file:
            self.members = {member: file.read(member) for member in file.namelist()}
        self.document = json.loads(self.members["model.json"])
        self.frozen = self.document["model"]["state"]
        self.fitted = self.frozen["fitted"]["state"]
        self.classifier = self.fitted["classifier"]["state"]

    def change(self, reference, edit):
        member, content = f"arrays/{reference['array']}.npy", io.BytesIO()
        np.save(content, edit(np.load(io.BytesIO(self.members[member]))))
        self.members[member] = content.getvalue()

    def load(self):
        with zipfile.ZipFile(self.path, "w") as file:
            for member, content in (
                self.members | {"model.json": json.dumps(self.document)}
            ).items():
                file.writestr(member, content)
        return lcurve.load_model(self.path)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_an_unedited_copy_loads(tmp_path):
    assert Opened("pca", tmp_path).load().classes == ["A", "B", "C"]


@pytest.mark.parametrize(
    "value",
    [
        {"class": "planted:Thing", "state": {}},
        {"class": "planted.Thing", "state": {}},
        {"function": "planted:Thing"},
        {"class": "sklearn.FunctionTransformer", "state": {}},
        {"class": "sklearn.linear_model:LogisticRegression", "state": {}},
    ],
)
def test_a_name_outside_the_list_is_never_imported(value, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("class Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    file = Opened("pca", tmp_path)
    file.fitted["classifier"] = value
    with pytest.raises(InputError, match="may not hold"):
        file.load()
    assert "planted" not in sys.modules


@pytest.mark.parametrize("attribute", ["predict", "__class__", "_sklearn_output_config"])
def test_a_file_sets_data_only(attribute, tmp_path):
    file = Opened("pca", tmp_path)
    file.classifier[attribute] = {"function": "sklearn.f_classif"}
    with pytest.raises(InputError, match=f"sets '{attribute}'"):
        file.load()


def test_a_pickle_is_never_opened(tmp_path):
    mark, file = tmp_path / "mark", Opened("pca", tmp_path)
    file.change(file.classifier["coef_"], lambda _: np.array([LeavesAMark(mark)]))
    with pytest.raises(InputError, match="cannot be used"):
        file.load()
    file.path.write_bytes(pickle.dumps(LeavesAMark(mark)))
    with pytest.raises(InputError, match="not a locked model"):
        lcurve.load_model(file.path)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("field", "edit"),
    [
        ("child", lambda child: child + 10**6),
        ("child", lambda child: child * 0),
        ("child", lambda child: -child),
        ("gene", lambda gene: np.where(gene < 0, gene, 6)),
        ("roots", lambda roots: roots + 10**6),
        ("threshold", lambda threshold: threshold[:1]),
    ],
)
def test_trees_that_lead_outside_their_arrays_are_refused(field, edit, tmp_path):
    file = Opened("random_forest", tmp_path)
    file.change(file.classifier["trees_"]["state"][field], edit)
    with pytest.raises(InputError, match="do not fit together"):
        file.load()


def test_other_arrays_that_kernels_follow_are_checked(tmp_path):
    pooled, cap = Opened("random_forest", tmp_path), Opened("cap", tmp_path)
    pooled.change(pooled.frozen["normaliser"]["state"]["pools_"], lambda pools: np.tile(pools, 9))
    cap.change(cap.fitted["steps"][-1]["state"]["reference_"], lambda samples: samples[:, :1])
    for file in (pooled, cap):
        with pytest.raises(InputError, match="do not fit together"):
            file.load()


def test_a_model_whose_answers_have_changed_is_refused(tmp_path):
    file = Opened("pca", tmp_path)
    file.change(file.classifier["coef_"], lambda coef: 0.8 * coef)
    with pytest.raises(InputError, match=r"no longer gives the answers.*scikit-learn \d"):
        file.load()


def test_a_later_format_is_named(tmp_path):
    file = Opened("pca", tmp_path)
    file.document["format_version"] = 4
    with pytest.raises(InputError, match=r"format version 4.*Upgrade"):
        file.load()


def test_an_oversized_file_is_refused_unread(monkeypatch):
    monkeypatch.setattr(file_format, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit for a model file"):
        lcurve.load_model(VERSION_1 / "pca.lcurve")


@given(st.floats(0, 0.999), st.integers(0, 7), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, where, bit, cut):
    original, path = VERSION_1 / "pca.lcurve", tmp_path_factory.getbasetemp() / "damaged.lcurve"
    content, new = bytearray(original.read_bytes()), cohort(3, seed=1)[0]
    at = int(where * len(content))
    content[at] ^= 1 << bit
    path.write_bytes(content[:at] if cut else content)
    try:
        model = lcurve.load_model(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert model.predict(new).equals(lcurve.predict(original, new))


def test_saving_replaces_only_a_model_and_only_when_asked(tmp_path):
    model, path = lcurve.load_model(VERSION_1 / "pca.lcurve"), tmp_path / "model.lcurve"
    path.write_text("my counts")
    with pytest.raises(InputError, match="not a locked model"):
        model.save(path, overwrite=True)
    assert path.read_text() == "my counts"
    path.write_bytes((VERSION_1 / "youden.lcurve").read_bytes())
    with pytest.raises(InputError, match="already exists"):
        model.save(path)
    model.save(path, overwrite=True)
    assert lcurve.load_model(path).classes == ["A", "B", "C"]


def test_a_model_goes_to_and_from_a_url():
    lcurve.load_model(VERSION_1 / "pca.lcurve").save("memory://locked/m.lcurve", overwrite=True)
    assert lcurve.load_model("memory://locked/m.lcurve").about.definition["method"] == "lda"
