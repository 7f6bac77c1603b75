"""Running a step in a pod, from its creation to its removal.

This uses Dagster Pipes and dagster-k8s's pod builder, but not its `PipesK8sClient`. That client gives one kind of error
for an eviction, an OOM kill and a bug, and we retry only the first two. It also has one time limit for scheduling and
running, and cannot be stopped from another thread, which shards need.
"""

import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dagster as dg
from dagster_k8s.client import DagsterKubernetesClient
from dagster_k8s.pipes import build_pod_body, get_pod_name
from dagster_k8s.utils import load_kubernetes_config
from kubernetes.client import ApiException
from kubernetes.config import ConfigException
from urllib3.exceptions import HTTPError

from branchwork_resources.clients import client_variables
from branchwork_resources.compute import pod_faults
from branchwork_resources.compute.cluster import Cluster, Step
from branchwork_resources.compute.exchange import exchange, with_last_lines
from branchwork_resources.compute.pod_log import LAST_LINES, REQUEST_SECONDS, PodLog
from branchwork_resources.compute.pod_spec import gpu_pod_spec, require_shared_stores, step_environment
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.settings import Settings

POLL_SECONDS = 2.0
API_OUTAGE_SECONDS = 300
REMOVAL_SECONDS = 60
ENTRY = ("python", "-m", "branchwork_resources.compute.pod_entry")
RUN_LABEL, ASSET_LABEL, STEP_LABEL = "branchwork/run", "branchwork/asset", "branchwork/step"


