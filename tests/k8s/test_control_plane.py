"""The deployment and the step pods, against a real API server and scheduler. The nodes exist only as objects."""

import json
import os

import dagster as dg
import pytest
import yaml
from click.testing import CliRunner
from dagster._core.launcher import LaunchRunContext, WorkerStatus
from dagster._core.test_utils import create_run_for_test

from branchwork.cli import main
from branchwork_resources.compute import pods
from branchwork_resources.compute.cluster import configured_cluster
from branchwork_resources.orchestration.instance import open_instance
from tests.tools import steps
from tests.tools.control_plane import H100, control_plane
from tests.tools.programs import ROOT, TOOLS, eventually

pytestmark = pytest.mark.services

EXAMPLE = yaml.safe_load((ROOT / "k8s" / "cluster.yaml").read_text())
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}


def add_node(plane, name, gpu_type=None):
    size = {"cpu": "128", "memory": "2Ti", "pods": "110"} | ({"nvidia.com/gpu": "8"} if gpu_type else {})
    status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
    plane.create("Node", name, labels=gpu_type and {"nvidia.com/gpu.product": gpu_type}, status=status)
    plane.patch("node", name, {"spec": {"taints": [GPU_TAINT] if gpu_type else []}})


def deploy(plane, **changes):
    file = plane.folder / "deployed.yaml"
    file.write_text(yaml.safe_dump(EXAMPLE | changes))
    environment = {
        "KUBECONFIG": str(plane.admin),
        "KUBECACHEDIR": str(plane.folder / "cache"),
        "PATH": f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    result = CliRunner().invoke(main, ["deploy", str(file)], env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as plane:
        add_node(plane, "cpu")
        add_node(plane, "a100", "NVIDIA-A100-SXM4-80GB")
        add_node(plane, "h100", H100)
        for claim in ("branchwork-home", "branchwork-models"):
            plane.add_volume(claim, f"/{claim}")
        plane.add_volume("data-branchwork-postgres-0", "/postgres", "ReadWriteOnce")
        deploy(plane, generator="standing-vllm")
        eventually(lambda: all(c["status"]["phase"] == "Bound" for c in plane.get("pvc")["items"]), "the claims")
        plane.runs = plane.kubeconfig_of("branchwork-runs")
        yield plane


@pytest.fixture
def use_cluster(plane, tmp_path, monkeypatch):
    """Send steps to the cluster as the run workers' service account. No kubelet would confirm a graceful deletion."""

    def use(**changes):
        file = tmp_path / "cluster.yaml"
        file.write_text(yaml.safe_dump(EXAMPLE | {"gpu_pod": {"terminationGracePeriodSeconds": 0}} | changes))
        monkeypatch.setenv("BRANCHWORK_CLUSTER", str(file))

    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(plane.runs))
    monkeypatch.setenv("BRANCHWORK_RETRIES", "0")
    monkeypatch.setenv("BRANCHWORK_MILVUS_URI", "http://milvus.invalid")
    monkeypatch.setattr(pods, "POLL_SECONDS", 0.1)
    use()
    yield use
    plane.kubectl("-n", "branchwork", "delete", "pods", "-l", "branchwork/run", "--force")


def bound_pod(plane, running):
    def find():
        assert not running.done(), running.result().error
        return next((pod for pod in plane.step_pods() if pod["spec"].get("nodeName")), None)

    return eventually(find, "a scheduled pod")


def delete(plane, pod):
    plane.kubectl("-n", "branchwork", "delete", "pod", pod["metadata"]["name"])


def container(phase, **state):
    status = {"name": "main", "image": "some/image", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    return {"phase": phase, "containerStatuses": [status]}


def test_every_service_gets_a_pod_and_only_vllm_takes_a_gpu_node(plane):
    def placed():
        found = plane.get("pods", "-l", "branchwork/service")["items"]
        nodes = {pod["metadata"]["labels"]["branchwork/service"]: pod["spec"].get("nodeName") for pod in found}
        return len(nodes) == 7 and all(nodes.values()) and nodes

    nodes = eventually(placed, lambda: plane.kubectl("-n", "branchwork", "get", "events"))
    on_cpus = ("daemon", "webserver", "sweepweave", "psychohistory", "lore", "postgres")
    assert nodes == {"vllm": "h100"} | dict.fromkeys(on_cpus, "cpu")
    # The services were admitted under this standard, which forbids root. Only the pod before them was not.
    labels = plane.get("namespace", "branchwork")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    assert plane.get("pod", "branchwork-volumes")["spec"]["securityContext"]["runAsUser"] == 0
    assert {service["spec"]["type"] for service in plane.get("services")["items"]} == {"ClusterIP"}


def test_deploying_again_keeps_the_password_and_frees_the_standing_gpus(plane):
    before = plane.get("secret", "branchwork-postgres")["data"]
    deploy(plane)
    assert plane.get("secret", "branchwork-postgres")["data"] == before
    assert plane.get("deployment", "branchwork-vllm")["spec"]["replicas"] == 0


def rights(plane, account, namespace):
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectRulesReview",
        "spec": {"namespace": namespace},
    }
    user = f"--as=system:serviceaccount:branchwork:{account}"
    answer = json.loads(plane.kubectl("create", user, "--validate=false", "-o", "json", "-f", "-", body=review))
    rules = answer["status"]["resourceRules"]
    return {f"{verb} {resource}" for rule in rules for verb in rule["verbs"] for resource in rule["resources"]}


def test_each_service_account_has_the_rights_it_needs_and_no_more(plane):
    anyones = rights(plane, "default", "branchwork")
    reading = {"list pods", "get pods/log", "list events", "delete pods"}
    assert rights(plane, "branchwork-runs", "branchwork") - anyones == reading | {"create pods", "get pods"}
    jobs = {"create jobs", "list jobs", "delete jobs", "get jobs/status"}
    assert rights(plane, "branchwork-control", "branchwork") - anyones == reading | jobs
    assert rights(plane, "branchwork-steps", "branchwork") == anyones
    assert rights(plane, "branchwork-runs", "default") == rights(plane, "branchwork-control", "default") == anyones


@dg.job
def some_job():
    pass


def test_the_deployed_instance_starts_watches_and_stops_a_run_worker_without_a_gpu(plane, home):
    config = yaml.safe_load(plane.get("configmap", "branchwork-config")["data"]["dagster.yaml"])
    del config["storage"]
    config["compute_logs"]["config"]["base_dir"] = str(home / "logs")
    account = str(plane.kubeconfig_of("branchwork-control"))
    config["run_launcher"]["config"] |= {"load_incluster_config": False, "kubeconfig_file": account}
    (home / "dagster").mkdir(parents=True)
    (home / "dagster" / "dagster.yaml").write_text(yaml.safe_dump(config))
    origin = dg.reconstructable(some_job).get_python_origin()
    with open_instance() as instance:
        run = create_run_for_test(instance, job_name="some_job", job_code_origin=origin)
        instance.run_launcher.launch_run(LaunchRunContext(run, None))

        def workers():
            return plane.get("pods", "-l", f"dagster/run-id={run.run_id}")["items"]

        [pod] = eventually(lambda: [pod for pod in workers() if pod["spec"].get("nodeName")], "the run worker")
        [main_container] = pod["spec"]["containers"]
        assert (pod["spec"]["nodeName"], pod["spec"]["serviceAccountName"]) == ("cpu", "branchwork-runs")
        assert main_container["args"][:3] == ["dagster", "api", "execute_run"]
        assert {"BRANCHWORK_CLUSTER", "BRANCHWORK_POSTGRES_URL"} <= {entry["name"] for entry in main_container["env"]}
        assert "/branchwork" in {mount["mountPath"] for mount in main_container["volumeMounts"]}
        assert instance.run_launcher.check_run_worker_health(run).status == WorkerStatus.RUNNING
        assert instance.run_launcher.terminate(run.run_id)
    assert plane.get("jobs")["items"] == []


@pytest.mark.parametrize(
    ("step", "changes", "node", "gpus"),
    [
        ("generation", {}, "h100", "1"),
        ("grpo", {"steps": {"grpo": {"gpus": 4}}}, "h100", "4"),
        ("embedding", {"steps": {"embedding": {"gpu_type": "NVIDIA-A100-SXM4-80GB", "gpus": 2}}}, "a100", "2"),
        ("evaluation", {"steps": {"evaluation": {"gpus": 0}}}, "cpu", None),
    ],
)
def test_a_step_is_bound_to_its_kind_of_node_and_its_deletion_is_reported(
    plane, use_cluster, step, changes, node, gpus
):
    use_cluster(**changes)
    running = steps.in_background(steps.describe, step, text="x")
    pod = bound_pod(plane, running)
    delete(plane, pod)
    assert "deleted" in running.result(60).error
    assert pod["spec"]["nodeName"] == node
    assert pod["spec"]["containers"][0]["resources"]["limits"].get("nvidia.com/gpu") == gpus


def test_a_pod_that_fits_no_node_fails_at_its_deadline_with_the_schedulers_reason(plane, use_cluster):
    use_cluster(steps={"sft": {"gpus": 16}}, schedule_seconds=5)
    error = steps.materialize(steps.describe, text="x").error
    assert "could not be scheduled within 5 seconds" in error
    assert "Insufficient nvidia.com/gpu" in error
    assert plane.step_pods() == []


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (
            container("Pending", waiting={"reason": "ImagePullBackOff", "message": "manifest unknown"}),
            ["TransientError", "cannot pull its image some/image", "manifest unknown"],
        ),
        (
            container("Pending", waiting={"reason": "CreateContainerConfigError", "message": "no such key"}),
            ["BranchworkError", "cannot start its container", "no such key"],
        ),
        (
            container("Failed", terminated={"exitCode": 137, "reason": "OOMKilled", "message": "loading shard 3"}),
            ["TransientError", "OOMKilled at 96Gi", "steps.sft.memory", "loading shard 3"],
        ),
        (
            {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory."},
            ["TransientError", "was evicted", "low on resource"],
        ),
        (container("Succeeded", terminated={"exitCode": 0}), ["BranchworkError", "ended without a result"]),
    ],
)
def test_a_failed_pod_fails_its_step_with_the_cause_and_is_removed(plane, use_cluster, status, expected):
    running = steps.in_background(steps.describe, text="x")
    plane.patch("pod", bound_pod(plane, running)["metadata"]["name"], {"status": status}, "--subresource=status")
    error = running.result(60).error
    assert [phrase for phrase in expected if phrase not in error] == [], error
    assert plane.step_pods() == []


