"""Applying a deployment with kubectl, to the cluster of its current context."""

import base64
import json
import secrets
import shutil
import subprocess
from contextlib import suppress

from branchwork.deployment.render import Manifest, manifests, namespace, volume_claimer
from branchwork_resources.compute.cluster import Cluster
from branchwork_resources.errors import BranchworkError


def deploy(cluster: Cluster) -> list[str]:
    """Create or update everything, and return the objects' names. The namespace and password are made only once."""
    objects, secret = manifests(cluster), _postgres_secret(cluster)
    new = not _kubectl(cluster, "get", "namespace", cluster.namespace, "--ignore-not-found")
    try:
        if new:
            _apply(cluster, [namespace(cluster, "baseline")])
        if not _kubectl(cluster, "get", "secret", secret["metadata"]["name"], "--ignore-not-found"):
            _apply(cluster, [manifest for manifest in objects if manifest["kind"] == "ServiceAccount"])
            # Where policy forbids root, the services say what to do about a volume that they cannot write to.
            with suppress(BranchworkError):
                _kubectl(cluster, "create", "--filename=-", objects=[volume_claimer(cluster)])
            _kubectl(cluster, "create", "--filename=-", objects=[secret])
    finally:
        if new:
            _apply(cluster, [namespace(cluster)])
    return _apply(cluster, objects)


def _apply(cluster: Cluster, objects: list[Manifest]) -> list[str]:
    """Create or update these objects in the cluster with `kubectl apply`."""
    options = ("--server-side", "--field-manager=branchwork", "--force-conflicts", "--filename=-")
    return _kubectl(cluster, "apply", *options, objects=objects)


def _postgres_secret(cluster: Cluster) -> Manifest:
    """Return a Kubernetes Secret with a new random password for PostgreSQL, and the URL that uses it."""
    password = secrets.token_hex(24)
    values = {"password": password, "url": f"postgresql+psycopg2://dagster:{password}@branchwork-postgres/dagster"}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "branchwork-postgres", "namespace": cluster.namespace},
        "data": {key: base64.b64encode(value.encode()).decode() for key, value in values.items()},
    }


def _kubectl(cluster: Cluster, *arguments: str, objects: list[Manifest] | None = None) -> list[str]:
    """Run kubectl in the cluster's namespace, with any `objects` as its input, and return the names that it prints."""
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
