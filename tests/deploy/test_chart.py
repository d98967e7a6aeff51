"""What the chart renders and refuses. These need helm, and no server."""

from functools import cache

import pytest
import yaml
from dask.utils import parse_bytes

from tests.deploy.tools import CHART, Tools, require

SWEEP = 'output = "runs/brca"\n'


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    require("helm")
    tools = Tools(tmp_path_factory.mktemp("home"))

    def attempt(*values, sweep=SWEEP, release="brca", helm="helm"):
        options = [f"--set={value}" for value in ("image=lcurve:test", *values)]
        command = [helm, "template", release, CHART, "--set-file=sweep=/dev/stdin", *options]
        return tools.attempt(*command, given=sweep)

    return attempt


@cache
def parsed(done):
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.safe_load_all(done.stdout)))


def objects(done, *kinds):
    return [item for item in parsed(done) if not kinds or item["kind"] in kinds]


def pods(done):
    templates = [item["spec"]["template"] for item in objects(done, "Deployment", "Job")]
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in templates}


@pytest.fixture(scope="module")
def default(template):
    return template()


def test_every_pod_is_confined(default):
    assert set(pods(default)) == {"scheduler", "worker", "launcher", "files"}
    for pod in pods(default).values():
        assert pod["spec"]["automountServiceAccountToken"] is False
        for container in pod["spec"]["containers"]:
            assert container["securityContext"]["readOnlyRootFilesystem"] is True
            assert set(container["resources"]["limits"]) == {"cpu", "memory"}


@pytest.mark.parametrize("values", [(), ("files.enabled=false",)])
def test_every_container_requests_all_that_it_may_use(template, values):
    """A Pod that uses more than it requests is the first to be evicted."""
    for pod in pods(template(*values)).values():
        for container in pod["spec"]["containers"]:
            assert container["resources"]["requests"] == container["resources"]["limits"]


def test_only_workers_have_a_low_priority_and_it_can_be_left_out(template, default):
    [priority] = objects(default, "PriorityClass")
    classes = {name: pod["spec"].get("priorityClassName") for name, pod in pods(default).items()}
    assert classes.pop("worker") == priority["metadata"]["name"]
    assert set(classes.values()) == {None}
    assert "riorityClass" not in template("workers.lowPriority=false").stdout


@pytest.mark.parametrize("sweep", [SWEEP, ""])
def test_helm_before_3_17_is_told_to_upgrade(template, sweep):
    require("helm-3.16", "helm-3.17")
    assert "needs Helm 3.17 or later" in template(sweep=sweep, helm="helm-3.16").stderr
    assert set(pods(template(sweep=sweep, helm="helm-3.17"))) == set(pods(template(sweep=sweep)))


def test_nothing_is_exposed_or_granted(default):
    kinds = {"Deployment", "Job", "ConfigMap", "Secret", "PersistentVolumeClaim", "NetworkPolicy"}
    kinds.add("PriorityClass")
    [service] = [item for item in objects(default) if item["kind"] not in kinds]
    assert service["spec"]["type"] == "ClusterIP"
    assert [port["port"] for port in service["spec"]["ports"]] == [8786]


def selects(selector, labels):
    return selector["matchLabels"].items() <= labels.items() and all(
        labels.get(term["key"]) in term["values"] for term in selector.get("matchExpressions", [])
    )


def allowed(done, direction, labels, peer):
    """Whether the policies on the Pod with `labels` let it hear from, or reach, `peer`."""
    policies = [
        policy["spec"]
        for policy in objects(done, "NetworkPolicy")
        if direction.title() in policy["spec"]["policyTypes"]
        and selects(policy["spec"]["podSelector"], labels)
    ]
    side = {"ingress": "from", "egress": "to"}[direction]
    return not policies or any(
        side not in rule or any(selects(entry["podSelector"], peer) for entry in rule[side])
        for policy in policies
        for rule in policy.get(direction, [])
        if {port["port"] for port in rule.get("ports", [])} != {53}
    )


def test_the_network_policies_connect_the_release_and_named_clients_only(template):
    done = template("networkPolicy.clients[0].podSelector.matchLabels.app=notebook")
    labels = {name: pod["metadata"]["labels"] for name, pod in pods(done).items()}
    others = {
        "notebook": {"app": "notebook"},
        "stranger": {},
        "other release": labels["worker"] | {"app.kubernetes.io/instance": "other"},
    }
    everyone = labels | others

    def peers(direction, name):
        return {peer for peer in everyone if allowed(done, direction, labels[name], everyone[peer])}

    assert peers("ingress", "scheduler") == {"scheduler", "worker", "launcher", "notebook"}
    assert peers("ingress", "worker") == {"scheduler", "worker", "launcher"}
    assert peers("ingress", "launcher") == peers("ingress", "files") == set()
    assert peers("egress", "worker") == peers("egress", "scheduler") == {"scheduler", "worker"}


def test_a_worker_gets_the_resources_that_dask_is_told_of(template):
    done = template("workers.threads=3", "workers.memoryGiB=10")
    [worker] = pods(done)["worker"]["spec"]["containers"]
    assert {"--nthreads=3", "--memory-limit=10GiB"} <= set(worker["args"])
    assert worker["resources"]["limits"]["cpu"] == "3"
    assert parse_bytes(worker["resources"]["limits"]["memory"]) == 10.25 * 2**30


def test_storage_and_credentials_reach_neither_scheduler_nor_workers(template, default):
    def holders(done, word):
        return {name for name, pod in pods(done).items() if word in str(pod["spec"])}

    assert holders(default, "brca-data") == {"launcher", "files"}
    on_s3 = template("storage.s3Secret=bucket-keys", sweep='output = "s3://lab/brca"')
    assert holders(on_s3, "bucket-keys") == {"launcher"}
    assert not holders(on_s3, "persistentVolumeClaim")
    assert not objects(on_s3, "PersistentVolumeClaim")


def test_the_sweep_arrives_as_written(template):
    sweep = SWEEP + "# {{ .Release.Name }} $(HOME) --- é: 'a\\b'\r\n\t\nseed = 1_000"
    [config] = objects(template(sweep=sweep), "ConfigMap")
    assert config["data"]["sweep.toml"] == sweep


def test_a_sweep_saved_by_notepad_is_taken(template):
    assert objects(template(sweep="\ufeff" + SWEEP.replace("\n", "\r\n")), "Job")


@pytest.mark.parametrize(
    ("value", "sweep", "message"),
    [
        ("image=", SWEEP, "Set image to what you built"),
        ("workers.replica=3", SWEEP, "replica"),
        ("workers.threads=0", SWEEP, "threads"),
        ("launcher.memory=4GB", SWEEP, "memory"),
        ("user.runAsUser=0", SWEEP, "runAsUser"),
        ("storage.s3Secret=keys", SWEEP, "there is no volume"),
        ("storage.s3Secret=a,storage.existingClaim=b", 'output = "s3://a/b"', "not both"),
        ("workers.replicas=1", "sweep.toml", "--set-file sweep=sweep.toml"),
        ("workers.replicas=1", "seed = 1", "has no output"),
        ("workers.replicas=1", 'output = "/tmp/runs"', "not on the volume"),
        ("workers.replicas=1", 'output = "../tmp/runs"', "not on the volume"),
        ("workers.replicas=1", 'output = "~/runs"', "not on the volume"),
        ("workers.replicas=1", 'output = "s3://lab/runs"', "set storage.s3Secret"),
    ],
)
def test_bad_values_are_refused_with_the_cause(template, value, sweep, message):
    done = template(value, sweep=sweep)
    assert done.returncode != 0
    assert message in done.stderr
