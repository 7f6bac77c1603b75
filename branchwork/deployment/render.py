"""The Kubernetes objects that a cluster file stands for."""

from pathlib import Path
from typing import Any

import jinja2
import yaml

from branchwork_resources.compute.cluster import Cluster, ComputeSettings
from branchwork_resources.compute.pod_spec import CONTAINER, MODELS, gpu_pod_spec, merge, pod_spec
from branchwork_resources.compute.vllm_server import STANDING_PORT
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.instance import SLOTS_AT_SCALE, InstanceSettings, instance_config
from branchwork_resources.orchestration.workspace import PIPELINES

HOME = Path("/branchwork")
CONFIG = "/etc/branchwork"
DAGSTER_HOME = "/dagster"
CODE_PORT, UI_PORT = 4000, 3000
ENTRY = ["python", "-m", "branchwork.deployment.entry"]

Manifest = dict[str, Any]


def namespace(cluster: Cluster, standard: str = "restricted") -> Manifest:
    """Return the Namespace's manifest. Its Pod Security Standard makes Kubernetes refuse privileged pods."""
    labels = {"pod-security.kubernetes.io/enforce": standard}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": cluster.namespace, "labels": labels}}


def manifests(cluster: Cluster) -> list[Manifest]:
    """Return the manifests of everything in the deployment but its Namespace and its Secrets."""
    if not cluster.settings.get("BRANCHWORK_MILVUS_URI"):
        raise BranchworkError("Pods cannot share Milvus Lite; give BRANCHWORK_MILVUS_URI under `settings`.")
    files = _configuration(cluster)
    objects = [*_from_templates(cluster), {"apiVersion": "v1", "kind": "ConfigMap", **_named("config"), "data": files}]
    workspace = ["--workspace", f"{CONFIG}/workspace.yaml"]
    webserver = [*ENTRY, "dagster-webserver", "--host", "0.0.0.0", "--port", str(UI_PORT), *workspace]
    pods = {
        "daemon": (_dagster_pod(cluster, "control", [*ENTRY, "dagster-daemon", "run", *workspace]), None),
        "webserver": (_dagster_pod(cluster, "control", webserver), UI_PORT),
    }
    for name in PIPELINES:
        serve = ["dagster", "api", "grpc", "--host", "0.0.0.0", "--port", str(CODE_PORT)]
        pods[name] = _dagster_pod(cluster, "runs", [*serve, "--module-name", f"{name}_assets.definitions"]), CODE_PORT
    for name, (pod, port) in pods.items():
        objects += _service(name, pod, port, annotations={"branchwork/config": digest(files)})
    # With no replica rather than absent, so that deploying again with another generator frees its GPUs.
    objects += _service("vllm", _vllm_pod(cluster), STANDING_PORT, replicas=int(cluster.generator == "standing-vllm"))
    return [merge(manifest, {"metadata": {"namespace": cluster.namespace}}) for manifest in objects]


def volume_claimer(cluster: Cluster) -> Manifest:
    """Return a pod that runs `chown` on the shared volumes, since most network volumes ignore `fsGroup`."""
    pod = pod_spec(cluster, HOME, "steps", ["chown", f"{cluster.user}:{cluster.group}", str(HOME), MODELS], {})
    [container] = pod["containers"]
    del container["envFrom"]
    container["securityContext"]["capabilities"]["add"] = ["CHOWN"]
    spec = merge(pod, {"restartPolicy": "Never", "securityContext": {"runAsNonRoot": False, "runAsUser": 0}})
    return {"apiVersion": "v1", "kind": "Pod", **_named("volumes"), "spec": spec}