def test_a_pod_that_never_starts_fails_at_its_deadline(use_cluster):
    use_cluster(schedule_seconds=5, start_seconds=0.1)
    assert "did not start" in steps.materialize(steps.describe, text="x").error


def test_a_refused_pod_is_explained_and_not_retried(use_cluster, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_RETRIES", "2")
    use_cluster(namespace="undeployed")
    outcome = steps.materialize(steps.describe, text="x")
    assert "The cluster refused the step" in outcome.error
    assert "STEP_UP_FOR_RETRY" not in outcome.log


def test_a_pod_that_outlives_its_run_is_removed_and_others_are_left(plane, use_cluster):
    with open_instance() as instance:
        failed = create_run_for_test(instance, status=dg.DagsterRunStatus.FAILURE)
        live = create_run_for_test(instance, status=dg.DagsterRunStatus.STARTED)
        spec = pods.gpu_pod_spec(configured_cluster(), "sft", plane.folder, ["python"], {})
        for name, run_id in {"abandoned": failed.run_id, "live": live.run_id, "foreign": "elsewhere"}.items():
            plane.create("Pod", name, "branchwork", {pods.RUN_LABEL: run_id}, spec=spec)
        assert pods.Pods(configured_cluster()).remove_abandoned(instance) == ["abandoned"]
    assert {pod["metadata"]["name"] for pod in plane.step_pods()} == {"live", "foreign"}


def test_a_secret_of_the_launching_process_is_not_written_into_the_pod(plane, use_cluster, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MILVUS_TOKEN", "token-for-a-test")
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", "s3://bucket/tables")
    running = steps.in_background(steps.describe, text="x")
    pod = bound_pod(plane, running)
    delete(plane, pod)
    assert "token-for-a-test" not in json.dumps(pod) + running.result(60).log
    assert {"name": "BRANCHWORK_TABLES_URI", "value": "s3://bucket/tables"} in pod["spec"]["containers"][0]["env"]
