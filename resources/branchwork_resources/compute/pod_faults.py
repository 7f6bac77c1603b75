"""Turning a failed or stuck pod's Kubernetes status into an error for the user."""

from typing import Any

from branchwork_resources.compute.cluster import Cluster, Step
from branchwork_resources.compute.pod_spec import CONTAINER
from branchwork_resources.errors import BranchworkError, TransientError

_PULLING = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable")
_MISCONFIGURED = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError")


def find_error(pod: Any, cluster: Cluster, step: Step, waited: float) -> BranchworkError | None:
    """Return the error that keeps a pod from finishing, or None if it has none.

    `waited` is the pod's age in seconds. The message completes a sentence that begins "The pod NAME".
    """
    status = pod.status
    if disruption := condition(pod, "DisruptionTarget", "True"):
        return TransientError(f"was evicted ({_reason(disruption)})")
    if status.phase == "Failed" and status.reason:
        return TransientError(f"was {'evicted' if status.reason == 'Evicted' else 'turned away'} ({_reason(status)})")
    if pod.metadata.deletion_timestamp:
        return TransientError("was deleted")
    for container in (status.init_container_statuses or []) + (status.container_statuses or []):
        if found := _container_fault(container, cluster, step):
            return found
    if status.phase == "Failed":
        return TransientError("failed without a reason")
    if not pod.spec.node_name and waited > cluster.schedule_seconds:
        return TransientError(
            f"could not be scheduled within {cluster.schedule_seconds:g} seconds "
            f"({_reason(condition(pod, 'PodScheduled', 'False')) or 'the scheduler gave no reason'}); "
            f"add such nodes, change steps.{step} or raise schedule_seconds in the cluster file"
        )
    if status.phase == "Pending" and pod.spec.node_name and waited > cluster.schedule_seconds + cluster.start_seconds:
        return TransientError("did not start; check its volumes, or raise start_seconds in the cluster file")
    return None


def _container_fault(container: Any, cluster: Cluster, step: Step) -> BranchworkError | None:
    """Return the error that a container's state shows, such as a failed pull or an OOM kill, or None."""
    waiting, ended = container.state.waiting, container.state.terminated
    if waiting and waiting.reason in _PULLING:
        return TransientError(f"cannot pull its image {container.image} ({_reason(waiting)}); check the cluster file")
    if waiting and waiting.reason in _MISCONFIGURED:
        return BranchworkError(f"cannot start its container ({_reason(waiting)}); check the cluster file")
    if not ended or ended.exit_code == 0:
        return None
    if ended.reason == "OOMKilled":
        return TransientError(
            f"ran out of memory (OOMKilled at {cluster.hardware(step).memory}); "
            f"raise steps.{step}.memory in the cluster file"
        )
    if ended.reason in ("StartError", "ContainerCannotRun"):
        return BranchworkError(f"cannot start its container ({_reason(ended)}); check its image")
    where = "" if container.name == CONTAINER else f" in its container {container.name}"
    if ended.exit_code > 128:
        return TransientError(f"was killed by signal {ended.exit_code - 128}{where}")
    return BranchworkError(f"exited with status {ended.exit_code}{where}")


def terminated_state(pod: Any) -> Any:
    """Return the terminated state of the pod's main container, or None if it has not ended."""
    return next((c.state.terminated for c in pod.status.container_statuses or [] if c.name == CONTAINER), None)


def condition(pod: Any, kind: str, status: str) -> Any:
    """Return the pod's Kubernetes condition of this type and status, or None."""
    return next((c for c in pod.status.conditions or [] if (c.type, c.status) == (kind, status)), None)


def _reason(state: Any) -> str:
    """Join the reason and the message of a Kubernetes state or condition."""
    return ": ".join(filter(None, (state.reason, (state.message or "").strip().rstrip(".")))) if state else ""