def _from_templates(cluster: Cluster) -> list[Manifest]:
    """Return the Kubernetes objects for access and storage, filled in from their templates."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "manifests"), undefined=jinja2.StrictUndefined
    )
    texts = [templates.get_template(name).render(cluster=cluster) for name in ("access.yaml", "storage.yaml")]
    return [manifest for text in texts for manifest in yaml.safe_load_all(text)]


def _configuration(cluster: Cluster) -> dict[str, str]:
    """Return the configuration files that the Dagster pods mount, by name."""
    servers = [{"host": f"branchwork-{name}", "port": CODE_PORT, "location_name": name} for name in PIPELINES]
    files = {
        "cluster.yaml": cluster.model_dump(mode="json", exclude_unset=True),
        "dagster.yaml": _instance(cluster),
        "workspace.yaml": {"load_from": [{"grpc_server": server} for server in servers]},
    }
    return {name: yaml.safe_dump(content) for name, content in files.items()}


def _instance(cluster: Cluster) -> dict[str, Any]:
    """Return the deployment's dagster.yaml, which launches each run as a Kubernetes Job."""

    def setting(name: str, default: int | None) -> Any:
        """Return the cluster file's value for a `BRANCHWORK_*` setting, or the default."""
        return cluster.settings.get(f"BRANCHWORK_{name.upper()}", default)

    limits = InstanceSettings(gpu_slots=setting("gpu_slots", SLOTS_AT_SCALE), max_runs=setting("max_runs", None))
    retries = ComputeSettings(retries=setting("retries", ComputeSettings.model_fields["retries"].default)).retries
    worker = merge(_dagster_pod(cluster, "runs", [], cpus="2", memory="8Gi"), cluster.run_pod)
    container, *beside = worker.pop("containers")
    del container["command"]
    launcher = {
        "job_image": cluster.image,
        "job_namespace": cluster.namespace,
        "service_account_name": worker["serviceAccountName"],
        "image_pull_policy": "IfNotPresent",
        "instance_config_map": "branchwork-config",
        "dagster_home": DAGSTER_HOME,
        "run_k8s_config": {
            "container_config": container,
            "pod_spec_config": worker | {"containers": beside},
            "job_spec_config": {"ttlSecondsAfterFinished": 3600},
        },
    }
    return instance_config(slots=limits.slots, max_runs=limits.max_runs, retries=retries, postgres=True) | {
        "run_launcher": {"module": "dagster_k8s", "class": "K8sRunLauncher", "config": launcher},
        "compute_logs": {
            "module": "dagster.core.storage.local_compute_log_manager",
            "class": "LocalComputeLogManager",
            "config": {"base_dir": str(HOME / "dagster" / "logs")},
        },
    }


def _dagster_pod(
    cluster: Cluster, account: str, command: list[str], cpus: str = "250m", memory: str = "1Gi"
) -> dict[str, Any]:
    """Return the spec of a pod that runs a part of Dagster, with its configuration and its database."""
    environment = {"DAGSTER_HOME": DAGSTER_HOME, "BRANCHWORK_CLUSTER": f"{CONFIG}/cluster.yaml"}
    if cluster.generator == "standing-vllm":
        environment["BRANCHWORK_MODEL_URL"] = f"http://branchwork-vllm:{STANDING_PORT}/v1"
    database = {"secretKeyRef": {"name": "branchwork-postgres", "key": "url"}}
    container = {
        "name": CONTAINER,
        "env": [{"name": "BRANCHWORK_POSTGRES_URL", "valueFrom": database}],
        "resources": {"requests": {"cpu": cpus, "memory": memory}},
        "volumeMounts": [
            {"name": "config", "mountPath": CONFIG},
            {"name": "dagster", "mountPath": DAGSTER_HOME},
            {"name": "config", "mountPath": f"{DAGSTER_HOME}/dagster.yaml", "subPath": "dagster.yaml"},
        ],
    }
    volumes = [{"name": "config", "configMap": {"name": "branchwork-config"}}, {"name": "dagster", "emptyDir": {}}]
    pod = pod_spec(cluster, HOME, account, command, environment | cluster.settings)
    return merge(pod, {"containers": [container], "volumes": volumes})


def _vllm_pod(cluster: Cluster) -> dict[str, Any]:
    """Return the pod spec of the long-running vLLM server, with its health checks."""
    command = ["python", "-m", "branchwork_resources.compute.vllm_server", "0.0.0.0"]
    health = {"httpGet": {"path": "/health", "port": STANDING_PORT}, "periodSeconds": 10, "timeoutSeconds": 5}
    probes = {"startupProbe": health | {"failureThreshold": 360}, "livenessProbe": health | {"failureThreshold": 6}}
    pod = gpu_pod_spec(cluster, "generation", HOME, command, {"BRANCHWORK_VLLM_MEMORY": "0.92"} | cluster.settings)
    return merge(pod, {"containers": [{"name": CONTAINER, **probes}]})


def _service(
    name: str, pod: dict[str, Any], port: int | None, replicas: int = 1, annotations: dict[str, str] | None = None
) -> list[Manifest]:
    """Return a Deployment, and a Service for it if it has a port.

    The old pod stops before the new one starts, since two daemons must never run together.
    """
    labels = {"branchwork/service": name}
    if port:
        pod = merge(pod, {"containers": [{"name": CONTAINER, "readinessProbe": {"tcpSocket": {"port": port}}}]})
    spec = {
        "replicas": replicas,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels, "annotations": annotations or {}}, "spec": pod},
    }
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", **_named(name), "spec": spec}
    address = {"type": "ClusterIP", "selector": labels, "ports": [{"port": port}]}
    service = {"apiVersion": "v1", "kind": "Service", **_named(name), "spec": address}
    return [deployment, service] if port else [deployment]


def _named(name: str) -> Manifest:
    """Return the metadata that names a Kubernetes object `branchwork-NAME`."""
    return {"metadata": {"name": f"branchwork-{name}"}}
