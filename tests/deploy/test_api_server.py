"""The chart and the operator example in a real API server, with its controllers running."""

import pytest
import yaml

from tests.deploy.tools import DEPLOY, eventually

SWEEP = 'output = "runs/brca"\nN = [50]\n'


def wait_for_pods(namespace, **expected):
    # helm reports success even when every Pod is refused, so only a count shows admission.
    def counts():
        return {component: len(namespace.pods(component)) for component in expected}

    def events():
        return [event["message"] for event in namespace.all("events").values()]

    eventually(lambda: counts() == expected, 60, lambda: f"{counts()} {events()}")


def test_the_namespace_refuses_an_ordinary_pod(namespace):
    pod = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        namespace.request("POST", "pods", pod)


def test_a_release_from_install_to_uninstall(namespace):
    assert "Copy your data in" in namespace.deploy()
    wait_for_pods(namespace, scheduler=1, worker=2, files=1, launcher=0)
    certificate = namespace.all("secrets")["brca-tls"]["data"]
    scheduler = namespace.pods("scheduler")

    assert "job/brca-launcher-2" in namespace.deploy(sweep=SWEEP)
    namespace.launcher(2)

    changed = SWEEP.replace("[50]", "[50, 100]")
    namespace.deploy("workers.replicas=5", sweep=changed)
    [mounted] = [
        v["configMap"] for v in namespace.launcher(3)["spec"]["volumes"] if "configMap" in v
    ]
    assert namespace.all("configmaps")[mounted["name"]]["data"]["sweep.toml"] == changed
    wait_for_pods(namespace, scheduler=1, worker=5, files=1, launcher=1)
    assert namespace.all("secrets")["brca-tls"]["data"] == certificate
    assert namespace.pods("scheduler") == scheduler

    claim = namespace.all("persistentvolumeclaims")["brca-data"]["metadata"]
    namespace.tools.run("helm", "uninstall", "brca")
    wait_for_pods(namespace, scheduler=0, worker=0, files=0, launcher=0)
    assert "brca-tls" not in namespace.all("secrets")

    namespace.deploy()
    kept = namespace.all("persistentvolumeclaims")["brca-data"]["metadata"]
    assert kept["uid"] == claim["uid"]
    assert "deletionTimestamp" not in kept


def test_the_launcher_finds_room_when_workers_have_filled_every_node(plane, namespace):
    def create(kind, name, **parts):
        labels = {"kubernetes.io/hostname": name, "pool": namespace.name}
        body = {"metadata": {"name": name, "labels": labels}, **parts}
        assert plane.request("POST", f"/api/v1/{kind}", body)[0] == 201

    def nodes(component):
        return [pod["spec"].get("nodeName") for pod in namespace.pods(component)]

    room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
    # The taint keeps the Pods of other tests off these nodes.
    taint = {"key": namespace.name, "effect": "NoSchedule"}
    for name in "abc":
        create("nodes", name, spec={"taints": [taint]}, status={"allocatable": room})
    volume = {"capacity": {"storage": "20Gi"}, "accessModes": ["ReadWriteOnce"]}
    volume |= {"storageClassName": namespace.name, "hostPath": {"path": "/volume"}}
    create("persistentvolumes", "volume", spec=volume)
    tolerating = [
        f"{part}.tolerations[0].operator=Exists" for part in ("workers", "scheduler", "launcher")
    ]

    namespace.deploy("workers.replicas=0", f"storage.storageClass={namespace.name}", *tolerating)
    [files_node] = eventually(lambda: [node for node in nodes("files") if node], 60)
    namespace.deploy("workers.replicas=32")
    eventually(lambda: len(nodes("worker")) == 32 and files_node in nodes("worker"), 60)
    eventually(lambda: all("conditions" in pod["status"] for pod in namespace.pods("worker")), 60)
    assert None in nodes("worker")

    def launcher_nodes():
        # A kubelet would end the Pods that were pre-empted or replaced.
        for name, pod in namespace.all("pods").items():
            if "deletionTimestamp" in pod["metadata"]:
                path = f"/api/v1/namespaces/{namespace.name}/pods/{name}?gracePeriodSeconds=0"
                plane.request("DELETE", path)
        return nodes("launcher")

    # An upgrade replaces the launcher, while waiting workers compete for the room that it leaves.
    for revision in (3, 4):
        namespace.deploy(sweep=SWEEP)
        requests = namespace.launcher(revision)["spec"]["containers"][0]["resources"]["requests"]
        assert requests == {"cpu": "1", "memory": "4Gi"}
        eventually(lambda: launcher_nodes() == [files_node], 90, launcher_nodes)
    assert nodes("files") == [files_node]


def test_scaling_by_hand_neither_blocks_nor_is_undone_by_an_upgrade(namespace):
    namespace.deploy()
    namespace.tools.run("kubectl", "scale", "deployment/brca-worker", "--replicas=4")
    namespace.deploy(sweep=SWEEP)
    wait_for_pods(namespace, worker=4, launcher=1)


def test_an_evicted_launcher_is_replaced_without_using_a_retry(namespace):
    namespace.deploy("launcher.retries=0", sweep=SWEEP)
    evicted = namespace.launcher(1)
    namespace.end(evicted, 137, [{"type": "DisruptionTarget", "status": "True"}])
    assert namespace.launcher(1)["metadata"]["name"] != evicted["metadata"]["name"]


def test_bad_input_fails_the_job_at_once(namespace):
    namespace.deploy(sweep=SWEEP)
    namespace.end(namespace.launcher(1), 2)
    job = eventually(lambda: namespace.all("jobs")["brca-launcher-1"]["status"].get("conditions"))
    assert {condition["reason"] for condition in job} == {"PodFailurePolicy"}
    assert not namespace.pods("launcher")


def test_the_operator_example_has_valid_restricted_pods(namespace):
    job, policy = yaml.safe_load_all((DEPLOY / "operator/daskjob.yaml").read_text())
    parts = {"runner": job["spec"]["job"], **job["spec"]["cluster"]["spec"]}
    for name, part in parts.items():
        pod = {"metadata": {"name": name}, "spec": part["spec"]}
        namespace.request("POST", "pods?fieldValidation=Strict", pod)
    namespace.request("POST", "networkpolicies", policy)
    assert set(namespace.all("pods")) == {"runner", "scheduler", "worker"}
