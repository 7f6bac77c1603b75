"""The Dagster resource through which assets run their GPU steps."""

from collections.abc import Callable
from typing import Any

import dagster as dg

from branchwork_resources.compute.cluster import ComputeSettings, Step, configured_cluster
from branchwork_resources.errors import TransientError
from branchwork_resources.orchestration.runs import mark_host


class Compute(dg.ConfigurableResource):
    """Runs GPU steps on this machine, or in pods when BRANCHWORK_CLUSTER names a cluster file."""

    def run(
        self, context: dg.AssetExecutionContext, step: Step, function: Callable[..., dict[str, Any]], **arguments: Any
    ) -> dict[str, Any]:
        """Call a module-level function that takes clients and JSON, stores its own output, and returns JSON."""
        cluster, settings = configured_cluster(), ComputeSettings()
        only_calls_a_server = step == "generation" and "models" in arguments and arguments["models"].settings.model_url
        mark_host(context.instance, context.run.run_id)
        try:
            if cluster and not only_calls_a_server:
                from branchwork_resources.compute.pods import Pods

                return Pods(cluster).run(context, step, function, arguments)
            from branchwork_resources.compute.vllm_server import call_step

            return call_step(step, function, arguments)
        except TransientError as error:
            # Someone who runs a command on this machine is better told at once.
            unattended = cluster or context.run.remote_job_origin
            if not unattended or context.retry_number >= settings.retries:
                raise
            context.log.warning("%s", error)
            raise dg.RetryRequested(settings.retries, settings.retry_seconds * 2**context.retry_number) from error
