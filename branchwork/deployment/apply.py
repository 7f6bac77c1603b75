"""Applying a deployment with kubectl, to the cluster of its current context."""

import base64
import json
import secrets
import shutil
import subprocess

from branchwork.deployment.render import Manifest, manifests, namespace
from resources.compute.cluster import Cluster
from resources.errors import BranchworkError


def deploy(cluster: Cluster) -> list[str]:
    """Create or update everything, and return the objects' names. The namespace and password are made only once."""
    objects = manifests(cluster)
    for manifest in (namespace(cluster), _postgres_secret(cluster)):
        if not _kubectl(cluster, "get", manifest["kind"], manifest["metadata"]["name"], "--ignore-not-found"):
            _kubectl(cluster, "create", "--filename=-", objects=[manifest])
    apply = ("apply", "--server-side", "--field-manager=branchwork", "--force-conflicts", "--filename=-")
    return _kubectl(cluster, *apply, objects=objects)


def _postgres_secret(cluster: Cluster) -> Manifest:
    password = secrets.token_hex(24)
    values = {"password": password, "url": f"postgresql+psycopg2://dagster:{password}@branchwork-postgres/dagster"}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "branchwork-postgres", "namespace": cluster.namespace},
        "data": {key: base64.b64encode(value.encode()).decode() for key, value in values.items()},
    }


def _kubectl(cluster: Cluster, *arguments: str, objects: list[Manifest] | None = None) -> list[str]:
    if not shutil.which("kubectl"):
        raise BranchworkError("kubectl is not on PATH; install it, or apply the output of --print in another way.")
    done = subprocess.run(
        ["kubectl", f"--namespace={cluster.namespace}", *arguments, "--output=name"],
        input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}) if objects else "",
        capture_output=True,
        text=True,
    )
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["no reason given"])[-1].rstrip(".")
        raise BranchworkError(f"kubectl {arguments[0]} failed ({cause}); check its context and the cluster file.")
    return done.stdout.split()
