"""A real S3 server that is not Amazon's: SeaweedFS."""

import json
import tempfile
from pathlib import Path

import pytest

import lcurve
from tests.deploy.network import private_network
from tests.deploy.pilot import assert_is_the_calm_cube, sweep_text, write_cohort
from tests.deploy.tools import require

ACTIONS = {"writer": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}

RACE = """\
from concurrent.futures import ThreadPoolExecutor
from lcurve.storage.folder import Folder
from lcurve.store.lease import Lease

leases = [Lease(Folder("s3://lab/raced")) for _ in range(8)]
with ThreadPoolExecutor(8) as threads:
    tries = [threads.submit(lease.__enter__) for lease in leases]
print(sum(attempt.exception() is None for attempt in tries))
print(sum("held by another run" in str(attempt.exception()) for attempt in tries))
print(leases[0]._folder.create("9.json", b"a"), leases[0]._folder.create("9.json", b"b"))
"""

SWEEP = """\
import sys
import lcurve, s3fs
from lcurve.cohort.zarr_store import open_cohort

folder, files = sys.argv[1], s3fs.S3FileSystem()
for name in ("matrix.csv", "samples.csv", "sweep.toml"):
    files.put(f"{folder}/{name}", f"lab/pilot/{name}")
for _ in range(2):
    inputs = f"{folder}/matrix.csv", f"{folder}/samples.csv"
    cohort = lcurve.ingest(*inputs, "s3://lab/c.zarr", overwrite=True)
assert open_cohort("s3://lab/c.zarr").equals(cohort)
lcurve.run("s3://lab/pilot/sweep.toml", workers=1)
files.get("lab/pilot/runs/pilot/results.zarr", f"{folder}/results.zarr", recursive=True)
"""

EMPTY_FILE_BEHIND_A_CACHE = """\
import s3fs
from lcurve.storage.folder import Folder
from lcurve.storage.owned import FileKind, write_file

files = s3fs.S3FileSystem()
files.pipe_file("lab/cached/note", b"")
print(Folder("s3://lab/cached").has("note"))
write_file("filecache::s3://lab/cached/note", b"note", FileKind("note", b"^note"))
print(files.cat_file("lab/cached/note").decode())
"""


@pytest.fixture(scope="module")
def s3():
    require("weed", "curl")
    with tempfile.TemporaryDirectory() as name, private_network(folder := Path(name)) as network:
        identities = [
            {"name": user, "credentials": [{"accessKey": user, "secretKey": "dummy"}], "actions": a}
            for user, a in ACTIONS.items()
        ]
        (folder / "users.json").write_text(json.dumps({"identities": identities}))
        network.environment |= {
            "AWS_ACCESS_KEY_ID": "writer",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": (address := "http://127.0.0.1:8333"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        network.start(
            *("weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50"),
            *("-s3", f"-s3.config={folder}/users.json", "-s3.port.iceberg=0"),
            *(f"-s3.localSocket={folder}/s3.sock", f"-filer.localSocket={folder}/filer.sock"),
        ).until(lambda: network.attempt("curl", "-s", address).returncode == 0)
        network.run("python", "-c", "import s3fs; s3fs.S3FileSystem().mkdir('lab')")
        yield network


def test_one_of_many_launchers_gets_the_lease(s3):
    assert s3.run("python", "-c", RACE).split() == ["1", "7", "True", "False"]


def test_a_sweep_lives_there_and_a_reader_cannot_run_it(s3, tmp_path):
    write_cohort(tmp_path)
    (tmp_path / "sweep.toml").write_text(sweep_text(4))
    s3.run("python", "-c", SWEEP, tmp_path)
    assert_is_the_calm_cube(lcurve.open(tmp_path), tmp_path, 4)

    refused = s3.attempt(
        "env", "AWS_ACCESS_KEY_ID=reader", "lcurve", "run", "s3://lab/pilot/sweep.toml"
    )
    assert refused.returncode == 2
    assert "your access" in refused.stderr


def test_an_empty_file_is_replaced_through_a_cache(s3):
    assert s3.run("python", "-c", EMPTY_FILE_BEHIND_A_CACHE).split() == ["True", "note"]