class Pods:
    """Creates, watches and removes the pods of GPU steps in one namespace."""

    def __init__(self, cluster: Cluster) -> None:
        try:
            inside = "KUBERNETES_SERVICE_HOST" in os.environ
            file = None if inside else os.environ.get("KUBECONFIG")
            load_kubernetes_config(load_incluster_config=inside, kubeconfig_file=file)
        except ConfigException as error:
            raise BranchworkError(f"Cannot find the cluster ({str(error).rstrip('.')}); set KUBECONFIG.") from None
        self.cluster, self.namespace = cluster, cluster.namespace
        self.api = DagsterKubernetesClient.production_client().core_api

    def run(
        self,
        context: dg.AssetExecutionContext,
        step: Step,
        function: Callable[..., Any],
        arguments: dict[str, Any],
        shard: int | None = None,
        stopped: threading.Event | None = None,
    ) -> dict[str, Any]:
        """Call the function in a pod, which is removed when the call ends, the run is cancelled or `stopped` is set."""
        variables = os.environ | client_variables(arguments)
        require_shared_stores(self.cluster, step, variables)
        op = context.op_execution_context.op.name
        name, asset = get_pod_name(context.run.run_id, op), digest(op) if shard is None else digest(op, shard)
        self.remove_abandoned(context.instance, retried=(context.run.run_id, asset))
        with exchange(context, name, step, function, arguments) as call:
            spec = gpu_pod_spec(self.cluster, step, Settings().home, ENTRY, step_environment(self.cluster, variables))
            labels = {RUN_LABEL: context.run.run_id, ASSET_LABEL: asset, STEP_LABEL: step}
            body = build_pod_body(name, None, None, call.variables, {"labels": labels}, spec)
            try:
                with _explaining_api_errors():
                    self.api.create_namespaced_pod(self.namespace, body, _request_timeout=REQUEST_SECONDS)
                context.log.info("The %s step runs in the pod %s/%s.", step, self.namespace, name)
                pod, fault = self._watch(context, name, step, call.log, stopped or threading.Event())
                if (result := call.result("pod")) is not None:
                    context.log.info("The pod %s finished on %s.", name, pod.spec.node_name if pod else "its node")
                    return result
                fault = fault or BranchworkError("ended without a result; check the command of its image")
                raise type(fault)(with_last_lines(f"The pod {name} {fault}.", self._last_lines(name, pod, call.log)))
            finally:
                self.remove(name)

    def _watch(
        self, context: dg.AssetExecutionContext, name: str, step: Step, log: PodLog, stopped: threading.Event
    ) -> tuple[Any, BranchworkError | None]:
        """Wait until the pod has ended or never will, and return its last known state and its fault."""
        created = answered = time.monotonic()
        pod, warned = None, False
        while True:
            run = context.instance.get_run_by_id(context.run.run_id)
            if stopped.is_set() or (run and (run.is_finished or run.status == dg.DagsterRunStatus.CANCELING)):
                raise dg.DagsterExecutionInterruptedError("The run was cancelled.")
            try:
                latest, answered = self._read(name), time.monotonic()
            except TransientError:
                if time.monotonic() - answered > API_OUTAGE_SECONDS:
                    raise
            else:
                if latest is None:
                    return pod, TransientError("was evicted or deleted")
                pod = latest
                if pod.status.phase != "Pending":
                    log.fetch(self.api, self.namespace, name)
                fault = pod_faults.find_error(pod, self.cluster, step, answered - created)
                if fault or pod_faults.terminated_state(pod):
                    return pod, fault
                if not warned and (waiting := pod_faults.condition(pod, "PodScheduled", "False")):
                    context.log.warning("The pod %s is waiting for a node: %s", name, waiting.message)
                    warned = True
            time.sleep(POLL_SECONDS)

    def _last_lines(self, name: str, pod: Any, log: PodLog) -> list[str]:
        """Return the last lines of a pod's log, or else its termination message, or else Kubernetes's warnings."""
        if log.last_lines:
            return list(log.last_lines)
        if (ended := pod and pod_faults.terminated_state(pod)) and ended.message:
            return ended.message.splitlines()[-LAST_LINES:]
        with suppress(ApiException, HTTPError):
            events = self.api.list_namespaced_event(
                self.namespace,
                field_selector=f"involvedObject.name={name},type=Warning",
                _request_timeout=REQUEST_SECONDS,
            )
            return [f"{event.reason}: {event.message}" for event in events.items[-LAST_LINES:]]
        return []

    def remove_abandoned(self, instance: dg.DagsterInstance, retried: tuple[str, str] | None = None) -> list[str]:
        """Remove the pods that outlived their runs, and any from an earlier attempt at the `retried` run and asset."""
        with _explaining_api_errors():
            pods = self.api.list_namespaced_pod(
                self.namespace, label_selector=RUN_LABEL, _request_timeout=REQUEST_SECONDS
            ).items
        abandoned = []
        for pod in pods:
            labels = pod.metadata.labels
            run = instance.get_run_by_id(labels[RUN_LABEL])  # A run that is unknown here is another instance's.
            if (run and run.is_finished) or (labels[RUN_LABEL], labels.get(ASSET_LABEL)) == retried:
                abandoned.append(pod.metadata.name)
                if not pod.metadata.deletion_timestamp:
                    self.remove(pod.metadata.name, wait=retried is not None)
                shutil.rmtree(Settings().home / "steps" / pod.metadata.name, ignore_errors=True)
        return abandoned

    def remove(self, name: str, *, wait: bool = True) -> None:
        """Delete a pod and wait until it is gone, so that a retry does not compete with it for GPUs or tables."""
        deadline = time.monotonic() + REMOVAL_SECONDS
        with suppress(ApiException, HTTPError, BranchworkError):  # What is left is removed as abandoned.
            self.api.delete_namespaced_pod(name, self.namespace, _request_timeout=REQUEST_SECONDS)
            while wait and self._read(name) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS / 4)

    def _read(self, name: str) -> Any:
        """Return a pod's current state, or None if it does not exist."""
        with _explaining_api_errors():
            try:
                return self.api.read_namespaced_pod(name, self.namespace, _request_timeout=REQUEST_SECONDS)
            except ApiException as error:
                if error.status != 404:
                    raise
        return None


@contextmanager
def _explaining_api_errors() -> Iterator[None]:
    """Turn an error from the Kubernetes API into a BranchworkError, which is transient if a retry may succeed."""
    try:
        yield
    except HTTPError as error:
        raise TransientError(f"The cluster is not answering ({type(error).__name__}); check KUBECONFIG.") from None
    except ApiException as error:
        said = error.reason
        with suppress(ValueError, TypeError, KeyError):
            said = json.loads(error.body)["message"]
        if not error.status or error.status == 429 or error.status >= 500 or "exceeded quota" in said:
            raise TransientError(f"The cluster cannot take the step now ({said}).") from None
        raise BranchworkError(
            f"The cluster refused the step ({said}); check the cluster file, and that `branchwork deploy` has run."
        ) from None
