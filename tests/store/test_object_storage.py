"""Sweeps on S3, against a mock server on loopback."""

import logging
import random
import sys
import threading

import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

import lcurve
from lcurve.cohort.zarr_store import open_cohort
from lcurve.errors import StoreError
from lcurve.storage import owned, retry
from lcurve.storage.folder import Folder
from lcurve.store.cohort_copy import CohortCopy
from lcurve.store.lease import Lease
from lcurve.sweep.plan import make_plan
from tests.support.sweeps import assert_same_cube

KEY, SECRET = "dummy-key-id", "dummy-secret-key"


class Unreliable:
    """Fails a share of requests: some before they take effect, some after."""

    def __init__(self):
        self.share, self.failures = 0, 0
        self.answer_to_conditions = None
        self._random = random.Random(1)
        self._moto = DomainDispatcherApplication(create_backend_app)

    def __call__(self, request, respond):
        if self.answer_to_conditions and "HTTP_IF_NONE_MATCH" in request:
            status, code = self.answer_to_conditions
            respond(status, [("Connection", "close")])
            return [f"<Error><Code>{code}</Code><Message>scripted</Message></Error>".encode()]
        if self._random.random() >= self.share:
            return self._moto(request, respond)
        self.failures += 1
        if self._random.random() < 0.5:
            list(self._moto(request, lambda *_: None))
        respond("500 Internal Server Error", [("Connection", "close")])
        return [b"<Error><Code>InternalError</Code><Message>scripted</Message></Error>"]


@pytest.fixture
def s3(monkeypatch, tmp_path):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    service = Unreliable()
    server = make_server("127.0.0.1", 0, service, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "no-config"),
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    service.files = s3fs.S3FileSystem(use_listings_cache=False)
    service.files.makedirs("lab", exist_ok=True)
    yield service
    server.shutdown()
    s3fs.S3FileSystem.clear_instance_cache()


def test_a_sweep_lives_on_s3_and_no_credential_goes_with_it(s3, study, client, cli):
    calm = study.calm()
    for name in ("sweep.toml", "counts.tsv", "samples.tsv"):
        s3.files.put_file(study.folder / name, f"lab/pilot/{name}")
    outcomes = [
        cli("run", "s3://lab/pilot/sweep.toml", "--scheduler", client.scheduler.address),
        cli("report", "s3://lab/pilot/out"),
    ]
    assert [outcome.status for outcome in outcomes] == [0, 0]
    assert_same_cube(lcurve.open("s3://lab/pilot/out"), calm)
    texts = [path for path in s3.files.find("lab/pilot") if path.endswith((".json", ".html"))]
    assert "lab/pilot/out/report.html" in texts
    written = str(outcomes) + str(s3.files.cat(texts))
    assert KEY not in written
    assert SECRET not in written


def test_passing_errors_are_waited_out(s3, study, client, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", [0.01] * 20)
    study.change(output="s3://lab/unreliable")
    s3.share = 0.03
    assert_same_cube(study.run(client), study.calm())
    assert s3.failures > 5


def test_ingest_waits_out_passing_errors(s3, study, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", [0.01] * 20)
    s3.share = 0.1
    for _ in range(2):
        files = (study.folder / "counts.tsv", study.folder / "samples.tsv")
        written = lcurve.ingest(*files, "s3://lab/shaky/c.zarr", overwrite=True)
    assert open_cohort("s3://lab/shaky/c.zarr").equals(written)
    assert Folder("s3://lab/shaky").names() == ["c.zarr"]
    assert s3.failures > 10


def test_half_a_cohort_copy_is_replaced_and_other_files_are_not(s3, study, monkeypatch):
    plan, output = make_plan(lcurve.Sweep.from_file(study.file)), Folder("s3://lab/halved")
    put = owned._put

    def die_before_the_root(folder, key, content):
        if key == "zarr.json":
            monkeypatch.setattr(owned, "_remove", lambda *_: sys.exit())
            sys.exit()
        put(folder, key, content)

    monkeypatch.setattr(owned, "_remove", remove := owned._remove)
    monkeypatch.setattr(owned, "_put", die_before_the_root)
    with pytest.raises(SystemExit):
        CohortCopy(output, plan).keep()
    monkeypatch.setattr(owned, "_put", put)
    monkeypatch.setattr(owned, "_remove", remove)
    with pytest.raises(StoreError, match="damaged"):
        open_cohort("s3://lab/halved/cohort.zarr")
    CohortCopy(output, plan).keep()
    assert open_cohort("s3://lab/halved/cohort.zarr").equals(plan.dataset)

    s3.files.pipe("lab/occupied/cohort.zarr/notes.txt", b"mine")
    with pytest.raises(lcurve.InputError, match="not a cohort store"):
        CohortCopy(Folder("s3://lab/occupied"), plan)


def test_a_sweep_file_on_s3_may_point_above_its_folder(s3, study):
    s3.files.put_file(study.change(output="../runs/a"), "lab/up/sweeps/sweep.toml")
    assert lcurve.Sweep.from_file("s3://lab/up/sweeps/sweep.toml").output == "s3://lab/up/runs/a"
    s3.files.put_file(study.file, "lab/sweep.toml")
    with pytest.raises(lcurve.InputError, match="leads out of"):
        lcurve.Sweep.from_file("s3://lab/sweep.toml")


def test_the_lease_holds_on_s3(s3):
    output = Folder("s3://lab/held")
    with Lease(output) as lease, pytest.raises(StoreError, match="held by another run"):
        Lease(output).__enter__()
    assert not lease._folder.create("1.json", b"a rival")


def test_a_refused_condition_is_understood_in_any_wording(s3, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", [])
    folder = owned.OwnedFolder(Folder("s3://lab/plain"), "lease", ".*", is_recognised=None)
    s3.answer_to_conditions = "412 Precondition Failed", "PreconditionFailed"
    assert not folder.create("1.json", b"a rival")
    s3.answer_to_conditions = "501 Not Implemented", "NotImplemented"
    with pytest.raises(lcurve.InputError, match="conditional writes"):
        folder.create("1.json", b"a rival")


def test_a_missing_bucket_is_bad_input(s3, study, cli):
    outcome = cli("run", study.change(output="s3://absent/out"))
    assert outcome.status == 2
    assert "s3://absent/out" in outcome.err


def test_an_empty_file_is_no_outage(s3, monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", ())
    s3.files.pipe_file("lab/empty/note", b"")
    assert Folder("s3://lab/empty").has("note")
    owned.write_file("s3://lab/empty/note", b"note", owned.FileKind("note", b"^note"))
    assert s3.files.cat_file("lab/empty/note") == b"note"
