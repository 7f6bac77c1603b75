"""Building Kubernetes pod specifications."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from branchwork_resources.compute.cluster import Cluster, Step
from branchwork_resources.errors import BranchworkError
from branchwork_resources.redaction import secrets_in

CONTAINER = "main"
MODELS = "/models"

_SHARED_WITH_PODS = ("BRANCHWORK_", "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ALLOW_HTTP")
_OF_THIS_MACHINE = ("BRANCHWORK_CLUSTER", "BRANCHWORK_DEVICE", "BRANCHWORK_POSTGRES_URL")


def pod_spec(
    cluster: Cluster, home: Path, account: str, command: Sequence[str], environment: Mapping[str, str]
) -> dict[str, Any]:
    """Return the spec of an unprivileged pod that has the home, the model cache and the cluster's Secret."""
    # torch asks for the user's name, which the image has only for its own user.
    variables = {"HOME": "/tmp", "USER": "branchwork", "HF_HOME": MODELS, **environment, "BRANCHWORK_HOME": str(home)}
    return {
        "serviceAccountName": f"branchwork-{account}",
        "enableServiceLinks": False,  # A Service named branchwork-vllm would otherwise set BRANCHWORK_VLLM_*.
        "imagePullSecrets": [{"name": name} for name in cluster.image_pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": cluster.user,
            "runAsGroup": cluster.group,
            "fsGroup": cluster.group,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [
            {
                "name": CONTAINER,
                "image": cluster.image,
                "command": list(command),
                # Kubernetes expands $(NAME) in a value, and reads $$ as $.
                "env": [{"name": name, "value": value.replace("$", "$$")} for name, value in variables.items()],
                "envFrom": [{"secretRef": {"name": cluster.secret, "optional": True}}],
                "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
                "volumeMounts": [{"name": "home", "mountPath": str(home)}, {"name": "models", "mountPath": MODELS}],
            }
        ],
        "volumes": [
            {"name": name, "persistentVolumeClaim": {"claimName": f"branchwork-{name}"}} for name in ("home", "models")
        ],
    }


def gpu_pod_spec(
    cluster: Cluster, step: Step, home: Path, command: Sequence[str], environment: Mapping[str, str]
) -> dict[str, Any]:
    """Return the spec of a pod with the step's hardware and no access to the Kubernetes API."""
    hardware = cluster.hardware(step)
    limits: dict[str, Any] = {"memory": hardware.memory}
    additions: dict[str, Any] = {
        "automountServiceAccountToken": False,
        "containers": [
            {
                "name": CONTAINER,
                "resources": {"requests": {"cpu": str(hardware.cpus)}, "limits": limits},
                "volumeMounts": [{"name": "shared-memory", "mountPath": "/dev/shm"}],
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }
        ],
        "volumes": [{"name": "shared-memory", "emptyDir": {"medium": "Memory", "sizeLimit": hardware.shared_memory}}],
    }
    if hardware.gpus:
        limits["nvidia.com/gpu"] = str(hardware.gpus)
        additions["nodeSelector"] = {cluster.gpu_label: hardware.gpu_type or cluster.gpu_type}
        additions["tolerations"] = [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
    if step == "generation":
        environment = {**environment, "BRANCHWORK_VLLM_GPUS": str(max(hardware.gpus, 1))}
    return merge(merge(pod_spec(cluster, home, "steps", command, environment), additions), cluster.gpu_pod)


def step_environment(cluster: Cluster, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the settings among these variables, so that a pod writes where its run reads. Secrets are left out."""
    own = {
        name: value
        for name, value in variables.items()
        if name.startswith(_SHARED_WITH_PODS) and name not in _OF_THIS_MACHINE and not secrets_in(name, value)
    }
    return {**cluster.settings, **own, "BRANCHWORK_VLLM": str(cluster.generator == "vllm").lower()}


def require_shared_stores(cluster: Cluster, step: Step, variables: Mapping[str, str]) -> None:
    """Refuse a step whose pod would write where its run does not read."""
    if cluster.settings.get("BRANCHWORK_TABLES_URI") and not variables.get("BRANCHWORK_TABLES_URI"):
        raise BranchworkError("The cluster file gives its pods BRANCHWORK_TABLES_URI; set it for this process too.")
    if step == "embedding" and not variables.get("BRANCHWORK_MILVUS_URI"):
        raise BranchworkError("Pods cannot share Milvus Lite; set BRANCHWORK_MILVUS_URI to a Milvus server.")


def merge(base: Any, extra: Any) -> Any:
    """Merge `extra` into `base` recursively. Lists are joined, and items with the same name and mount path merged."""
    if isinstance(base, dict) and isinstance(extra, dict):
        return base | {key: merge(base.get(key), value) for key, value in extra.items()}
    if isinstance(base, list) and isinstance(extra, list):
        items: dict[Any, Any] = {}
        for position, item in enumerate(base + extra):
            key = (item["name"], item.get("mountPath")) if isinstance(item, dict) and "name" in item else position
            items[key] = merge(items.get(key), item)
        return list(items.values())
    return extra
