"""Steps in real containers under a real kubelet. test_kubelet.py runs these in the namespaces that they need.

The image is nearly empty: Python, this checkout and the model cache are mounted into it from the machine.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dagster as dg
import pytest
import yaml
from huggingface_hub.constants import HF_HUB_CACHE

from branchwork.deployment.render import manifests
from branchwork_resources.compute import pods
from branchwork_resources.compute.cluster import Cluster
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.services import RESOURCES
from branchwork_resources.progress import listening
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.defs.generation import configs, generations, prompts
from sweepweave_assets.defs.partitions import batches
from tests.conftest import SMALL_MODEL
from tests.tools import steps
from tests.tools.clients import tables
from tests.tools.control_plane import control_plane
from tests.tools.node import IMAGE, lending, node
from tests.tools.programs import eventually, free_ports

TOKEN = "hf_made_up_for_this_test"


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as plane, node(plane):
        plane.create("Namespace", "branchwork")
        deployment = manifests(Cluster(image=IMAGE, settings={"BRANCHWORK_MILVUS_URI": "unused"}))
        needed = [m for m in deployment if m["kind"].startswith(("Role", "ServiceAccount", "PersistentVolumeClaim"))]
        plane.home = tmp_path_factory.mktemp("home")
        plane.add_volume("branchwork-home", plane.home)
        plane.add_volume("branchwork-models", Path(HF_HUB_CACHE).resolve())
        plane.kubectl("apply", "-f", "-", body={"apiVersion": "v1", "kind": "List", "items": needed})
        plane.create("Secret", "branchwork-secrets", "branchwork", stringData={"HF_TOKEN": TOKEN})
        plane.runs = plane.kubeconfig_of("branchwork-runs")
        # Kubernetes gives a real volume to the pod's group, but not a folder of the machine.
        os.chown(plane.home, -1, 10001)
        plane.home.chmod(0o2775)
        os.umask(0o002)
        yield plane


@pytest.fixture(autouse=True)
def use_cluster(plane, tmp_path, monkeypatch):
    def use(memory="3Gi", **changes):
        hardware = {"cpus": 0.1, "memory": memory, "shared_memory": "64Mi"}
        cluster = {
            "image": IMAGE,
            "generator": "transformers",
            "steps": {"sft": hardware, "generation": hardware},
            "settings": {"HF_HUB_CACHE": "/models", "HF_HUB_OFFLINE": 1, "OMP_NUM_THREADS": 1},
            "gpu_pod": lending(),
        }
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(cluster | changes))

    use()
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(plane.runs))
    monkeypatch.setenv("BRANCHWORK_HOME", str(plane.home))
    monkeypatch.setenv("BRANCHWORK_CLUSTER", str(tmp_path / "cluster.yaml"))
    monkeypatch.setenv("BRANCHWORK_RETRIES", "0")
    monkeypatch.setenv("BRANCHWORK_RETRY_SECONDS", "0")
    monkeypatch.setattr(pods, "POLL_SECONDS", 0.5)
    yield use
    assert plane.step_pods() == []
    assert list((plane.home / "steps").iterdir()) == []


def halfway(plane, running, marker):
    eventually(lambda: running.done() or (plane.home / marker).exists(), "the step to begin")
    assert not running.done(), running.result().error
    [pod] = plane.step_pods()
    return pod["metadata"]


def test_a_step_runs_unprivileged_and_its_log_progress_and_result_come_back():
    seen = []
    with listening(lambda *progress: seen.append(progress)):
        outcome = steps.materialize(steps.describe, text="naïve $(HOME)")
    assert outcome.error is None
    assert (outcome.metadata["text"], outcome.metadata["user"]) == ("naïve $(HOME)", 10001)
    assert "working on naïve $(HOME)" in outcome.log
    assert seen[-1] == ("Counting", 3, 3)


def test_the_small_model_writes_a_batch_in_two_pods_and_it_ends_whole_after_one_is_killed(plane, monkeypatch):
    def kill_one():
        eventually(lambda: {label for label, *_ in seen} >= labels, "both shards to begin", seconds=600)
        plane.kubectl("-n", "branchwork", "delete", "pod", plane.step_pods()[0]["metadata"]["name"])

    monkeypatch.setenv("BRANCHWORK_SHARDS", "2")
    monkeypatch.setenv("BRANCHWORK_RETRIES", "1")
    WorldBatches(tables).save("in-pods", Batch(size=2, characters=2, encounters=5, style={"words": 30}))
    seen, labels = [], {"Writing worlds (shard 1)", "Writing worlds (shard 2)"}
    with open_instance() as instance, listening(lambda *progress: seen.append(progress)), ThreadPoolExecutor(1) as pool:
        instance.add_dynamic_partitions(batches.name, ["in-pods"])
        killed = pool.submit(kill_one)
        options = {"instance": instance, "partition_key": "in-pods", "resources": RESOURCES}
        result = dg.materialize([configs, prompts, generations], **options)
        killed.result()
        log = [entry.user_message for entry in instance.all_logs(result.run_id)]
    [made] = result.asset_materializations_for_node("generations")
    rows = list(tables[GENERATIONS].rows("in-pods"))
    assert [(row["status"], row["model"], row["run_id"]) for row in rows] == [("ok", SMALL_MODEL, result.run_id)] * 2
    assert 0 < made.metadata["decoded_tokens"].value <= sum(row["decoded_tokens"] for row in rows)
    assert {label: done for label, done, _ in seen} == dict.fromkeys(labels, pytest.approx(1))
    assert sum("runs in the pod" in line for line in log) == 3
    assert {file.stat().st_uid for file in Path(tables[GENERATIONS].uri).rglob("*.parquet")} == {10001}


def test_a_secret_reaches_the_pod_and_nothing_that_comes_back(capsys):
    outcome = steps.materialize(steps.leak)
    printed = capsys.readouterr().err
    assert outcome.metadata == {"length": len(TOKEN)}
    assert ("printed ***" in printed, "echoed ***" in printed, "logged ***" in outcome.log) == (True, True, True)
    assert TOKEN not in printed + outcome.log


def test_a_crash_brings_back_its_traceback_without_the_secret():
    outcome = steps.materialize(steps.fail, kind="crash")
    assert "failed in its pod with KeyError" in outcome.error
    assert "about to fail" in outcome.error and "steps.py" in outcome.error
    assert TOKEN not in outcome.log


def test_an_image_that_cannot_be_pulled_fails_the_step(use_cluster):
    use_cluster(image=f"127.0.0.1:{free_ports(1)[0]}/nothing:here")
    assert "cannot pull its image" in steps.materialize(steps.describe, text="x").error


def test_an_evicted_step_is_retried_and_resumes(plane, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_RETRIES", "1")
    running = steps.in_background(steps.hang_once, marker="evicted")
    name = halfway(plane, running, "evicted")["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    plane.kubectl("create", f"--raw=/api/v1/namespaces/branchwork/pods/{name}/eviction", "-f", "-", body=eviction)
    outcome = running.result(300)
    assert outcome.metadata == {"resumed": True}
    assert "was evicted" in outcome.log


def test_a_deleted_pod_fails_its_step_with_its_last_lines(plane):
    running = steps.in_background(steps.hang_once, marker="deleted")
    name = halfway(plane, running, "deleted")["name"]
    eventually(lambda: "first half" in plane.kubectl("-n", "branchwork", "logs", name, check=False), "its log")
    plane.kubectl("-n", "branchwork", "delete", "pod", name)
    error = running.result(300).error
    assert "deleted" in error and "saved the first half" in error


def test_cancelling_a_run_removes_its_pod(plane):
    running = steps.in_background(steps.hang_once, marker="cancelled")
    run_id = halfway(plane, running, "cancelled")["labels"][pods.RUN_LABEL]
    with open_instance() as instance:
        instance.report_run_canceling(instance.get_run_by_id(run_id))
        assert running.result(300).metadata is None
        assert instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.CANCELED


def test_a_step_that_exhausts_its_memory_fails_with_its_last_lines(use_cluster):
    use_cluster(memory="700Mi")
    error = steps.materialize(steps.exhaust_memory).error
    assert "OOMKilled at 700Mi" in error and "allocating" in error
