"""The Dagster resource through which assets run their GPU steps."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dagster as dg
import tenacity

from branchwork_resources.compute.cluster import Cluster, ComputeSettings, Step, configured_cluster
from branchwork_resources.errors import TransientError
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.runs import mark_host

Function = Callable[..., dict[str, Any]]


class Compute(dg.ConfigurableResource):
    """Runs GPU steps on this machine, or in pods when BRANCHWORK_CLUSTER names a cluster file.

    A step is a module-level function that takes clients and JSON, stores its own output, and returns JSON.
    """

    def run(
        self, context: dg.AssetExecutionContext, step: Step, function: Function, **arguments: Any
    ) -> dict[str, Any]:
        """Run a step, here or in a pod, and return its result. In an unattended run, a transient error is retried."""
        settings = ComputeSettings()
        mark_host(context.instance, context.run.run_id)
        try:
            if cluster := _cluster_for(step, arguments):
                from branchwork_resources.compute.pods import Pods

                return Pods(cluster).run(context, step, function, arguments)
            from branchwork_resources.compute.vllm_server import call_step

            return call_step(step, function, arguments)
        except TransientError as error:
            # Someone who runs a command on this machine is better told at once.
            unattended = settings.cluster or context.run.remote_job_origin
            if not unattended or context.retry_number >= settings.retries:
                raise
            context.log.warning("%s", error)
            raise dg.RetryRequested(settings.retries, settings.retry_seconds * 2**context.retry_number) from error

    def shards(self, models: Models) -> int:
        """Return how many shards may use a language model at once. A model in this process allows only one."""
        settings = ComputeSettings()
        return settings.shards if settings.cluster or models.settings.model_url else 1

    def run_shards(
        self,
        context: dg.AssetExecutionContext,
        step: Step,
        function: Function,
        shards: Sequence[Mapping[str, Any]],
        **arguments: Any,
    ) -> list[dict[str, Any]]:
        """Call a step once for each shard's own arguments, all at once, and return the results in order.

        Each shard gets a pod, which Kubernetes schedules, or a process if it only calls a server. A shard that is lost
        is retried alone. One that fails for good lets the others finish before its error is raised.
        """
        if len(shards) == 1:
            return [self.run(context, step, function, **arguments, **shards[0])]
        from branchwork_resources.compute.pods import Pods
        from branchwork_resources.compute.processes import run_in_process

        settings, stopped = ComputeSettings(), threading.Event()
        pods = Pods(cluster) if (cluster := _cluster_for(step, arguments)) else None
        mark_host(context.instance, context.run.run_id)

        @tenacity.retry(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=tenacity.stop_after_attempt(settings.retries + 1) | tenacity.stop_when_event_set(stopped),
            wait=tenacity.wait_exponential(settings.retry_seconds),
            sleep=tenacity.sleep_using_event(stopped),
            before_sleep=lambda state: context.log.warning("%s", state.outcome and state.outcome.exception()),
            reraise=True,
        )
        def call(shard: int) -> dict[str, Any]:
            """Run one shard of the step, in a pod if there is a cluster and otherwise in a local process."""
            own = {**arguments, **shards[shard]}
            if pods:
                return pods.run(context, step, function, own, shard, stopped)
            return run_in_process(context, step, function, own, stopped)

        with ThreadPoolExecutor(len(shards)) as pool:
            try:
                futures = [pool.submit(call, shard) for shard in range(len(shards))]
                for future in futures:
                    future.exception()
            finally:
                stopped.set()
        return [future.result() for future in futures]


def _cluster_for(step: Step, arguments: Mapping[str, Any]) -> Cluster | None:
    """Return the cluster on which a step runs, or None to run it here. One that only calls a server runs here."""
    only_calls_a_server = step == "generation" and "models" in arguments and arguments["models"].settings.model_url
    return None if only_calls_a_server else configured_cluster()
